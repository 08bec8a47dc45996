#!/usr/bin/env bash
# The figures of docs/results.md, which also says what DATA holds. Run it again to resume.
# usage: study.sh DATA WORK [PART...]
#   t5       t5-small tuned by the recipe `focus`, against its control, English to German
#   paper    the paper's four LSTM systems, German to English
#   outside  an audit of DeepL's published outputs, untuned t5-small and a small chat model
# Without a PART, all three run. The tables are printed, and kept in WORK/PART/tables.txt.
set -euo pipefail

# The environment may replace any of these.
: "${T5:=google-t5/t5-small}" "${LLM:=HuggingFaceTB/SmolLM2-135M-Instruct}"
: "${SEEDS:=1 2}" "${CONTROL_SEEDS:=1}"  # those of SEEDS that get a control, and translate the documents
: "${ITEMS:=500}" "${OUTSIDE_ITEMS:=500}" "${LLM_ITEMS:=20}"  # of each set
: "${RANK_EVERY:=3}"  # ContraPro is ranked on every third item
: "${SEARCH:=--beam 1 --precision int8}"
: "${T5_FLAGS:=}" "${PAPER_FLAGS:=}"  # more flags of `ctx-fairseq run`

usage() { sed -n '3,7s/^# //p' "${BASH_SOURCE[0]}" >&2; exit 2; }
(($# >= 2)) && [[ -d $1 ]] || usage
data=$1 work=$2 parts=("${@:3}")
((${#parts[@]})) || parts=(t5 paper outside)
for part in "${parts[@]}"; do [[ $part =~ ^(t5|paper|outside)$ ]] || usage; done
ctxpro=(--set "$data/ctxpro/gender-test.jsonl" --set "$data/ctxpro/formality-test.jsonl")
contrapro=$data/contrastive/contrapro-test.jsonl

# join_sets LANG SET...: the sets' training text, with a blank line between them to end a document.
join_sets() {
    awk 1 "$data/$2/train.$1"
    for name in "${@:3}"; do echo; awk 1 "$data/$name/train.$1"; done
}

t5() {
    local corpus=$out/corpus ranked=$out/contrapro-ranked.jsonl names=(baseline 3+3)
    local audits=() rankings=() training=() name seed text
    local -A seeds=([baseline]=$CONTROL_SEEDS [3+3]=$SEEDS)
    mkdir -p "$corpus"
    awk -v step="$RANK_EVERY" '(NR - 1) % step == 0' "$contrapro" > "$ranked"
    for lang in en de; do
        join_sets $lang subtitles talks chat ctxpro > "$corpus/train.$lang"
        # The recipe's own report is not needed, so it gets only a few lines to translate.
        head -n 10 "$data/tv/valid.$lang" | tee "$corpus/valid.$lang" > "$corpus/test.$lang"
    done
    for seed in $SEEDS; do
        [[ " $CONTROL_SEEDS " == *" $seed "* ]] && control=--baseline || control=--no-baseline
        ctx-fairseq run focus "$T5" "$corpus" --work "$out" --seed "$seed" $control --no-report \
            --search "$SEARCH" $T5_FLAGS >&2
    done

    for name in "${names[@]}"; do
        for seed in ${seeds[$name]}; do
            local model=$out/seed$seed/models/$name/model.pt results=$out/seed$seed/$name
            ctx-fairseq audit "$model" "${ctxpro[@]}" --set "$contrapro" --limit "$ITEMS" $SEARCH --no-probabilities \
                -o "$results.audit" >&2
            [[ -s $results.ranked.json ]] ||
                ctx-fairseq contrastive "$model" "$ranked" --precision int8 --json > "$results.ranked.json"
            audits+=(--audit "$name=$results.audit") rankings+=(--contrastive "$name=$results.ranked.json")
            training+=(--training "$name=$model")
        done
    done

    ctx-fairseq evaluate "${audits[@]}" "${rankings[@]}" "${training[@]}" --table all
    for text in tv/valid talks/test; do
        local systems=()
        for name in "${names[@]}"; do
            systems+=(--system "$name")
            for seed in $CONTROL_SEEDS; do
                local model=$out/seed$seed/models/$name/model.pt output=$out/seed$seed/$name.${text%/*}.de
                [[ -s $output ]] || ctx-fairseq translate "$model" "$data/$text.en" --keep-lines $SEARCH -o "$output"
                systems+=("$output")
            done
        done
        echo "== $text"
        ctx-fairseq evaluate --source "$data/$text.en" --reference "$data/$text.de" "${systems[@]}" --table all
    done
}

paper() {
    local corpus=$out/corpus name
    mkdir -p "$corpus"
    for lang in de en; do
        join_sets $lang subtitles talks chat > "$corpus/train.$lang"
        cat "$data/tv/valid.$lang" > "$corpus/valid.$lang"
        cat "$data/subtitles/test.$lang" > "$corpus/test.$lang"
    done
    for name in baseline 2+1-prefix 2+1-break; do
        ctx-fairseq run $name "$corpus" --work "$out" --clean --no-report $PAPER_FLAGS >&2
    done
    ctx-fairseq run 2+2 "$corpus" --work "$out" --clean $PAPER_FLAGS  # reports on all four
    for name in 2+1-prefix 2+1-break 2+2; do
        echo "== $name"
        ctx-fairseq analyze "$out/seed1/test/$name.jsonl.gz"
    done
}

outside() {
    local name
    for name in gender formality; do
        echo "== DeepL, $name"
        ctx-fairseq evaluate --set "$data/ctxpro/$name-test.jsonl" --pair en-de \
            "$data/ctxpro/$name-test".deepl-{sentence,context}.de
    done
    echo "== $T5"
    ctx-fairseq audit "$T5" -s en -t de --context 2+2 "${ctxpro[@]}" --limit "$OUTSIDE_ITEMS" $SEARCH -o "$out/t5"
    echo "== $LLM"
    ctx-fairseq audit "$LLM" -s en -t de --context 2+2 "${ctxpro[@]}" --limit "$LLM_ITEMS" -o "$out/llm"
}

for part in "${parts[@]}"; do
    out=$work/$part
    mkdir -p "$out"
    $part | tee "$out/tables.txt"
done
