#!/usr/bin/env bash
# The fifth system against a baseline that trains for the same time, with two seeds. SPLIT=valid leaves test alone.
source "$(dirname "$0")/common.sh"
work=$study/paper split=${SPLIT:-test}
texts=(--source "$corpus/$split.de" --reference "$corpus/$split.en")

for seed in 1 2; do
    echo "== seed $seed"
    models=$work/seed$seed/models results=$work/seed$seed/$split
    system 2+2-plus 2+2-plus
    system baseline longer --updates "$(as_long_as_2+2 "$updates")"
    finish

    ctx-fairseq evaluate "${texts[@]}" "$results"/{longer,2+2-plus}.txt \
        --shuffled 2+2-plus "$results/2+2-plus.shuffled.txt" --table 1 --table 8 --table 8-tests --table shuffled
    cat "$models/2+2-plus/$split.cxmi.txt"
    for name in longer 2+2-plus; do ctx-fairseq contrastive "$models/$name/model.pt" "${texts[@]}"; done
done

echo "== both seeds"
ctx-fairseq evaluate "${texts[@]}" --table 1 --system longer "$work"/seed{1,2}/"$split/longer.txt" \
    --system 2+2-plus "$work"/seed{1,2}/"$split/2+2-plus.txt"
