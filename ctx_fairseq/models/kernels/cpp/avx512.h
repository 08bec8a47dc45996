// The operations that depend on the width of a vector, for AVX-512. They are described in avx2.h.
#pragma once

constexpr int WIDTH = 16, REGISTERS = 32;
typedef float Vector __attribute__((vector_size(4 * WIDTH)));
typedef int32_t Integers __attribute__((vector_size(4 * WIDTH)));

struct Part {
    __mmask16 mask;
    explicit Part(long count) : mask((1 << std::clamp<long>(count, 0, WIDTH)) - 1) {}
    INLINE Vector load(const float* p, float rest = 0) const { return _mm512_mask_loadu_ps(rest - Vector{}, mask, p); }
    INLINE void store(float* p, Vector x) const { _mm512_mask_storeu_ps(p, mask, x); }
    INLINE Vector keep(Vector x) const { return _mm512_maskz_mov_ps(mask, x); }
};

INLINE Vector broadcast(const float* p) { return _mm512_set1_ps(*p); }
INLINE float sum(Vector x) { return _mm512_reduce_add_ps(x); }
INLINE bool any_above(Vector x, float bound) { return _mm512_cmp_ps_mask(x, bound - Vector{}, _CMP_GT_OQ); }
INLINE unsigned positive_lanes(Vector x) { return _mm512_cmp_ps_mask(x, Vector{}, _CMP_NLE_UQ); }

INLINE void zip(Vector a, Vector b, Vector* out) {
    constexpr Integers order{0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    out[0] = _mm512_permutex2var_ps(a, __m512i(order), b);
    out[1] = _mm512_permutex2var_ps(a, __m512i(order + 8), b);
}
