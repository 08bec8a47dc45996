// Matrix products whose right operand is packed once and used many times.
//
// The right operand is laid out as [panel][k][PANEL columns]. Sums always run in the order of k, so a row's result
// depends neither on the other rows nor on the number of threads.
#include "common.h"

namespace {

constexpr int PANEL = 2 * WIDTH, TILE = 6;  // the columns and rows of a tile of sums: 12 of the 16 registers
constexpr int DEPTH = 512, BLOCK = 144;     // the columns and rows of the left operand that stay in cache
constexpr int PITCH = DEPTH + 16;           // keeps a tile's rows out of each other's cache sets

// Tiles are TILE * PITCH apart. Within one, the layout is [row][PITCH], or [k][TILE] for a transposed operand.
template <bool TRANSPOSED> void pack_left(Floats x, long row, long rows, long k, long size, float* out) {
    if (!TRANSPOSED) {
        for (long i = 0; i < rows; i++) std::copy_n(x[row + i] + k, size, out + i * PITCH);
        return;
    }
    for (long end = k + size; k < end; k++, out += TILE) {
        for (long i = 0; i < rows + 15; i += 16) __builtin_prefetch(x[k + 8] + row + i);
        long i = 0;
        for (; i + TILE <= rows; i += TILE) memcpy(out + i * PITCH, x[k] + row + i, 4 * TILE);
        for (long j = 0; i + j < rows; j++) out[i * PITCH + j] = x[k][row + i + j];
    }
}

struct Tile {
    const float *left, *right;
    long depth;
    Floats add, out;    // out = add + left right; add may be absent
    const char* ahead;  // this tile's share of the next panel, fetched `pace` bytes per k
    long pace;
};

template <bool TRANSPOSED, int ROWS = TILE> void multiply_tile(const Tile& tile) {
    if constexpr (ROWS > 1)
        if (tile.out.rows < ROWS) return multiply_tile<TRANSPOSED, ROWS - 1>(tile);
    Vector low[ROWS] = {}, high[ROWS] = {};
    for (int i = 0; i < ROWS; i++) {
        __builtin_prefetch(tile.out[i], 1, 2);
        if (tile.add.data) __builtin_prefetch(tile.add[i], 0, 2);
    }
    const float *left = tile.left, *right = tile.right;
    const char* ahead = tile.ahead;
#pragma GCC unroll 2
    for (long k = tile.depth; k > 0; k--, left += TRANSPOSED ? TILE : 1, right += PANEL, ahead += tile.pace) {
        __builtin_prefetch(ahead, 0, 2);
        Vector b0 = Whole{}.load(right), b1 = Whole{}.load(right + WIDTH);
#pragma GCC unroll 6
        for (int i = 0; i < ROWS; i++) {
            Vector a = _mm256_broadcast_ss(left + (TRANSPOSED ? i : i * PITCH));
            low[i] += a * b0;
            high[i] += a * b1;
        }
    }
    Floats add = tile.add, out = tile.out;
    auto finish = [&](auto first, auto second) __attribute__((always_inline)) {
#pragma GCC unroll 6
        for (int i = 0; i < ROWS; i++) {
            if (add.data) low[i] += first.load(add[i]), high[i] += second.load(add[i] + WIDTH);
            first.store(out[i], low[i]);
            second.store(out[i] + WIDTH, high[i]);
        }
    };
    if (out.columns >= PANEL)
        finish(Whole{}, Whole{});  // masked stores are slow on AMD's CPUs
    else
        finish(Part(out.columns), Part(out.columns - WIDTH));
}

// Rows [row, row + rows) of the result, in panels [first, last).
template <bool TRANSPOSED>
void multiply_block(Floats x, Floats packed, Floats add, Floats out, long row, long rows, long first, long last) {
    thread_local std::vector<float> buffer(BLOCK * PITCH);
    float* left = buffer.data();
    long depth = TRANSPOSED ? x.rows : x.columns, run = pieces(depth, pieces(depth, DEPTH));
    for (long k = 0; k < depth; k += run, add = out) {
        long size = std::min(run, depth - k), pace = pieces(4 * PANEL, pieces(rows, TILE));
        pack_left<TRANSPOSED>(x, row, rows, k, size, left);
        for (long panel = first; panel < last; panel++) {
            const float* right = packed[panel] + k * PANEL;
            auto ahead = reinterpret_cast<const char*>(right + packed.stride);
            for (long i = 0, column = panel * PANEL; i < rows; i += TILE, ahead += size * pace) {
                Floats from{add.data ? add[row + i] + column : nullptr, 0, 0, add.stride};
                Floats to{out[row + i] + column, rows - i, out.columns - column, out.stride};
                multiply_tile<TRANSPOSED>({left + i * PITCH, right, size, from, to, ahead, pace});
            }
        }
    }
}

// Copy a square of WIDTH rows into the columns of a panel. Three perfect shuffles of 8 rows are a transposition.
INLINE void transpose(const float* x, long stride, float* out) {
    Vector rows[WIDTH], mixed[WIDTH];
    for (int i = 0; i < WIDTH; i++) {
        __builtin_prefetch(x + i * stride + PANEL * stride);
        rows[i] = Whole{}.load(x + i * stride);
    }
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < WIDTH / 2; i++) {
            Vector low = _mm256_unpacklo_ps(rows[i], rows[i + 4]), high = _mm256_unpackhi_ps(rows[i], rows[i + 4]);
            mixed[2 * i] = _mm256_permute2f128_ps(low, high, 0x20);
            mixed[2 * i + 1] = _mm256_permute2f128_ps(low, high, 0x31);
        }
        for (int i = 0; i < WIDTH; i++) rows[i] = mixed[i];
    }
    for (int i = 0; i < WIDTH; i++) Whole{}.store(out + i * PANEL, rows[i]);
}

}  // namespace

EXPORT void pack(int threads, Floats x, int transposed, Floats packed) {
    constexpr long RUN = 2 * WIDTH;
    long depth = transposed ? x.columns : x.rows, columns = transposed ? x.rows : x.columns, runs = pieces(depth, RUN);
    if (columns % PANEL) std::fill_n(packed[packed.rows - 1], packed.stride, 0.f);
    parallel(threads, packed.rows * runs, [&](long task) {
        long panel = transposed ? task / runs : task % packed.rows;  // either way, x is read in its own order
        long start = RUN * (transposed ? task % runs : task / packed.rows), end = std::min(start + RUN, depth);
        long column = panel * PANEL, count = std::min<long>(PANEL, columns - column);
        float* out = packed[panel];
        if (count < PANEL || end - start < RUN)
            for (long k = start; k < end; k++)
                for (long j = 0; j < count; j++) out[k * PANEL + j] = transposed ? x[column + j][k] : x[k][column + j];
        else if (transposed)
            for (long j = 0; j < PANEL; j += WIDTH)
                for (long k = start; k < end; k += WIDTH) transpose(x[column + j] + k, x.stride, out + k * PANEL + j);
        else
            for (long k = start; k < end; k++) memcpy(out + k * PANEL, x[k] + column, 4 * PANEL);
    });
}

// Threads share out the rows if there are many. Otherwise they share out the panels, and each caches only its own.
EXPORT void multiply(int threads, Floats x, int transposed, Floats packed, Floats add, Floats out) {
    if (out.rows * packed.rows * packed.stride < 1 << 17) threads = 1;
    long tiles = pieces(out.rows, TILE), blocks = pieces(out.rows, BLOCK);
    long strips = std::min<long>(threads, packed.rows);
    if (blocks >= threads && out.rows > out.columns / 4)
        blocks = std::min(tiles, threads * pieces(blocks, threads)), strips = 1;
    parallel(threads, blocks * strips, [&](long task) {
        long block = task % blocks, strip = task / blocks;
        long row = TILE * (tiles * block / blocks), end = std::min(out.rows, TILE * (tiles * (block + 1) / blocks));
        long first = packed.rows * strip / strips, last = packed.rows * (strip + 1) / strips;
        (transposed ? multiply_block<true> : multiply_block<false>)(x, packed, add, out, row, end - row, first, last);
    });
}
