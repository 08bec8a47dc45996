#!/usr/bin/env bash
# The fifth system against a baseline that trains for the same time, with two seeds. SPLIT=valid leaves test alone.
source "$(dirname "$0")/common.sh"
work=$study/paper split=${SPLIT:-test}
texts=(--source "$corpus/$split.de" --reference "$corpus/$split.en")

# keep FILE COMMAND...: store the command's output, unless an earlier run has.
keep() { [[ -f $1 ]] || { "${@:2}" > "$1.part" && mv "$1.part" "$1"; }; }

for seed in 1 2; do
    echo "== seed $seed"
    models=$work/seed$seed/models results=$work/seed$seed/$split
    system 2+2-plus 2+2-plus
    system baseline longer --updates "$(as_long_as_2+2 "$updates")"
    finish

    beside keep "$results/shuffled.txt" \
        ctx-fairseq translate "$models/2+2-plus/model.pt" "$corpus/$split.de" --beam 8 --shuffle-context
    for name in longer 2+2-plus; do
        beside keep "$models/$name/$split.contrastive.txt" \
            ctx-fairseq contrastive "$models/$name/model.pt" "${texts[@]}"
    done
    finish

    ctx-fairseq evaluate "${texts[@]}" "$results"/{longer,2+2-plus,shuffled}.txt --table 1 --table 8 --table 8-tests
    ctx-fairseq evaluate "${texts[@]}" "$results"/{2+2-plus,shuffled}.txt --table 1
    cat "$models/2+2-plus/$split.cxmi.txt" "$models"/{longer,2+2-plus}/"$split.contrastive.txt"
done
