// Matrix products whose right operand is packed once and used many times.
//
// The right operand is laid out as [panel][k][PANEL columns], where k counts words (see operands.h). Sums always run in
// the order of k, so a row's result depends neither on the other rows nor on the number of threads.
#include "operands.h"

namespace {

constexpr int PANEL = 2 * WIDTH, TILE = REGISTERS * 3 / 8;  // the columns and rows of a tile: 3/4 of the registers
constexpr int DEPTH = 512, BLOCK = 144;                     // the words and rows of the left operand that stay in cache
constexpr int PITCH = DEPTH + 16;                           // keeps a tile's rows out of each other's cache sets

// Tiles are TILE * PITCH apart. Within one, the layout is [row][PITCH], or [k][TILE] for a transposed operand.
// Whole vectors are stored; what they write too much is overwritten or never read.
template <class Type, bool TRANSPOSED> void pack_left(Floats x, long row, long rows, long k, long size, float* out) {
    if (!TRANSPOSED) {
        for (long i = 0; i < rows; i++)
            for (long j = 0, at = k * Type::PER_WORD; j < size; j += WIDTH, at += WIDTH * Type::PER_WORD)
                Whole{}.store(out + i * PITCH + j, Type::along(x[row + i] + at, x.columns - at));
        return;
    }
    for (long j = 0, at = k * Type::PER_WORD; j < size; j++, at += Type::PER_WORD, out += TILE) {
        for (long ahead = at + 8; ahead < at + 8 + Type::PER_WORD; ahead++)
            for (long i = 0; i < rows + 15; i += 16) __builtin_prefetch(x[ahead] + row + i);
        for (long i = 0; i < rows; i += TILE) Whole{}.store(out + i * PITCH, Type::across(x, at, row + i, rows - i));
    }
}

struct Tile {
    const float *left, *right;
    long depth;
    Floats add, out;    // out = add + left right; add may be absent
    const char* ahead;  // this tile's share of the next panel, fetched `pace` bytes per k
    long pace;
};

template <class Type, bool TRANSPOSED, int ROWS = TILE> void multiply_tile(const Tile& tile) {
    if constexpr (ROWS > 1)
        if (tile.out.rows < ROWS) return multiply_tile<Type, TRANSPOSED, ROWS - 1>(tile);
    Vector low[ROWS] = {}, high[ROWS] = {};
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < PANEL; j += 16) {
            __builtin_prefetch(tile.out[i] + j, 1, 2);
            if (tile.add.data) __builtin_prefetch(tile.add[i] + j, 0, 2);
        }
    const float *left = tile.left, *right = tile.right;
    const char* ahead = tile.ahead;
#pragma GCC unroll 2
    for (long k = tile.depth; k > 0; k--, left += TRANSPOSED ? TILE : 1, right += PANEL, ahead += tile.pace) {
        __builtin_prefetch(ahead, 0, 2);
        Vector b0 = Whole{}.load(right), b1 = Whole{}.load(right + WIDTH);
#pragma GCC unroll 12
        for (int i = 0; i < ROWS; i++) {
            Vector a = broadcast(left + (TRANSPOSED ? i : i * PITCH));
            low[i] = Type::add_product(low[i], a, b0);
            high[i] = Type::add_product(high[i], a, b1);
        }
    }
    Floats add = tile.add, out = tile.out;
    auto finish = [&](auto first, auto second) __attribute__((always_inline)) {
#pragma GCC unroll 12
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
template <class Type, bool TRANSPOSED>
void multiply_block(Floats x, Floats packed, Floats add, Floats out, long row, long rows, long first, long last) {
    thread_local std::vector<float> buffer(BLOCK * PITCH);
    float* left = buffer.data();
    long depth = pieces(TRANSPOSED ? x.rows : x.columns, Type::PER_WORD), run = pieces(depth, pieces(depth, DEPTH));
    for (long k = 0; k < depth; k += run, add = out) {
        long size = std::min(run, depth - k), pace = pieces(4 * PANEL, pieces(rows, TILE));
        pack_left<Type, TRANSPOSED>(x, row, rows, k, size, left);
        for (long panel = first; panel < last; panel++) {
            const float* right = packed[panel] + k * PANEL;
            auto ahead = reinterpret_cast<const char*>(right + packed.stride);
            for (long i = 0, column = panel * PANEL; i < rows; i += TILE, ahead += size * pace) {
                Floats from{add.data ? add[row + i] + column : nullptr, 0, 0, add.stride};
                Floats to{out[row + i] + column, rows - i, out.columns - column, out.stride};
                multiply_tile<Type, TRANSPOSED>({left + i * PITCH, right, size, from, to, ahead, pace});
            }
        }
    }
}

// Threads share out the rows if there are many. Otherwise they share out the panels, and each caches only its own.
template <class Type> void multiply_as(int threads, Floats x, bool transposed, Floats packed, Floats add, Floats out) {
    if (out.rows * packed.rows * packed.stride < 1 << 17) threads = 1;
    long tiles = pieces(out.rows, TILE), blocks = pieces(out.rows, BLOCK);
    long strips = std::min<long>(threads, packed.rows);
    if (blocks >= threads && out.rows > out.columns / 4)
        blocks = std::min(tiles, threads * pieces(blocks, threads)), strips = 1;
    auto run = transposed ? multiply_block<Type, true> : multiply_block<Type, false>;
    parallel(threads, blocks * strips, [&](long task) {
        long block = task % blocks, strip = task / blocks;
        long row = TILE * (tiles * block / blocks), end = std::min(out.rows, TILE * (tiles * (block + 1) / blocks));
        run(x, packed, add, out, row, end - row, packed.rows * strip / strips, packed.rows * (strip + 1) / strips);
    });
}

// Copy `size` words from k on, of WIDTH rows of x, into columns of a panel.
template <class Type> INLINE void transpose(Floats x, long row, long k, long size, float* out) {
    Vector rows[WIDTH];
    long at = k * Type::PER_WORD;
#pragma GCC unroll 16
    for (int i = 0; i < WIDTH; i++) {
        for (int j = 0; j < Type::PER_WORD; j++) __builtin_prefetch(x[row + i + PANEL] + at + j * WIDTH, 0, 2);
        rows[i] = row + i < x.rows ? Type::along(x[row + i] + at, x.columns - at) : Vector{};
    }
    transpose_square(rows);
    for (int i = 0; i < std::min<long>(WIDTH, size); i++) Whole{}.store(out + i * PANEL, rows[i]);
}

template <class Type> void pack_as(int threads, Floats x, bool transposed, Floats packed) {
    constexpr long RUN = 16;
    long depth = pieces(transposed ? x.columns : x.rows, Type::PER_WORD), runs = pieces(depth, RUN);
    parallel(threads, packed.rows * runs, [&](long task) {
        long panel = transposed ? task / runs : task % packed.rows;  // either way, x is read in its own order
        long start = RUN * (transposed ? task % runs : task / packed.rows), end = std::min(start + RUN, depth);
        for (long j = 0, column = panel * PANEL; j < PANEL; j += WIDTH, column += WIDTH)
            for (long k = start; k < end; k += transposed ? WIDTH : 1) {
                float* out = packed[panel] + k * PANEL + j;
                if (transposed)
                    transpose<Type>(x, column, k, end - k, out);
                else
                    Whole{}.store(out, Type::across(x, k * Type::PER_WORD, column, x.columns - column));
            }
    });
}

}  // namespace

EXPORT int panel_width() { return PANEL; }

EXPORT void pack_fp32(int threads, Floats x, int transposed, Floats packed) {
    pack_as<Fp32>(threads, x, transposed, packed);
}
EXPORT void multiply_fp32(int threads, Floats x, int transposed, Floats packed, Floats add, Floats out) {
    multiply_as<Fp32>(threads, x, transposed, packed, add, out);
}

#ifdef __AVX512BF16__
EXPORT void pack_bf16(int threads, Floats x, int transposed, Floats packed) {
    pack_as<Bf16>(threads, x, transposed, packed);
}
EXPORT void multiply_bf16(int threads, Floats x, int transposed, Floats packed, Floats add, Floats out) {
    multiply_as<Bf16>(threads, x, transposed, packed, add, out);
}
#endif
