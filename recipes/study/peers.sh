#!/usr/bin/env bash
# The baseline beside a wider one, fairseq's lstm and a small transformer, with the same data, loss, schedule, averaging
# and search. Each gets as many updates as it makes in the baseline's time, so start this on an idle machine.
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

# milliseconds MODEL: the time of its first 64 updates, on the same batches for all. It is kept, so that a run resumes.
milliseconds() {
    local log=$work/pace-$1.log
    grep -qs 'done training' "$log" || fairseq-train "$work"/data-joint-* --user-dir ctx_fairseq ${models[$1]} \
        --task context_translation --context 1+1 --criterion context_cross_entropy --label-smoothing 0.1 --dropout 0.1 \
        --optimizer adam --lr 0.001 --clip-norm 5 --batch-size 64 --max-update 64 --num-workers 0 --no-save \
        --disable-validation --distributed-world-size 1 > "$log" 2>&1
    sed -n 's/.*done training in \([0-9]*\)\.\([0-9]\).*/\1\200/p' "$log"
}

# try MODEL LEARNING-RATE
try() {
    names+=("$1-$2")
    system baseline "$1-$2" --updates $((updates * $(milliseconds baseline) / $(milliseconds "$1"))) -- \
        ${models[$1]} --lr "$2" --disable-validation
}

system baseline baseline
finish
for model in "${!models[@]}"; do echo "$model: $(milliseconds "$model") ms for 64 updates"; done
try lstm 0.006
try transformer 0.002
try wider 0.004
finish

scores "${names[@]}"
losses "$work"/data-joint-* "${names[@]}"
