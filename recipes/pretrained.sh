#!/usr/bin/env bash
# pretrained.sh MODEL CORPUS: a Hugging Face model tuned as 2+2, and as 1+1 for the same compute. See --help.
name=2+2 vocabulary=pretrained window=(--context 2+2)
source "$(dirname "$0")/common.sh"
