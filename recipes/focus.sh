#!/usr/bin/env bash
# focus.sh MODEL CORPUS: as pretrained.sh, but on the lines whose pronouns need context. See --help.
set -- --clean --focus 1 --updates 200 --units 32 "$@"
source "$(dirname "$0")/pretrained.sh"
