#!/usr/bin/env bash
# Contrastive accuracy of a pretrained model that has had no training, without and with the sentence before.
# usage: untuned-contrastive.sh MODEL SETS [FOLDER]
#   SETS holds contrapro-dev.jsonl, discevalmt-anaphora.json and discevalmt-lexical-choice.json
set -euo pipefail

(($# >= 2)) || { sed -n '2,4s/^# //p' "$0" >&2; exit 2; }
model=$1 sets=$2 work=${3:-runs/study}/untuned/$(basename "$1")
mkdir -p "$work"

for test in fr:discevalmt-anaphora.json fr:discevalmt-lexical-choice.json de:contrapro-dev.jsonl; do
    target=${test%%:*} set=${test#*:}
    [[ -f $work/en-$target.pt ]] ||
        ctx-fairseq import "$model" -s en -t "$target" --context 2+2 --context-marker none -o "$work/en-$target.pt" >&2
    for window in 1+1 2+2; do
        echo "$model $set $window: $(ctx-fairseq contrastive "$work/en-$target.pt" "$sets/$set" --context $window | tail -n 1)"
    done
done
