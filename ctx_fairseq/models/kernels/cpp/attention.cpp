// Additive attention. The tanh of each pair of positions lives in registers only.
#include "common.h"

namespace {

// out[k] += sum_j alpha[k][j] values[j] for ROWS hypotheses, which share each load of the values.
template <int ROWS> void mix_rows(Floats alpha, const float* values, long first, long last, Floats out, long row) {
    each(out.columns, [&](long i, auto lanes) {
        Vector sums[ROWS];
        for (int k = 0; k < ROWS; k++) sums[k] = lanes.load(out[row + k] + i);
        for (long j = first; j < last; j++) {
            __builtin_prefetch(values + j * out.columns + i + 64);
            Vector value = lanes.load(values + j * out.columns + i);
            for (int k = 0; k < ROWS; k++) sums[k] += alpha[row + k][j] * value;
        }
        for (int k = 0; k < ROWS; k++) lanes.store(out[row + k] + i, sums[k]);
    });
}

template <class T> Array<T> group(Array<T> x, long number, long rows) {
    return {x[number * rows], rows, x.columns, x.stride};
}

}  // namespace

EXPORT void attend(int threads, Floats queries, Floats keys, Floats v, Array<bool> real, Floats alpha) {
    long size = keys.columns, length = real.columns, beam = queries.rows / keys.rows;
    parallel(threads, queries.rows, [=](long row) {
        const float* query = queries[row];
        const bool* present = real[row / beam];
        float* weights = alpha[row];
        for (long j = 0; j < length; j++) {
            const float* key = keys[row / beam] + j * size;
            Vector energy{};
            if (present[j])
                each(size, [&](long i, auto lanes) {
                    __builtin_prefetch(key + i + 256);
                    energy += lanes.load(v.data + i) * tanh(lanes.load(key + i) + lanes.load(query + i));
                });
            weights[j] = present[j] ? sum(energy) : -INFINITY;
        }
        float peak = maximum(weights, length), total = 0;
        each(length, [&](long j, auto lanes) { lanes.store(weights + j, exp(lanes.load(weights + j) - peak)); });
        for (long j = 0; j < length; j++) total += weights[j] *= present[j];
        for (long j = 0; j < length; j++) weights[j] /= total;
    });
}

EXPORT void mix(int threads, Floats alpha, Floats values, Array<bool> real, Floats out) {
    long beam = alpha.rows / values.rows;
    parallel(threads, values.rows, [=](long sentence) {
        long first = 0, last = real.columns, row = sentence * beam, end = row + beam;
        while (first < last && !real[sentence][first]) first++;
        while (first < last && !real[sentence][last - 1]) last--;
        for (; row + 8 <= end; row += 8) mix_rows<8>(alpha, values[sentence], first, last, out, row);
        for (; row + 4 <= end; row += 4) mix_rows<4>(alpha, values[sentence], first, last, out, row);
        for (; row < end; row++) mix_rows<1>(alpha, values[sentence], first, last, out, row);
    });
}

EXPORT void attend_at(int threads, Floats queries, Floats keys, Floats v, Array<bool> real, Array<int64_t> sources,
                      Floats alpha) {
    long beam = queries.rows / sources.rows;
    parallel(threads, sources.rows, [=](long i) {
        long at = *sources[i];
        attend(1, group(queries, i, beam), group(keys, at, 1), v, group(real, at, 1), group(alpha, i, beam));
    });
}

EXPORT void mix_at(int threads, Floats alpha, Floats values, Array<bool> real, Array<int64_t> sources, Floats out) {
    long beam = alpha.rows / sources.rows;
    parallel(threads, sources.rows, [=](long i) {
        long at = *sources[i];
        mix(1, group(alpha, i, beam), group(values, at, 1), group(real, at, 1), group(out, i, beam));
    });
}

EXPORT void attend_backward(int threads, Floats queries, Floats keys, Floats v, Array<bool> real, Floats alpha,
                            Floats values, Floats d_alpha, Floats d_context, Floats d_queries, Floats d_keys,
                            Floats d_v) {
    long size = keys.columns, length = real.columns;
    parallel(threads, queries.rows, [=](long row) {
        float *d_weights = d_alpha[row], *d_query = d_queries[row], mean = 0;
        for (long j = 0; j < length; j++) {
            if (!real[row][j]) continue;
            const float* value = values[row] + j * values.columns;
            Vector dot{};
            each(values.columns, [&](long i, auto lanes) {
                __builtin_prefetch(value + i + 512);
                dot += lanes.load(value + i) * lanes.load(d_context[row] + i);
            });
            d_weights[j] += sum(dot);
            mean += alpha[row][j] * d_weights[j];
        }
        std::fill_n(d_query, size, 0.f);
        for (long j = 0; j < length; j++) {
            if (!real[row][j]) continue;
            float *key = keys[row] + j * size, *d_key = d_keys[row] + j * size;
            float d_energy = alpha[row][j] * (d_weights[j] - mean);
            each(size, [&](long i, auto lanes) {
                __builtin_prefetch(key + i + 256);
                __builtin_prefetch(d_key + i + 256);
                Vector y = tanh(lanes.load(key + i) + lanes.load(queries[row] + i));
                Vector d_x = d_energy * lanes.load(v.data + i) * (1 - y * y);
                lanes.store(d_v[row] + i, lanes.load(d_v[row] + i) + d_energy * y);
                lanes.store(d_key + i, lanes.load(d_key + i) + d_x);
                lanes.store(d_query + i, lanes.load(d_query + i) + d_x);
            });
        }
    });
}
