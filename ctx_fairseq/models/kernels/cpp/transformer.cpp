// What a transformer computes between its matrix products in training, forward and backward.
#include "common.h"

namespace {

INLINE float dot(const float* a, const float* b, long size) {
    Vector total{};
    each(size, [&](long i, auto lanes) { total += lanes.load(a + i) * lanes.load(b + i); });
    return sum(total);
}

// out[j] = a . x[j] for j below `count`, four at a time.
INLINE void dots(const float* a, Floats x, long count, float* out) {
    for (long j = 0; j < count; j += 4) {
        Vector totals[4] = {};
        const float* rows[4];
        for (int n = 0; n < 4; n++) rows[n] = x[std::min(j + n, count - 1)];
        each(x.columns, [&](long i, auto lanes) {
            for (int n = 0; n < 4; n++) totals[n] += lanes.load(a + i) * lanes.load(rows[n] + i);
        });
        for (int n = 0; n < 4; n++) out[std::min(j + n, count - 1)] = sum(totals[n]);
    }
}

// out = the sum of weights[j * step] * x[j] for j from `first` up to `last`.
INLINE void weighted_sum(const float* weights, long step, Floats x, long first, long last, float* out) {
    constexpr int RUN = 64 / WIDTH;
    long done = 0;
    for (; done + RUN * WIDTH <= x.columns; done += RUN * WIDTH) {
        Vector sums[RUN] = {};
        for (long j = first; j < last; j++)
            for (int i = 0; i < RUN; i++) sums[i] += weights[j * step] * Whole{}.load(x[j] + done + i * WIDTH);
        for (int i = 0; i < RUN; i++) Whole{}.store(out + done + i * WIDTH, sums[i]);
    }
    each(x.columns - done, [&](long i, auto lanes) {
        Vector total{};
        for (long j = first; j < last; j++) total += weights[j * step] * lanes.load(x[j] + done + i);
        lanes.store(out + done + i, total);
    });
}

// One head of one sentence.
struct Head {
    long sentence, number, size;

    Floats of(Floats x, Array<int64_t> starts) const {
        x = {x[*starts[sentence]] + number * size, *starts[sentence + 1] - *starts[sentence], size, x.stride};
        for (long row = 0; row < x.rows; row++)
            for (long i = 0; i < size; i += 16) __builtin_prefetch(x[row] + i, 0, 2);
        return x;
    }
    // The same with adjacent rows, which do not evict each other from the cache.
    Floats copy(Floats x, Array<int64_t> starts, std::vector<Vector>& buffer) const {
        x = of(x, starts);
        buffer.resize(pieces(x.rows * size, WIDTH));
        Floats out{reinterpret_cast<float*>(buffer.data()), x.rows, size, size};
        for (long row = 0; row < x.rows; row++)
            each(size, [&](long i, auto lanes) { lanes.store(out[row] + i, lanes.load(x[row] + i)); });
        return out;
    }
};

}  // namespace

EXPORT void attend_within(int threads, Floats queries, Floats keys, Floats values, Array<int64_t> query_starts,
                          Array<int64_t> key_starts, int causal, Floats bias, Floats mask, Floats alpha, Floats out) {
    long heads = alpha.rows / (query_starts.rows - 1), width = alpha.columns;
    parallel(threads, alpha.rows, [=](long task) {
        thread_local std::vector<Vector> buffers[2];
        thread_local std::vector<float> kept;
        Head head{task / heads, task % heads, queries.columns / heads};
        Floats q = head.of(queries, query_starts), mixed = head.of(out, query_starts);
        Floats k = head.copy(keys, key_starts, buffers[0]), v = head.copy(values, key_starts, buffers[1]);
        kept.resize(width);
        std::fill_n(alpha[task], alpha.stride, 0.f);
        for (long i = 0; i < q.rows; i++) {
            long seen = causal ? i + 1 : k.rows;
            float* a = alpha[task] + i * width;
            dots(q[i], k, seen, a);
            for (long j = 0; bias.data && j < seen; j++) a[j] += bias[head.number][i * width + j];
            float peak = maximum(a, seen);
            Vector total{};
            each(seen, [&](long j, auto lanes) {
                Vector power = lanes.keep(exp(lanes.load(a + j) - peak));
                lanes.store(a + j, power);
                total += power;
            });
            float scale = 1 / sum(total);
            for (long j = 0; j < seen; j++) kept[j] = (a[j] *= scale) * mask[task][i * width + j];
            weighted_sum(kept.data(), 1, v, 0, seen, mixed[i]);
        }
    });
}

EXPORT void attend_within_backward(int threads, Floats queries, Floats keys, Floats values, Array<int64_t> query_starts,
                                   Array<int64_t> key_starts, int causal, Floats mask, Floats alpha, Floats d_out,
                                   Floats d_alpha, Floats d_queries, Floats d_keys, Floats d_values) {
    long heads = alpha.rows / (query_starts.rows - 1), width = alpha.columns;
    parallel(threads, alpha.rows, [=](long task) {
        thread_local std::vector<Vector> buffers[4];
        thread_local std::vector<float> kept;
        Head head{task / heads, task % heads, queries.columns / heads};
        Floats q = head.copy(queries, query_starts, buffers[0]), d_mixed = head.copy(d_out, query_starts, buffers[1]);
        Floats k = head.copy(keys, key_starts, buffers[2]), v = head.copy(values, key_starts, buffers[3]);
        Floats d_q = head.of(d_queries, query_starts), d_k = head.of(d_keys, key_starts);
        Floats d_v = head.of(d_values, key_starts);
        kept.resize(alpha.stride);
        for (long i = 0; i < alpha.stride / width; i++) {
            long seen = i >= q.rows ? 0 : causal ? i + 1 : k.rows;
            float *a = alpha[task] + i * width, *m = mask[task] + i * width, *d = d_alpha[task] + i * width;
            float* row = kept.data() + i * width;
            dots(d_mixed[i], v, seen, row);
            for (long j = 0; j < seen; j++) d[j] += m[j] * row[j];
            float mean = dot(a, d, seen);
            for (long j = 0; j < width; j++) d[j] = a[j] * (d[j] - mean), row[j] = a[j] * m[j];
            if (seen) weighted_sum(d, 1, k, 0, seen, d_q[i]);
        }
        for (long j = 0; j < k.rows; j++) {
            weighted_sum(d_alpha[task] + j, width, q, causal ? j : 0, q.rows, d_k[j]);
            weighted_sum(kept.data() + j, width, d_mixed, causal ? j : 0, q.rows, d_v[j]);
        }
    });
}

EXPORT void rms_forward(int threads, Floats x, Floats gain, double epsilon, Floats scales, Floats out) {
    parallel(threads, x.rows, [=](long row) {
        float scale = *scales[row] = 1 / std::sqrt(dot(x[row], x[row], x.columns) / x.columns + float(epsilon));
        for (long i = 0; i < x.columns; i++) out[row][i] = x[row][i] * scale * gain.data[i];
    });
}

EXPORT void rms_backward(int threads, Floats x, Floats gain, Floats scales, Floats d_out, Floats d_x, Floats d_gains) {
    parallel(threads, d_gains.rows, [=](long part) {
        for (long row = x.rows * part / d_gains.rows; row < x.rows * (part + 1) / d_gains.rows; row++) {
            float scale = *scales[row], *d = d_x[row];
            for (long i = 0; i < x.columns; i++) d_gains[part][i] += d_out[row][i] * x[row][i] * scale;
            for (long i = 0; i < x.columns; i++) d[i] = d_out[row][i] * gain.data[i] * scale;
            float slope = dot(d, x[row], x.columns) * scale * scale / x.columns;
            for (long i = 0; i < x.columns; i++) d[i] -= slope * x[row][i];
        }
    });
}

// An entry's random number is a hash of its place and the seed: two rounds of multiplying and shifting.
EXPORT void drop(int threads, Floats x, Array<int64_t> seed, double rate, Floats out) {
    constexpr long RUN = 1 << 13;
    typedef uint32_t Bits __attribute__((vector_size(4 * WIDTH)));
    uint32_t high = *seed.data >> 32, bound = rate * 4294967296.;
    Vector scale = splat(1 / (1 - rate));
    Bits places;
    for (int lane = 0; lane < WIDTH; lane++) places[lane] = *seed.data + lane;
    parallel(threads, pieces(x.columns, RUN), [=](long run) {
        each(std::min(RUN, x.columns - run * RUN), [&](long i, auto lanes) {
            long at = run * RUN + i;
            Bits bits = places + uint32_t(at);
            bits = (bits ^ bits >> 16) * 0x7feb352d ^ high;
            bits = (bits ^ bits >> 15) * 0x846ca68b;
            lanes.store(out.data + at, lanes.load(x.data + at) * ((bits ^ bits >> 16) < bound ? Vector{} : scale));
        });
    });
}
