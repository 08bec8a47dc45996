#!/usr/bin/env bash
# The paper's four systems, and their Tables 1 to 8. SPLIT=valid leaves the test set alone.
source "$(dirname "$0")/common.sh"
work=$study/paper split=${SPLIT:-test}

for name in baseline 2+2 2+1-break 2+1-prefix; do system "$name" "$name"; done
finish
recipe 2+2
for name in 2+1-prefix 2+1-break 2+2; do
    echo "== $name"
    ctx-fairseq analyze "$work/seed1/$split/$name.jsonl.gz"
    cat "$work/seed1/models/$name/$split.cxmi.txt"
done
for name in baseline 2+1-prefix 2+1-break 2+2; do
    echo "== $name"
    ctx-fairseq contrastive "$work/seed1/models/$name/model.pt" \
        --source "$corpus/$split.de" --reference "$corpus/$split.en"
done
