#!/usr/bin/env bash
# Join the study's sets into its two corpora, which differ only in their test set.
# usage: corpus.sh DATA [FOLDER]      (default: runs/study)
#   DATA holds {subtitles,talks,chat}/train, tv/valid and {subtitles,talks}/test, each in .de and .en
#   FOLDER/films is tested on the paper's test set, and FOLDER/talks on TED talks
set -euo pipefail

[[ -d ${1:-} ]] || { sed -n '2,5s/^# //p' "$0" >&2; exit 2; }
data=$1 study=${2:-runs/study}
mkdir -p "$study"/{films,talks}

for lang in de en; do
    for part in subtitles talks chat; do
        [[ $part == subtitles ]] || echo  # a blank line ends a document
        awk 1 "$data/$part/train.$lang"
    done | tee "$study/talks/train.$lang" > "$study/films/train.$lang"
    tee "$study/talks/valid.$lang" < "$data/tv/valid.$lang" > "$study/films/valid.$lang"
    cat "$data/subtitles/test.$lang" > "$study/films/test.$lang"
    cat "$data/talks/test.$lang" > "$study/talks/test.$lang"
done
