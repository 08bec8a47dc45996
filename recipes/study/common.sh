# What the scripts of the study share. Each takes CORPUS [FOLDER], and resumes when run again.
set -euo pipefail

recipes=$(dirname "${BASH_SOURCE[0]}")/..
[[ -d ${1:-} ]] || { echo "usage: $0 CORPUS [FOLDER]      (default: runs/study)" >&2; exit 2; }
corpus=$1 study=${2:-runs/study} running=0
export OMP_NUM_THREADS=1  # two small models side by side beat two threads on one

# Start a command in the background, once fewer than two are running.
beside() {
    ((running < 2)) && running=$((running + 1)) || wait -n
    "$@" &
}

finish() { for (( ; running > 0; running--)); do wait -n; done; }

# system RECIPE NAME FLAGS...: train one system in $work, and translate $split with it.
system() { "$recipes/$1.sh" "$corpus" --work "$work" --split "$split" --name "$2" --no-report "${@:3}"; }

# scores FIRST OTHERS...: the systems of seed 1, or of $seed, each against the first.
scores() {
    local files=("${@/#/$work/seed${seed:-1}/$split/}")
    ctx-fairseq evaluate --reference "$corpus/$split.en" "${files[@]/%/.txt}"
}
