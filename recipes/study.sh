#!/usr/bin/env bash
# The figures of docs/results.md, which also says what DATA holds. Run it again to resume.
# usage: study.sh DATA WORK [PART...]
#   t5       t5-small tuned by the recipe `focus`, against its control, English to German
#   paper    the paper's four LSTM systems, German to English, and two of them English to German
#   outside  an audit of DeepL's published outputs, untuned t5-small and a small chat model
# Without a PART, all three run. The tables are printed, and kept in WORK/PART/tables.txt.
set -euo pipefail

# The environment may replace any of these.
: "${T5:=google-t5/t5-small}" "${LLM:=HuggingFaceTB/SmolLM2-135M-Instruct}"
: "${SEEDS:=1 2}"  # of t5-small, and of the German-English baseline and 2+2; the other LSTMs have seed 1
: "${ITEMS:=2000}" "${OUTSIDE_ITEMS:=500}" "${LLM_ITEMS:=20}"  # of each set
: "${SEARCH:=--beam 1 --precision int8}"  # of T5
: "${T5_FLAGS:=}" "${PAPER_FLAGS:=--updates 4800}"  # more flags of `ctx-fairseq run`

usage() { sed -n '3,7s/^# //p' "${BASH_SOURCE[0]}" >&2; exit 2; }
(($# >= 2)) && [[ -d $1 ]] || usage
data=$1 work=$2 parts=("${@:3}")
((${#parts[@]})) || parts=(t5 paper outside)
for part in "${parts[@]}"; do [[ $part =~ ^(t5|paper|outside)$ ]] || usage; done
ctxpro=(--set "$data/ctxpro/gender-test.jsonl" --set "$data/ctxpro/formality-test.jsonl")
contrapro=$data/contrastive/contrapro-test.jsonl
sets=("${ctxpro[@]}" --set "$contrapro" --limit "$ITEMS" --contrastive "$work/ranked.jsonl")

# training_text LANG: the training text of the three corpora, each with a blank line after it to end its last document.
training_text() {
    for name in subtitles talks chat; do awk 1 "$data/$name/train.$1"; echo; done
}

# excerpts LANG CONDITION: the excerpts of ctxpro/train for which an awk condition holds. It sees both languages.
excerpts() {
    local -A field=([de]=1 [en]=2)
    paste "$data"/ctxpro/train.{de,en} | sed 's/^\t$//' | awk -v RS= -v ORS='\n\n' "$2" | cut -f "${field[$1]}"
}

# on_sets FOLDER SYSTEM SEED...: the tables of a system and its control on the test sets.
on_sets() {
    local name seed flags=()
    for name in baseline "$2"; do
        for seed in "${@:3}"; do
            local results=$1/seed$seed/test/$name
            flags+=(--audit "$name=$results.audit" --contrastive "$name=$results.contrastive.ranked-jsonl.json")
            flags+=(--training "$name=$1/seed$seed/models/$name/model.pt")
        done
    done
    ctx-fairseq evaluate "${flags[@]}" --table all
}

# translate MODEL SOURCE OUTPUT FLAG...: unless the output is there already.
translate() {
    [[ -s $3 ]] || ctx-fairseq translate "$1" "$2" --keep-lines -o "$3" "${@:4}"
}

t5() {
    local first=$out/seed${SEEDS%% *} name text
    for lang in en de; do
        { training_text $lang; awk 1 "$data/ctxpro/train.$lang"; } > "$corpus/train.$lang"
        # The recipe's own report is not needed, so it gets only a few lines to translate.
        head -n 10 "$data/tv/valid.$lang" | tee "$corpus/valid.$lang" > "$corpus/test.$lang"
    done
    ctx-fairseq run focus "$T5" "$corpus" --work "$out" --seeds "${SEEDS// /,}" "${sets[@]}" --search "$SEARCH" \
        --no-report $T5_FLAGS >&2
    on_sets "$out" 3+3 $SEEDS

    for text in tv/valid talks/test; do
        local systems=()
        for name in baseline 3+3; do
            translate "$first/models/$name/model.pt" "$data/$text.en" "$first/$name.${text%/*}.de" $SEARCH
            systems+=(--system "$name" "$first/$name.${text%/*}.de")
        done
        echo "== $text"
        ctx-fairseq evaluate --source "$data/$text.en" --reference "$data/$text.de" "${systems[@]}" --table all
    done
}

# lstm PAIR RECIPE FLAG...: a 2+2 window has twice the target text, so with half as many units it trains on as much.
lstm() {
    local units=64
    [[ $2 == 2+2 ]] && units=32
    ctx-fairseq run "$2" "$corpus" --pair "$1" --work "$out/$1" --clean --units $units "${@:3}" $PAPER_FLAGS
}

paper() {
    local name model systems=() sie=(--source "$out/sie.de" --reference "$out/sie.en" --table 8 --table 8-tests)
    for lang in de en; do
        # Every third excerpt is held out. Those of them that have "they" or "them" are the test of plural "sie".
        { training_text $lang; excerpts $lang 'NR % 3'; } > "$corpus/train.$lang"
        excerpts $lang 'NR % 3 == 0 && /\t([^\n]*[^a-z\n])?[Tt]he[ym][^a-z]/' > "$out/sie.$lang"
        cat "$data/tv/valid.$lang" > "$corpus/valid.$lang"
        cat "$data/subtitles/test.$lang" > "$corpus/test.$lang"
    done
    lstm de-en baseline --seeds "${SEEDS// /,}" --no-report >&2
    for name in 2+1-prefix 2+1-break; do lstm de-en $name --no-report >&2; done
    lstm de-en 2+2 --seeds "${SEEDS// /,}" --no-baseline  # reports on all four
    for name in 2+1-prefix 2+1-break 2+2; do
        echo "== $name"
        ctx-fairseq analyze "$out/de-en/seed1/test/$name.jsonl.gz" --words yeah,yes,oh,he,she,it,they,you
    done

    echo "== sie"
    for name in baseline 2+1-prefix 2+1-break 2+2; do
        systems+=(--system "$name")
        for model in "$out"/de-en/seed*/models/$name; do
            translate "$model/model.pt" "$out/sie.de" "$model.sie.en" --plain --beam 8
            systems+=("$model.sie.en")
        done
    done
    ctx-fairseq evaluate "${systems[@]}" "${sie[@]}"
    for model in "$out"/de-en/seed*/models/2+2; do
        echo "== sie, ${model#"$out/"} against itself"
        translate "$model/model.pt" "$out/sie.de" "$model.shuffled.en" --plain --beam 8 --shuffle-context
        ctx-fairseq evaluate --system true "$model.sie.en" --system shuffled "$model.shuffled.en" "${sie[@]}"
    done

    echo "== English to German"
    for name in baseline 2+2; do lstm en-de $name "${sets[@]}" --no-report >&2; done
    on_sets "$out/en-de" 2+2 1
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

mkdir -p "$work"
awk 'NR % 3 == 1' "$contrapro" > "$work/ranked.jsonl"  # ContraPro is ranked on every third item
for part in "${parts[@]}"; do
    out=$work/$part corpus=$work/$part/corpus
    mkdir -p "$corpus"
    $part | tee "$out/tables.txt"
done
