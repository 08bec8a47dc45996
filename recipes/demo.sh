#!/usr/bin/env bash
# The paper's four systems on synthetic dialogues, in which "sie" can be resolved only from the line before.
# usage: demo.sh [FOLDER]      (default: runs/demo)
set -euo pipefail

recipes=$(dirname "$0") work=${1:-runs/demo}
flags=("$work/corpus" --profile demo --work "$work")
export OMP_NUM_THREADS=1  # the models are tiny, so two of them side by side beat two threads on one

python -m ctx_fairseq.demo corpus "$work/corpus"
"$recipes/baseline.sh" "${flags[@]}" --no-report
"$recipes/2+1-prefix.sh" "${flags[@]}" --no-report & beside=$!
"$recipes/2+1-break.sh" "${flags[@]}" --no-report
wait "$beside"
"$recipes/2+2.sh" "${flags[@]}" > "$work/evaluation.txt"

results=$work/seed1/test
python -m ctx_fairseq.demo table "$work/corpus" "$results"/{baseline,2+1-prefix,2+1-break,2+2}.txt
cat << END

This data is synthetic: it shows that the systems can use context, not how well they translate.
Report:  $results/report.html
Try:     printf 'Wo ist die Katze?\\nSiehst du sie?\\n' | ctx-fairseq translate $work/seed1/models/2+2/model.pt
On real subtitles:  $recipes/opensubtitles.sh corpus, then $recipes/2+2.sh corpus; see docs/training.md
END
