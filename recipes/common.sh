# One experiment, from raw text to scores, controls and a report. Run it again to resume.
#
# usage: RECIPE [FLAGS] CORPUS [-- FAIRSEQ-TRAIN FLAGS]      CORPUS is a folder with {train,valid,test}.{de,en}
#        pretrained.sh|focus.sh MODEL [FLAGS] CORPUS [...]   MODEL is a Hugging Face name or folder
#   --profile P   cpu (default), paper, or a file like those in recipes/profiles
#   --context N+M in place of the recipe's window
#   --seed N      (default: 1)
#   --seeds 1,2   one run for each seed, and one report on them all; implies --baseline
#   --baseline, --no-baseline  also train the 1+1 system to compare with, unless the folder has it
#   --updates N   in place of the profile's number, for a shorter or a longer run
#   --units N     in each update, in place of the profile's number
#   --bpe 'FLAGS' of ctx-fairseq prepare, in place of the profile's, such as '--sentencepiece 4000'
#   --clean       drop training pairs that are plainly not translations
#   --focus SHARE draw this share of the windows from the units whose pronouns need context; implies --baseline
#   --focus-by CKPT  find those units by this context model's P-CXMI, not by pronoun rules
#   --marking 'FLAGS'  of ctx-fairseq focus, with --focus-by, such as '--sample 24000 --top 10'
#   --search 'FLAGS'  of fairseq-generate, after the profile's, such as '--target-context own'
#   --from NAME   fine-tune this system, which has the same folder, seed and subwords
#   --devices N   GPUs, or CPU processes, that share each update (default: 1)
#   --pair A-B    the languages (default: de-en; with a MODEL, en-de)
#   --encoding E  of the corpus (default: utf-8)
#   --split S     to translate and score: test (default) or valid
#   --pronoun-rules JSON  in place of the pair's own rules, for the report and for --focus; may be repeated
#   --contrastive SET     also score this contrastive set; may be repeated
#   --name NAME   of the system, to keep a variant apart (default: the recipe's)
#   --work DIR    where everything goes (default: runs/CORPUS-PROFILE)
#   --overwrite   delete a run of this name that was made from other text or with other flags
#   --tensorboard write each run's curves into its folder, for `tensorboard --logdir runs`
#   --no-report   leave the scores and the report to a later recipe
#   --no-train    only prepare the data

# A recipe sets name, window (the task's flags) and vocabulary (separate or joint), and then sources this file.
set -euo pipefail
shopt -s nullglob

recipes=$(dirname "${BASH_SOURCE[0]}")
source "$recipes/flags.sh"
source "$recipes/steps.sh"

[[ -z $pretrained ]] || import_model
prepare_data
[[ -z $focus ]] || mark_units
$train || exit 0

# A subshell holds a run's lock, and keeps its variables to itself.
for seed in $seeds; do
    if $baseline; then (become_baseline; run_system); fi
    (run_system)
done
if $report; then write_report; fi
