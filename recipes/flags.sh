# Reads and checks the flags that common.sh lists, and names the files of the experiment.

usage() { sed -n '1,/^$/s/^# \{0,1\}//p' "$recipes/common.sh"; }
fail() { echo "$(basename "$0"): error: $1" >&2; exit 1; }
books() { python -m ctx_fairseq.runs "$@"; }

profile=cpu pair=de-en pretrained='' baseline='' brought='' recipe=$name
if [[ $vocabulary == pretrained ]]; then profile=pretrained pair=en-de baseline=true; fi
seed=1 seeds='' context='' updates='' units='' bpe='' from='' devices=1 encoding=utf-8 split=test work='' corpus=''
clean='' focus='' focus_by='' report=true train=true overwrite='' tensorboard='' extra=() decoding=() rules=() sets=()
selecting=()
while (($#)); do
    case $1 in
        -h | --help) usage; exit ;;
        --profile | --context | --seed | --seeds | --updates | --units | --bpe | --search | --from | --devices | \
            --pair | --encoding | --split | --pronoun-rules | --contrastive | --name | --work | --focus | --focus-by | \
            --marking)
            (($# > 1)) || fail "$1 needs a value"
            case $1 in
                --marking) read -ra selecting <<< "$2" ;;
                --search) read -ra decoding <<< "$2" ;;
                --pronoun-rules) [[ -f $2 ]] || fail "$1 $2: no such file"; rules+=("$1=$2") ;;
                --contrastive) [[ -f $2 ]] || fail "$1 $2: no such file"; sets+=("$2") ;;
                --focus-by) [[ -f $2 ]] || fail "$1 $2: no such file"; focus_by=$2 ;;
                --name) name=$2 recipe='' ;;
                *) printf -v "${1#--}" %s "$2" ;;
            esac
            shift ;;
        --baseline) baseline=true ;;
        --no-baseline) baseline=false ;;
        --clean) clean=$1 ;;
        --overwrite) overwrite=$1 ;;
        --tensorboard) tensorboard=true ;;
        --no-report) report=false ;;
        --no-train) train=false ;;
        --) extra=("${@:2}"); break ;;
        -*) fail "unknown flag $1; see --help" ;;
        *)  if [[ $vocabulary == pretrained && -z $pretrained ]]; then pretrained=${1%/}
            elif [[ -z $corpus ]]; then corpus=${1%/}
            else fail "give one corpus, not $corpus and $1"; fi ;;
    esac
    shift
done

[[ -n $corpus ]] || { usage >&2; exit 2; }
[[ -d $corpus ]] || fail "$corpus: no such folder"
[[ $seed.$devices.${updates:-1}.${units:-1} =~ ^(0|[1-9][0-9]*)(\.[1-9][0-9]*){3}$ ]] ||
    fail "--seed, --devices, --updates and --units take whole numbers"
[[ ${focus:-1} =~ ^(0?\.[0-9]*[1-9][0-9]*|1(\.0*)?)$ ]] || fail "--focus $focus: expected a share above 0, up to 1"
[[ -z $focus ]] || focus=$(LC_ALL=C awk "BEGIN { print $focus }")  # .80 and 0.8 name one folder
[[ -z $focus_by || -n $focus ]] || fail "--focus-by goes with --focus"
[[ ${#selecting[@]} == 0 || -n $focus_by ]] || fail "--marking goes with --focus-by"
if [[ -n $seeds || (-n $focus && -z $from) ]]; then baseline=${baseline:-true}; fi
read -ra numbers <<< "$(tr , ' ' <<< "${seeds:-$seed}")"
seeds=${numbers[*]:-}
[[ "$seeds " =~ ^((0|[1-9][0-9]*)\ )+$ && -z $(printf '%s\n' $seeds | sort | uniq -d) ]] ||
    fail "--seeds takes different whole numbers, such as 1,2"
[[ ${context:-1+1} =~ ^[1-9][0-9]*\+[1-9][0-9]*$ ]] || fail "--context $context: expected N+M, such as 3+3"
[[ $pair =~ ^[^-]+-[^-]+$ ]] || fail "--pair $pair: expected two languages, such as de-en"
[[ $split == test || $split == valid ]] || fail "--split $split: choose test or valid"
[[ -z $pretrained || -z $bpe ]] || fail "--bpe: a pretrained model brings its own subwords"
[[ -f $recipes/profiles/$profile.sh ]] && profile=$recipes/profiles/$profile.sh
[[ -f $profile ]] || fail "--profile $profile: choose cpu or paper, or name a file"
command -v ctx-fairseq > /dev/null || fail "ctx-fairseq is not on the PATH; activate the environment that has it"
source "$profile"

if [[ -n $context && $context != "${window[1]}" ]]; then  # 2+2-plus becomes 3+3-plus, and baseline becomes 3+3
    case $recipe in
        '') ;;
        baseline) name=$context ;;
        "${window[1]}"*) name=$context${recipe#"${window[1]}"} ;;
        *) name=$recipe-$context ;;
    esac
    window[1]=$context
fi
[[ $name != baseline && $baseline == true ]] || baseline=false
units=${units:-$units_per_update}
((units % devices == 0)) || fail "--devices $devices does not divide the $units units of an update"
[[ $name =~ ^[^./-][^/]*$ ]] || fail "--name $name: it names a folder, so it cannot hold / or start with . or -"
[[ $name =~ \.[[:alpha:]][[:alnum:]]*$ ]] && fail "--name $name: reports would take its end for an extension"

# files_of SPLIT...: set files to the corpus's text, document labels and speakers for these splits.
files_of() {
    local part file
    files=()
    shopt -s nocasematch
    for part; do
        for file in "$corpus/$part".*; do
            [[ ! $file =~ /$part\.(${pair/-/|}|docids|ids|speakers)(\.gz)?$ ]] || files+=("$file")
        done
        ((${#files[@]})) || fail "$corpus/$part.${pair%-*}: no such file, plain or .gz; --pair names the languages"
    done
    shopt -u nocasematch
}
files_of train valid; training_text=("${files[@]}")
files_of "$split"; split_text=("${files[@]}")
files_of train valid test; all_text=("${files[@]}")
raw() { [[ -f $corpus/$split.$1 ]] && echo "$corpus/$split.$1" || echo "$corpus/$split.$1.gz"; }
source_text=$(raw "${pair%-*}") reference_text=$(raw "${pair#*-}")
texts=(--source "$source_text" --reference "$reference_text" --encoding "$encoding")

# How units are marked for --focus. Marks from the user's files get a folder named after their contents and flags.
marking=(${rules[@]+"${rules[@]}"}) marked_by=''
[[ -z $focus_by ]] || marking=("--cxmi=$focus_by")
[[ -z $focus || ${#marking[@]} == 0 ]] ||
    marked_by=-by-$({ cat -- "${marking[@]#*=}"; printf %s "${selecting[*]:-}"; } | cksum | cut -d ' ' -f 1)
marking+=(${selecting[@]+"${selecting[@]}"})

# Systems that train on other lines get another folder, so that each stands beside a baseline with the same lines.
usual=runs/$(basename "$(cd "$corpus" && pwd)")-$(basename "$profile" .sh)${pretrained:+-$(basename "$pretrained")}
usual+=${clean:+-clean}${focus:+-focus$focus}$marked_by
[[ ${work:-$usual}$name != *:* ]] || fail "fairseq splits paths at ':'; choose --work and --name without one"
work=$(books folder "${work:-$usual}" ${work:+--named} --pair "$pair" --reads "${training_text[@]}")
for number in ${from:+$seeds}; do
    [[ -f $work/seed$number/models/$from/model.pt || ($from == baseline && $baseline == true) ]] ||
        fail "--from $from: $work/seed$number/models has no such system; --work names another folder"
done
