// The operations that depend on the width of a vector, for AVX2. avx512.h has the same names.
#pragma once

constexpr int WIDTH = 8, REGISTERS = 16;
typedef float Vector __attribute__((vector_size(4 * WIDTH)));
typedef int32_t Integers __attribute__((vector_size(4 * WIDTH)));

// The first `count` lanes of a vector of memory: the others are never read or written.
struct Part {
    Integers mask;
    explicit Part(long count) : mask(Integers{0, 1, 2, 3, 4, 5, 6, 7} < int(count)) {}
    INLINE Vector load(const float* p, float rest = 0) const {
        return mask ? Vector(_mm256_maskload_ps(p, __m256i(mask))) : rest - Vector{};
    }
    INLINE void store(float* p, Vector x) const { _mm256_maskstore_ps(p, __m256i(mask), x); }
    INLINE Vector keep(Vector x) const { return mask ? x : Vector{}; }
};

INLINE Vector broadcast(const float* p) { return _mm256_broadcast_ss(p); }
INLINE float sum(Vector x) {
    __m128 fours = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1), twos = fours + _mm_movehdup_ps(fours);
    return twos[0] + twos[2];
}
INLINE bool any_above(Vector x, float bound) { return _mm256_movemask_ps(Vector(x > bound)); }
// A bit for each lane that is above 0, or NaN.
INLINE unsigned positive_lanes(Vector x) { return _mm256_movemask_ps(_mm256_cmp_ps(x, Vector{}, _CMP_NLE_UQ)); }

// a0 b0 a1 b1 ..., in two vectors.
INLINE void zip(Vector a, Vector b, Vector* out) {
    Vector low = _mm256_unpacklo_ps(a, b), high = _mm256_unpackhi_ps(a, b);
    out[0] = _mm256_permute2f128_ps(low, high, 0x20);
    out[1] = _mm256_permute2f128_ps(low, high, 0x31);
}
