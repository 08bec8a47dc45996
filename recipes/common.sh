# One experiment, from raw text to scores, a dump and a report. Run it again to resume.
#
# usage: RECIPE [FLAGS] CORPUS [-- FAIRSEQ-TRAIN FLAGS]      CORPUS is a folder with {train,valid,test}.{de,en}
#   --profile P   cpu (default), paper, or a file like those in recipes/profiles
#   --seed N      (default: 1)
#   --updates N   in place of the profile's number, for a shorter or a longer run
#   --units N     in each update, in place of the profile's number
#   --bpe 'FLAGS' of ctx-fairseq prepare, in place of the profile's, such as '--joint-bpe --bpe-merges 8000'
#   --search 'FLAGS'  of fairseq-generate, after the profile's, such as '--target-context own'
#   --from NAME   fine-tune this system, which has the same folder, seed and subwords
#   --devices N   GPUs, or CPU processes, that share each update (default: 1)
#   --pair A-B    the languages (default: de-en)
#   --encoding E  of the corpus (default: utf-8)
#   --split S     to translate and score: test (default) or valid
#   --name NAME   of the system, to keep a variant apart (default: the recipe's)
#   --work DIR    where everything goes (default: runs/CORPUS-PROFILE)
#   --no-report   leave the scores and the report to a later recipe
#   --no-train    only prepare the data, so that several recipes can then start at once

# A recipe sets name, window (the task's flags) and vocabulary (separate or joint), and then sources this file.
set -euo pipefail
shopt -s nullglob

recipes=$(dirname "${BASH_SOURCE[0]}")
usage() { sed -n '1,/^$/s/^# \{0,1\}//p' "$recipes/common.sh"; }
fail() { echo "$(basename "$0"): error: $1" >&2; exit 1; }
step() { echo "[$name] $1" >&2; }

# Run a fairseq program with its output in a log, and show the log's end if it fails.
logged() {
    local log=$1
    shift
    "$@" >> "$log" 2>&1 || { tail -n 3 "$log" | cut -c 1-1000 >&2; fail "$1 failed; see $log"; }
}

profile=cpu seed=1 updates='' units='' bpe='' from='' devices=1 pair=de-en encoding=utf-8 split=test work='' corpus=''
report=true train=true extra=() decoding=()
while (($#)); do
    case $1 in
        -h | --help) usage; exit ;;
        --profile | --seed | --updates | --units | --bpe | --search | --from | --devices | --pair | --encoding | \
            --split | --name | --work)
            (($# > 1)) || fail "$1 needs a value"
            if [[ $1 == --search ]]; then read -ra decoding <<< "$2"; else printf -v "${1#--}" %s "$2"; fi
            shift ;;
        --no-report) report=false ;;
        --no-train) train=false ;;
        --) extra=("${@:2}"); break ;;
        -*) fail "unknown flag $1; see --help" ;;
        *) [[ -z $corpus ]] || fail "give one corpus, not $corpus and $1"; corpus=${1%/} ;;
    esac
    shift
done
[[ -n $corpus ]] || { usage >&2; exit 2; }
[[ -d $corpus ]] || fail "$corpus: no such folder"
[[ $seed.$devices.${updates:-1}.${units:-1} =~ ^(0|[1-9][0-9]*)(\.[1-9][0-9]*){3}$ ]] ||
    fail "--seed, --devices, --updates and --units take whole numbers"
[[ $pair =~ ^[^-]+-[^-]+$ ]] || fail "--pair $pair: expected two languages, such as de-en"
[[ $split == test || $split == valid ]] || fail "--split $split: choose test or valid"
[[ -f $recipes/profiles/$profile.sh ]] && profile=$recipes/profiles/$profile.sh
[[ -f $profile ]] || fail "--profile $profile: choose cpu or paper, or name a file"
command -v ctx-fairseq > /dev/null || fail "ctx-fairseq is not on the PATH; activate the environment that has it"
source "$profile"

units=${units:-$units_per_update}
((units % devices == 0)) || fail "--devices $devices does not divide the $units units of an update"
work=${work:-runs/$(basename "$corpus")-$(basename "$profile" .sh)}
[[ $work$name != *:* ]] || fail "fairseq splits paths at ':'; choose --work and --name without one"
[[ $name =~ \.[[:alpha:]][[:alnum:]]*$ ]] && fail "--name $name: reports would take its end for an extension"
[[ $vocabulary == joint ]] && bpe=${bpe:-${joint_bpe[*]}} || bpe=${bpe:-${separate_bpe[*]}}
read -ra subwords <<< "$bpe"
data=$work/data$(tr -cs '[:alnum:]\n' - <<< "$bpe") run=$work/seed$seed/models/$name results=$work/seed$seed/$split
task=(--user-dir ctx_fairseq --task context_translation)
raw() { [[ -f $corpus/$split.$1 ]] && echo "$corpus/$split.$1" || echo "$corpus/$split.$1.gz"; }
texts=(--source "$(raw "${pair%-*}")" --reference "$(raw "${pair#*-}")" --encoding "$encoding")

step "preparing $data"
ctx-fairseq prepare -s "${pair%-*}" -t "${pair#*-}" "${subwords[@]}" --out "$data" --encoding "$encoding" \
    --train "$corpus/train" --valid "$corpus/valid" --test "$corpus/test" >&2
$train || exit 0

if [[ -n $from ]]; then
    [[ -f $work/seed$seed/models/$from/model.pt ]] || fail "--from $from: $work/seed$seed/models has no such system"
    training+=(--finetune-from-model "$work/seed$seed/models/$from/model.pt")
fi

# A batch is counted in units, not tokens, so that every system sees the same units in the same number of updates.
step "training for $updates updates; follow it in $run/train.log"
mkdir -p "$run" "$results"
launch=(fairseq-train --distributed-world-size 1)
if ((devices > 1)); then
    python -c 'import sys, torch; sys.exit(not torch.cuda.is_available())' && backend=nccl || backend=gloo
    launch=(torchrun --standalone --nproc-per-node "$devices" --no-python fairseq-train
        --distributed-world-size "$devices" --distributed-backend "$backend" --ddp-backend legacy_ddp)
fi
logged "$run/train.log" "${launch[@]}" "$data" "${task[@]}" "${window[@]}" --criterion context_cross_entropy \
    --optimizer adam --clip-norm 5 "${training[@]}" --seed "$seed" --max-update "$updates" \
    --batch-size $((units / devices)) --required-batch-size-multiple 1 \
    --save-dir "$run" --save-interval-updates $(((updates + savepoints - 1) / savepoints)) --keep-interval-updates 4 \
    --no-epoch-checkpoints --skip-invalid-size-inputs-valid-test --log-format simple ${extra[@]+"${extra[@]}"}

# The last four savepoints. checkpoint_last.pt is the newest, and may have a numbered copy.
last=()
while read -r file; do
    cmp -s "$run/$file" "$run/checkpoint_last.pt" || last+=("$run/$file")
done < <(ls "$run" | grep '^checkpoint_[0-9]*_[0-9]*\.pt$' | sort -t _ -k 3 -n)
last+=("$run/checkpoint_last.pt")
((${#last[@]} <= 4)) || last=("${last[@]: -4}")
[[ $run/model.pt -nt $run/checkpoint_last.pt ]] || ctx-fairseq average "${last[@]}" -o "$run/model.pt"
[[ $combine == ensemble ]] && model=$(IFS=:; echo "${last[*]}") || model=$run/model.pt

dump=$results/$name.jsonl.gz flags=$run/$split.flags
search+=(${decoding[@]+"${decoding[@]}"})
[[ -f $flags && $(< "$flags") == "$combine ${search[*]}" ]] || echo "$combine ${search[*]}" > "$flags"
if ! [[ $dump -nt $run/model.pt && $dump -nt $flags ]]; then
    step "translating $split"
    : > "$run/$split.log"
    logged "$run/$split.log" fairseq-generate "$data" "${task[@]}" --path "$model" --gen-subset "$split" \
        --max-tokens 3000 "${search[@]}" --output-text "$results/$name.txt" --dump-attention "$dump"
fi
if [[ ${window[1]} != 1+1 ]] && ! [[ $results/$name.cxmi.json -nt $dump ]]; then
    step "measuring its use of context"
    ctx-fairseq cxmi "$model" "${texts[@]}" --dump "$dump" -o "$results/$name.cxmi.json" > "$run/$split.cxmi.txt"
fi

$report || exit 0

# Every system that this folder holds so far, with the baseline first.
systems=() gains=()
for file in "$results"/*.jsonl.gz; do
    system=$(basename "$file" .jsonl.gz)
    [[ $system == baseline ]] && systems=("$file" ${systems[@]+"${systems[@]}"}) || systems+=("$file")
    [[ ! $results/$system.cxmi.json -nt $file ]] || gains+=(--cxmi "$system=$results/$system.cxmi.json")
done
ctx-fairseq evaluate "${texts[@]}" "${systems[@]}"
ctx-fairseq report "${texts[@]}" "${systems[@]}" ${gains[@]+"${gains[@]}"} -o "$results/report.html"
step "done: $results/$name.txt, $dump, $results/report.html"
