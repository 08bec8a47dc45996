#!/usr/bin/env bash
# Ways to make context pay: the baseline of paper.sh, fine-tuned for the same time in each way and scored on valid.
source "$(dirname "$0")/common.sh"
work=$study/paper split=valid names=() more=$((updates / 12))

# try RECIPE NAME UPDATES [FAIRSEQ-TRAIN FLAGS]
try() {
    names+=("$2")
    system "$1" "$2" --from baseline --updates "$3" --search '--target-context own' -- \
        --lr 0.002 --disable-validation "${@:4}"
}

system baseline baseline
finish
try baseline try-1+1 "$(as_long_as_2+2 $more)"
try 2+1-break try-2+1 $((more * 3 / 2)) --coword-dropout 0.1 --segment-embeddings
try 2+2 try-3+3-sampled $more --context 3+3 --sample-context
try 2+2 try-2+2 $more
try 2+2 try-discount $more --context-discount 0.1
try 2+2 try-coword $more --coword-dropout 0.2
try 2+2 try-segments $more --segment-embeddings
finish

scores "${names[@]}"
losses "$work"/data-joint-* "${names[@]}"
grep -H -m 2 -E '(no|shuffled) context' "$work"/seed1/models/try-*/valid.cxmi.txt
