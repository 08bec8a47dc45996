// Matrix products in 8 bits, with two instructions for each vector of products and no need for VNNI.
//
// The summed dimension is cut into runs. Within a run, products are summed in 16 bits, so each run of each input row
// gets a scale that meets two bounds:
// - Its integers lie within ±63. They are stored plus 64, and the CPU's sum of two products stays below 2 * 127 * 127,
//   where it cannot saturate.
// - Its length times that of any run of weights fits in 16 bits. So does the run's whole sum, by Cauchy and Schwarz,
//   and it does no harm that partial sums wrap around.
// A row's result depends neither on the other rows nor on the number of threads.
#include <memory>

#include "common.h"

namespace {

constexpr int RUN = 32, PAIRS = RUN / 2;                    // element k of a run is paired with element k + PAIRS
constexpr int PANEL = 4 * WIDTH, TILE = REGISTERS * 3 / 8;  // the columns and rows of a tile
constexpr long CACHED = 1 << 17;                            // inputs that a thread keeps in its cache
typedef int16_t Shorts __attribute__((vector_size(4 * WIDTH)));

// A run of an input row. Each word holds a pair of bytes twice.
struct Inputs {
    int32_t pairs[PAIRS];
    float scale;
};

// A run of a panel, with a pair of bytes in each short. `start` takes the inputs' 64 out of the sums.
struct Weights {
    Shorts start[2], pairs[PAIRS][2];
};

#ifdef __AVX512F__
INLINE Shorts pair_products(Vector a, Shorts b) { return Shorts(_mm512_maddubs_epi16(__m512i(a), __m512i(b))); }
#else
INLINE Shorts pair_products(Vector a, Shorts b) { return Shorts(_mm256_maddubs_epi16(__m256i(a), __m256i(b))); }
#endif

// The sum is written out, or the compiler reorders the sums and runs out of registers.
INLINE Shorts add_products(Shorts sums, Vector a, Shorts b) {
    asm volatile("vpaddw %1, %0, %0" : "+v"(sums) : "v"(pair_products(a, b)));
    return sums;
}

INLINE float highest(Vector x) {
    float lanes[WIDTH];
    Whole{}.store(lanes, x);
    return maximum(lanes, WIDTH);
}

// One run of floats, with zeros after the `count` that are left in its row.
struct Run {
    static constexpr int VECTORS = RUN / WIDTH;
    static constexpr float ROUNDER = 3 << 22;  // adding this leaves the nearest integer in the lowest bits
    Vector x[VECTORS], peaks{}, squares{};

    INLINE Run(const float* p, long count) {
        for (int i = 0; i < VECTORS; i++, p += WIDTH, count -= WIDTH) {
            x[i] = count >= WIDTH ? Whole{}.load(p) : Part(count).load(p);
            peaks = larger(larger(x[i], -x[i]), peaks), squares += x[i] * x[i];
        }
    }

    // The pairs from i * WIDTH on, as the bytes of x * factor + offset.
    INLINE Integers pairs(int i, float factor, float offset) const {
        Integers first = Integers(x[i] * factor + (ROUNDER + offset)) & 255;
        return first | (Integers(x[i + VECTORS / 2] * factor + (ROUNDER + offset)) & 255) << 8;
    }
};

// The even shorts are WIDTH columns, which come out 2^16 times too large, and the odd ones are the next WIDTH.
INLINE void add_sums(Vector* totals, Shorts sums, float scale) {
    totals[0] += __builtin_convertvector(Integers(sums) << 16, Vector) * scale;
    totals[1] += __builtin_convertvector(Integers(sums) >> 16, Vector) * scale;
}

struct Tile {
    const Inputs* left;  // [run][TILE]
    const Weights* right;
    long runs;
    const float* scales;  // of the columns
    Floats add, out;      // out = add + left right; add may be absent
};

template <int ROWS = TILE> __attribute__((noinline)) void multiply_tile(const Tile& tile) {
    if constexpr (ROWS > 1)
        if (tile.out.rows < ROWS) return multiply_tile<ROWS - 1>(tile);
    Vector totals[ROWS][4] = {};
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < PANEL; j += 16) __builtin_prefetch(tile.out[i] + j, 1, 2);
    const Inputs* left = tile.left;
    for (const Weights *right = tile.right, *end = right + tile.runs; right < end; right++, left += TILE) {
        const Weights* ahead = right + tile.runs;  // in the next panel
        Shorts low[ROWS], high[ROWS];
#pragma GCC unroll 12
        for (int i = 0; i < ROWS; i++) low[i] = right->start[0], high[i] = right->start[1];
        __builtin_prefetch(ahead, 0, 2);
#pragma GCC unroll 16
        for (int pair = 0; pair < PAIRS; pair++) {
            __builtin_prefetch(ahead->pairs[pair], 0, 2);
            Shorts b0 = right->pairs[pair][0], b1 = right->pairs[pair][1];
#pragma GCC unroll 12
            for (int i = 0; i < ROWS; i++) {
                Vector a = broadcast(reinterpret_cast<const float*>(left[i].pairs + pair));
                low[i] = add_products(low[i], a, b0), high[i] = add_products(high[i], a, b1);
            }
        }
#pragma GCC unroll 12
        for (int i = 0; i < ROWS; i++)
            add_sums(totals[i], low[i], left[i].scale), add_sums(totals[i] + 2, high[i], left[i].scale);
    }
    each(std::min<long>(PANEL, tile.out.columns), [&](long at, auto lanes) {
        Vector scales = lanes.load(tile.scales + at) * (at / WIDTH % 2 ? 1 : 0x1p-16f);
        for (int i = 0; i < ROWS; i++) {
            Vector add = tile.add.data ? lanes.load(tile.add[i] + at) : Vector{};
            lanes.store(tile.out[i] + at, totals[i][at / WIDTH] * scales + add);
        }
    });
}

}  // namespace

// Each row of `packed` is a panel's `Weights`, and each row of `squares` the largest squared length in each of its runs.
EXPORT void pack_weights_int8(int threads, Floats weight, Floats packed, Floats scales, Floats squares) {
    parallel(threads, packed.rows, [=](long panel) {
        for (long i = 0, column = panel * PANEL; i < PANEL && column < weight.rows; i++, column++) {
            Vector peaks = splat(1e-30f), zeros{};
            each(weight.columns, [&](long k, auto lanes) {
                Vector x = lanes.load(weight[column] + k);
                peaks = larger(larger(x, -x), peaks), zeros += x * 0;
            });
            float factor = 127 / highest(peaks);
            *scales[column] = 1 / factor + sum(zeros);  // NaN if a weight is not finite
            long half = i / (2 * WIDTH), lane = i % WIDTH * 2 + i / WIDTH % 2;
            auto out = reinterpret_cast<Weights*>(packed[panel]);
            for (long k = 0; k < weight.columns; k += RUN, out++) {
                Run run(weight[column] + k, weight.columns - k);
                Vector total{}, square{};
                for (int j = 0; j < PAIRS / WIDTH; j++) {
                    Integers pairs = run.pairs(j, factor, 0);
                    for (int n = 0; n < WIDTH; n++) out->pairs[j * WIDTH + n][half][lane] = pairs[n];
                    for (int shift : {16, 24}) {
                        Vector rounded = __builtin_convertvector(pairs << shift >> 24, Vector);
                        total += rounded, square += rounded * rounded;
                    }
                }
                out->start[half][lane] = int(-64 * sum(total));
                squares[panel][k / RUN] = std::max(squares[panel][k / RUN], sum(square));
            }
        }
    });
}

// `lengths` has the greatest length that each run of x may have before it is rounded.
EXPORT void multiply_in_int8(int threads, Floats x, Floats lengths, Floats packed, Floats scales, Floats add,
                             Floats out) {
    if (out.rows * out.columns * x.columns < 1 << 17) threads = 1;
    long tiles = pieces(x.rows, TILE), runs = lengths.rows;
    std::unique_ptr<Inputs[]> inputs(new Inputs[tiles * runs * TILE]);
    parallel(threads, x.rows, [&](long row) {
        Inputs* to = &inputs[row / TILE * runs * TILE + row % TILE];
        for (long k = 0; k < x.columns; k += RUN, to += TILE) {
            Run run(x[row] + k, x.columns - k);
            float least = std::sqrt(sum(run.squares)) / *lengths[k / RUN];
            to->scale = std::max(least, highest(run.peaks) / 63) + 1e-30f;  // NaN if `least` is
            for (int j = 0; j < PAIRS / WIDTH; j++) {
                Integers pairs = run.pairs(j, 1 / to->scale, 64);
                pairs |= pairs << 16;
                memcpy(to->pairs + j * WIDTH, &pairs, sizeof pairs);
            }
        }
    });

    long blocks = std::min(tiles, pieces(x.rows * x.columns, CACHED));
    parallel(threads, threads * blocks, [&](long task) {
        long block = task % blocks, strip = task / blocks;  // each thread has its own strip of panels
        for (long panel = packed.rows * strip / threads; panel < packed.rows * (strip + 1) / threads; panel++)
            for (long tile = tiles * block / blocks; tile < tiles * (block + 1) / blocks; tile++) {
                long row = tile * TILE, column = panel * PANEL;
                Floats from{add.data ? add[row] + column : nullptr, 0, 0, add.stride};
                Floats to{out[row] + column, out.rows - row, out.columns - column, out.stride};
                auto weights = reinterpret_cast<const Weights*>(packed[panel]);
                multiply_tile({&inputs[row * runs], weights, runs, scales[column], from, to});
            }
    });
}
