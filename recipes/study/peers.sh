#!/usr/bin/env bash
# The baseline beside fairseq's lstm and a small transformer, with the same data, loss, schedule, averaging and search.
# Each peer gets as many updates as it makes in the baseline's time, on one Zen 5 core.
source "$(dirname "$0")/common.sh"
work=$study/paper split=${SPLIT:-test}
shared=(--share-all-embeddings --encoder-embed-dim 192 --decoder-embed-dim 192)

system baseline baseline
system baseline lstm --updates $((updates * 43 / 100)) -- --arch lstm "${shared[@]}" --lr 0.006 \
    --encoder-bidirectional --encoder-hidden-size 160 --decoder-hidden-size 256 --decoder-out-embed-dim 192
system baseline transformer --updates $((updates * 40 / 100)) -- --arch transformer "${shared[@]}" --lr 0.003 \
    --{en,de}coder-layers=2 --{en,de}coder-ffn-embed-dim=512 --{en,de}coder-attention-heads=4 \
    --{en,de}coder-normalize-before
finish
scores baseline lstm transformer
grep -H 'done training' "$work"/seed1/models/{baseline,lstm,transformer}/train.log
