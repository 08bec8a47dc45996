#!/usr/bin/env bash
# The baseline beside a wider one, fairseq's lstm and a small transformer, with the same data, loss, schedule, averaging
# and search. Each gets as many updates as it makes in the baseline's time, so start this on an idle machine.
# Two variants of the baseline get its number of updates.
source "$(dirname "$0")/common.sh"
work=$study/paper split=${SPLIT:-valid} names=(baseline)
shared='--share-all-embeddings --encoder-embed-dim 192 --decoder-embed-dim 192'
declare -A models=(
    [baseline]='--arch ctx_lstm_small'
    [wider]='--arch ctx_lstm_small --embed-dim 256 --encoder-hidden-size 256 --decoder-hidden-size 384'
    [lstm]="--arch lstm $shared --encoder-bidirectional --encoder-hidden-size 160 --decoder-hidden-size 256
        --decoder-out-embed-dim 192"
    [transformer]="--arch transformer $shared $(echo --{en,de}coder-{layers=2,ffn-embed-dim=512,attention-heads=4})
        --encoder-normalize-before --decoder-normalize-before"
)

# pace MODEL: its updates in 100 seconds, timed on the same batches for all. The first 100 updates hold start-up costs
# and are left out. The log is kept, so that a run resumes with the same number of updates.
pace() {
    local log=$work/pace-$1.log
    grep -qs 'done training' "$log" || fairseq-train "$work"/data-joint-* --user-dir ctx_fairseq ${models[$1]} \
        --task context_translation --context 1+1 --criterion context_cross_entropy --label-smoothing 0.1 --dropout 0.1 \
        --optimizer adam --lr 0.001 --clip-norm 5 --batch-size 64 --max-update 200 --num-workers 0 --no-save \
        --disable-validation --distributed-world-size 1 --log-format simple --log-interval 100 > "$log" 2>&1
    sed -n 's/.*train_inner.* ups=\([0-9.]*\),.* num_updates=200,.*/\1/p' "$log" | awk '{ print int($1 * 100 + 0.5) }'
}

# try MODEL LEARNING-RATE
try() {
    names+=("$1-$2")
    system baseline "$1-$2" --updates $((updates * $(pace "$1") / $(pace baseline))) -- \
        ${models[$1]} --lr "$2" --disable-validation
}

"$recipes/baseline.sh" "$corpus" --work "$work" ${CLEAN:+--clean} --no-train
for model in "${!models[@]}"; do echo "$model: $(pace "$model") updates in 100 s"; done
system baseline baseline
try lstm 0.006
try transformer 0.002
try wider 0.004
system baseline decay -- --weight-decay 0.05 --disable-validation
system baseline plain -- --no-variational-dropout --no-layer-norm --lr 0.006 --disable-validation
names+=(decay plain)
finish

scores "${names[@]}"
scores decay lstm-0.006
losses "$work"/data-joint-* "${names[@]}"
