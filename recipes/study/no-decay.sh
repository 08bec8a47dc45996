# The cpu profile without weight decay, which the LSTM figures of docs/results.md are from.
source "$recipes/profiles/cpu.sh"
training+=(--weight-decay 0)
