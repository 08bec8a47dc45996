#!/usr/bin/env bash
# focus.sh MODEL CORPUS: as pretrained.sh, but mostly on the lines whose pronouns need context. See --help.
set -- --clean --focus 0.8 "$@"
source "$(dirname "$0")/pretrained.sh"
