# The cpu profile without weight decay, which the figures on the smaller corpus in docs/results.md are from.
source "$recipes/profiles/cpu.sh"
training+=(--weight-decay 0)
