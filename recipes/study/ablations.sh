#!/usr/bin/env bash
# What variational dropout and character backoff are worth on valid. The word models get half the baseline's updates.
source "$(dirname "$0")/common.sh"
work=$study/paper split=valid
words=(--bpe '--source-words --vocab-size 10000 --bpe-merges 4000' --updates $((updates / 2)))

system baseline no-variational -- --disable-validation --no-variational-dropout
system baseline words "${words[@]}" -- --disable-validation
system baseline words-no-backoff "${words[@]}" -- --disable-validation --no-char-backoff
system baseline baseline
finish

scores baseline no-variational
losses "$work"/data-joint-* baseline no-variational
scores words words-no-backoff
losses "$work"/data-source-words-* words words-no-backoff
