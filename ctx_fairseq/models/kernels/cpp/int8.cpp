// Matrix products with weights in 8 bits and inputs in 16, each row with a scale of its own.
//
// Pairs of products are summed straight into 32 bits, so nothing saturates. The sums are exact, and a row's result
// depends neither on the other rows nor on the number of threads.
#include "common.h"

namespace {

constexpr int PANEL = 2 * WIDTH, TILE = REGISTERS * 3 / 8;  // the columns and rows of a tile
constexpr long CACHED = 1 << 17;                            // inputs that a thread keeps in its cache
typedef int16_t Shorts __attribute__((vector_size(2 * WIDTH)));

// widen: WIDTH pairs of weights, in 16 bits each. pair_products: the dot product of each pair with one of inputs.
#ifdef __AVX512F__
INLINE Integers widen(const int8_t* p) { return Integers(_mm512_cvtepi8_epi16(_mm256_loadu_si256((__m256i*)p))); }
INLINE Integers pair_products(Vector a, Integers b) { return Integers(_mm512_madd_epi16(__m512i(a), __m512i(b))); }
#else
INLINE Integers widen(const int8_t* p) { return Integers(_mm256_cvtepi8_epi16(_mm_loadu_si128((__m128i*)p))); }
INLINE Integers pair_products(Vector a, Integers b) { return Integers(_mm256_madd_epi16(__m256i(a), __m256i(b))); }
#endif

// Round x to integers of at most `limit`, filling whole vectors with zeros. Returns their scale, NaN if x is not finite.
INLINE float quantise(const float* x, long size, float limit, int16_t* out) {
    constexpr float ROUNDER = 3 << 22;  // adding this leaves the nearest integer in the lowest bits
    Vector peaks{}, zeros{};
    each(size, [&](long i, auto lanes) {
        Vector values = lanes.load(x + i);
        peaks = larger(larger(values, -values), peaks), zeros += values * 0;
    });
    float peak = 1e-30f;
    for (int lane = 0; lane < WIDTH; lane++) peak = std::max(peak, peaks[lane]);
    each(size, [&](long i, auto lanes) {
        Shorts rounded = __builtin_convertvector(Integers(lanes.load(x + i) * (limit / peak) + ROUNDER), Shorts);
        memcpy(out + i, &rounded, sizeof rounded);
    });
    return peak / limit + sum(zeros);
}

struct Tile {
    Array<int16_t> left;
    const int8_t* right;
    const float *row_scales, *column_scales;
    Floats add, out;  // out = add + left right; add may be absent
    long ahead;       // from a place in `right` to the same one in the next panel
};

template <int ROWS = TILE> void multiply_tile(const Tile& tile) {
    if constexpr (ROWS > 1)
        if (tile.out.rows < ROWS) return multiply_tile<ROWS - 1>(tile);
    Integers low[ROWS] = {}, high[ROWS] = {};
    for (int i = 0; i < ROWS; i++) __builtin_prefetch(tile.out[i], 1, 2);
    const int16_t *left = tile.left.data, *end = left + tile.left.columns;
    for (const int8_t* right = tile.right; left < end; left += 4, right += 4 * PANEL) {
        for (int line = 0; line < 4 * PANEL; line += 64) __builtin_prefetch(right + tile.ahead + line, 0, 2);
#pragma GCC unroll 2
        for (int k = 0; k < 4; k += 2) {
            Integers b0 = widen(right + k * PANEL), b1 = widen(right + k * PANEL + 2 * WIDTH);
#pragma GCC unroll 12
            for (int i = 0; i < ROWS; i++) {
                Vector a = broadcast(reinterpret_cast<const float*>(left + i * tile.left.stride + k));
                // Written out, or the compiler reorders the sums and runs out of registers.
                asm("vpaddd %1, %0, %0" : "+v"(low[i]) : "v"(pair_products(a, b0)));
                asm("vpaddd %1, %0, %0" : "+v"(high[i]) : "v"(pair_products(a, b1)));
            }
        }
    }
    auto finish = [&](const Integers* sums, long at, auto lanes) __attribute__((always_inline)) {
        Vector scales = lanes.load(tile.column_scales + at);
#pragma GCC unroll 12
        for (int i = 0; i < ROWS; i++) {
            Vector add = tile.add.data ? lanes.load(tile.add[i] + at) : Vector{};
            lanes.store(tile.out[i] + at, __builtin_convertvector(sums[i], Vector) * scales * tile.row_scales[i] + add);
        }
    };
    if (tile.out.columns >= PANEL)
        finish(low, 0, Whole{}), finish(high, WIDTH, Whole{});
    else
        finish(low, 0, Part(tile.out.columns)), finish(high, WIDTH, Part(tile.out.columns - WIDTH));
}

}  // namespace

// The bytes of `packed` are laid out as [panel][pair of k][PANEL columns][2], with k padded to a multiple of 4.
EXPORT void pack_int8(int threads, Floats weight, Floats packed, Floats scales) {
    parallel(threads, packed.rows, [=](long panel) {
        thread_local std::vector<int16_t> row;
        row.resize(weight.columns + WIDTH);
        auto out = reinterpret_cast<int8_t*>(packed[panel]);
        for (long i = 0, column = panel * PANEL; i < PANEL && column < weight.rows; i++, column++) {
            *scales[column] = quantise(weight[column], weight.columns, 127, row.data());
            for (long k = 0; k < weight.columns; k += 2)
                out[k * PANEL + 2 * i] = row[k], out[k * PANEL + 2 * i + 1] = row[k + 1];
        }
    });
}

EXPORT void multiply_int8(int threads, Floats x, int limit, Floats packed, Floats scales, Floats add, Floats out) {
    if (x.rows == 0) return;
    if (out.rows * out.columns * x.columns < 1 << 17) threads = 1;
    thread_local std::vector<int16_t> integers;
    thread_local std::vector<float> floats;
    long pitch = 32 * (pieces(x.columns, 32) | 1);  // an odd number of cache lines keeps the rows in different sets
    if (long(integers.size()) < x.rows * pitch) integers.resize(x.rows * pitch);
    floats.resize(x.rows);
    Array<int16_t> left{integers.data(), x.rows, x.columns, pitch};
    float* row_scales = floats.data();
    parallel(threads, x.rows, [=](long row) { row_scales[row] = quantise(x[row], x.columns, limit, left[row]); });

    long tiles = pieces(x.rows, TILE), blocks = std::min(tiles, pieces(x.rows * pitch, CACHED));
    parallel(threads, threads * blocks, [=](long task) {
        long block = task % blocks, strip = task / blocks;  // each thread has its own strip of panels
        for (long panel = packed.rows * strip / threads; panel < packed.rows * (strip + 1) / threads; panel++)
            for (long tile = tiles * block / blocks; tile < tiles * (block + 1) / blocks; tile++) {
                long row = tile * TILE, column = panel * PANEL;
                multiply_tile({{left[row], 0, left.columns, pitch},
                               reinterpret_cast<const int8_t*>(packed[panel]),
                               row_scales + row,
                               scales[column],
                               {add.data ? add[row] + column : nullptr, 0, 0, add.stride},
                               {out[row] + column, out.rows - row, out.columns - column, out.stride},
                               4 * packed.stride});
            }
    });
}
