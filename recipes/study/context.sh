#!/usr/bin/env bash
# Ways to make context pay: the baseline of paper.sh, fine-tuned for one more pass in each way and scored on valid.
source "$(dirname "$0")/common.sh"
work=$study/paper split=valid names=()

# try RECIPE NAME [FAIRSEQ-TRAIN FLAGS], with $search if it is set
try() {
    names+=("$2")
    system "$1" "$2" --from baseline --updates 1920 --search "${search:-}" -- --lr 0.002 --disable-validation "${@:3}"
}

system baseline baseline
finish
try baseline tuned-1+1
try 2+1-break tuned-2+1 --coword-dropout 0.1 --segment-embeddings
search='--target-context own'
try 2+2 tuned-2+2
try 2+2 tuned-2+2-all --context-discount 0.1 --coword-dropout 0.1 --segment-embeddings
try 2+2 tuned-3+3-all --context-discount 0.1 --coword-dropout 0.1 --segment-embeddings --sample-context --context 3+3
finish

scores "${names[@]}"
losses "$work"/data-* "${names[@]}"
for name in "${names[@]:1}"; do
    echo "== $name"
    cat "$work/seed1/models/$name/valid.cxmi.txt"
done
