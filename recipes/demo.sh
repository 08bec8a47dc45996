#!/usr/bin/env bash
# The paper's four systems on synthetic dialogues, in which "sie" can be resolved only from the line before.
# usage: demo.sh [FOLDER]      (default: runs/demo)
set -euo pipefail

recipes=$(dirname "$0") work=${1:-runs/demo}
flags=("$work/corpus" --profile demo --work "$work")
export OMP_NUM_THREADS=1  # the models are tiny, so two of them side by side beat two threads on one

python -m ctx_fairseq.demo corpus "$work/corpus"
{   # through a pipe, so that two progress bars do not share a line
    "$recipes/baseline.sh" "${flags[@]}" --no-report && "$recipes/2+1-prefix.sh" "${flags[@]}" --no-report
} 2>&1 | cat >&2 & beside=$!
"$recipes/2+1-break.sh" "${flags[@]}" --no-report 2>&1 | cat >&2
"$recipes/2+2.sh" "${flags[@]}" --no-report 2>&1 | cat >&2
wait "$beside"
"$recipes/2+2.sh" "${flags[@]}" > "$work/evaluation.txt"

results=$work/seed1/test program=$(command -v ctx-fairseq)  # in full: the caller's PATH may not have it
try=$(printf '%q translate %q' "$program" "$work/seed1/models/2+2/model.pt")
python -m ctx_fairseq.demo table "$work/corpus" "$results"/{baseline,2+1-prefix,2+1-break,2+2}.txt
cat << END

This data is synthetic: it shows that the systems can use context, not how well they translate.
Report:  $results/report.html
Try:     printf 'Wo ist die Katze?\\nSiehst du sie?\\n' | $try
On real subtitles (docs/recipes.md):
         source $(printf %q "${program%/*}/activate")
         $recipes/opensubtitles.sh corpus && $recipes/2+2.sh corpus --seeds 1,2
END
