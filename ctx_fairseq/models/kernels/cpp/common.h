// What the kernels share: arrays as Python passes them, vectors, and threads.
// Each exported function is documented at its twin of the same name, in the Python module named like its file.
#pragma once

#include <immintrin.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

#define EXPORT extern "C" __attribute__((visibility("default")))
#define INLINE inline __attribute__((always_inline))

// A tensor, seen as its first and last dimensions. Only the first may have gaps.
template <class T> struct Array {
    T* data;
    long rows, columns, stride;
    T* operator[](long row) const { return data + row * stride; }
};
using Floats = Array<float>;

#ifdef __AVX512F__
#include "avx512.h"
#else
#include "avx2.h"
#endif

INLINE Vector splat(float x) { return x - Vector{}; }
INLINE Vector larger(Vector a, Vector b) { return a > b ? a : b; }  // b if either is NaN
INLINE Vector smaller(Vector a, Vector b) { return a < b ? a : b; }

// A whole vector of memory.
struct Whole {
    typedef float Unaligned __attribute__((vector_size(4 * WIDTH), aligned(4)));
    INLINE Vector load(const float* p, float = 0) const { return *reinterpret_cast<const Unaligned*>(p); }
    INLINE void store(float* p, Vector x) const { *reinterpret_cast<Unaligned*>(p) = x; }
    INLINE Vector keep(Vector x) const { return x; }
};

// Call body(i, lanes) for each vector of `size` floats.
template <class Body> INLINE void each(long size, Body body) {
    long i = 0;
    for (; i + WIDTH <= size; i += WIDTH) body(i, Whole{});
    if (i < size) body(i, Part(size - i));
}

INLINE float maximum(const float* x, long size) {
    Vector best = splat(-INFINITY);
    each(size, [&](long i, auto lanes) { best = larger(lanes.load(x + i, -INFINITY), best); });
    float result = best[0];
    for (int lane = 1; lane < WIDTH; lane++) result = std::max(result, best[lane]);
    return result;
}

// Transpose WIDTH vectors in place, by repeated perfect shuffles.
INLINE void transpose_square(Vector* rows) {
    Vector mixed[WIDTH];
    for (int done = 1; done < WIDTH; done *= 2) {
        for (int i = 0; i < WIDTH / 2; i++) zip(rows[i], rows[i + WIDTH / 2], mixed + 2 * i);
        for (int i = 0; i < WIDTH; i++) rows[i] = mixed[i];
    }
}

// e^x = 2^n e^r with |r| <= ln(2) / 2, by Taylor's series. It saturates at |x| = 80, and NaN stays NaN.
INLINE Vector exp(Vector x) {
    constexpr float ROUNDER = 3 << 22;  // adding this leaves the nearest integer in the lowest bits
    x = smaller(splat(80), larger(splat(-80), x));
    Vector shifted = x * float(M_LOG2E) + (ROUNDER + 127), n = shifted - (ROUNDER + 127);
    Vector r = x - n * 0.693359375f + n * 2.12194440e-4f;  // ln(2) in two parts, the first exact
    Vector series = 1 + r * (1 + r * (1.f / 2 + r * (1.f / 6 + r * (1.f / 24 + r * (1.f / 120 + r * (1.f / 720))))));
    return series * Vector(Integers(shifted) << 23);
}
INLINE Vector sigmoid(Vector x) { return 1 / (1 + exp(-x)); }
INLINE Vector tanh(Vector x) { return 1 - 2 / (1 + exp(x + x)); }

// Call body(i) for i below `count`. Denormal numbers, which are slow, count as 0 meanwhile.
// With one thread, as in a forked data loader, no thread pool is touched.
template <class Body> void parallel(int threads, long count, Body body) {
#pragma omp parallel num_threads(threads) if (threads > 1 && count > 1)
    {
        unsigned mode = _mm_getcsr();
        _mm_setcsr(mode | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#pragma omp for schedule(static) nowait
        for (long i = 0; i < count; i++) body(i);
        _mm_setcsr(mode);
    }
}

inline long pieces(long size, long piece) { return (size + piece - 1) / piece; }
