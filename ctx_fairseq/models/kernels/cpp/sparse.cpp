// Matrices that are mostly zero, as lists of their other entries.
#include "common.h"

EXPORT void count_positive(int threads, Floats x, Array<int64_t> counts) {
    parallel(threads, x.rows, [=](long row) {
        int count = 0;
        for (long i = 0; i < x.columns; i++) count += !(x[row][i] <= 0);
        *counts[row] = count;
    });
}

EXPORT void list_positive(int threads, Floats x, Array<int64_t> starts, Array<int64_t> rows, Array<int64_t> columns,
                          Floats values) {
    parallel(threads, x.rows, [=](long row) {
        long at = *starts[row];
        each(x.columns, [&](long i, auto lanes) {
            for (unsigned found = positive_lanes(lanes.load(x[row] + i)); found; found &= found - 1, at++) {
                long column = i + __builtin_ctz(found);
                *rows[at] = row, *columns[at] = column, *values[at] = x[row][column];
            }
        });
    });
}

EXPORT void sampled_products(int threads, Floats left, Floats right, Array<int64_t> rows, Array<int64_t> columns,
                             Floats out) {
    parallel(threads, out.rows, [=](long at) {
        const float *a = left[*rows[at]], *b = right[*columns[at]];
        const float* next = right[*columns[std::min(at + 1, out.rows - 1)]];
        Vector total{}, other{};  // two sums take turns, so that neither waits for its last addition
        each(left.columns, [&](long i, auto lanes) {
            __builtin_prefetch(next + i);
            total += lanes.load(a + i) * lanes.load(b + i);
            std::swap(total, other);
        });
        *out[at] = sum(total + other);
    });
}

EXPORT void transpose(int threads, Floats x, Floats out) {
    constexpr long SIDE = 16;  // a cache line each way
    parallel(threads, pieces(x.rows, SIDE), [=](long strip) {
        long top = strip * SIDE, height = std::min(SIDE, x.rows - top);
        for (long left = 0; left < x.columns; left += SIDE) {
            long width = std::min(SIDE, x.columns - left);
            if (height < SIDE || width < SIDE) {
                for (long i = top; i < top + height; i++)
                    for (long j = left; j < left + width; j++) out[j][i] = x[i][j];
                continue;
            }
            Vector squares[SIDE / WIDTH][SIDE];
            for (long i = 0; i < SIDE; i++)
                for (long j = 0; j < SIDE; j += WIDTH)
                    squares[i / WIDTH][j + i % WIDTH] = Whole{}.load(x[top + i] + left + j);
            for (long i = 0; i < SIDE; i += WIDTH)
                for (long j = 0; j < SIDE; j += WIDTH) transpose_square(squares[i / WIDTH] + j);
            for (long j = 0; j < SIDE; j++)
                for (long i = 0; i < SIDE; i += WIDTH) Whole{}.store(out[left + j] + top + i, squares[i / WIDTH][j]);
        }
    });
}
