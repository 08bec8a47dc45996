#!/usr/bin/env bash
# One change at a time to a starting point, each trained for one pass and scored on valid.
source "$(dirname "$0")/common.sh"
work=$study/tuning split=valid names=()

# try NAME MERGES UNITS FLAGS...
try() {
    names+=("$1")
    beside system baseline "$1" --profile "$recipes/study/start.sh" --bpe "--joint-bpe --bpe-merges $2" \
        --units "$3" --updates $((122880 / $3)) -- "${@:4}"
}

try start 4000 64
try merges-2000 2000 64
try merges-8000 8000 64
try units-128 4000 128 --lr 0.006
try lr-0.008 4000 64 --lr 0.008
try no-dropout 4000 64 --dropout 0 --recurrent-dropout 0 --output-dropout 0
try no-smoothing 4000 64 --label-smoothing 0
try wider 4000 64 --embed-dim 256 --encoder-hidden-size 256 --decoder-hidden-size 384
finish
scores "${names[@]}"
