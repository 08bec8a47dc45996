#!/usr/bin/env bash
# The baseline: each unit by itself. See --help.
name=baseline vocabulary=separate window=(--context 1+1)
source "$(dirname "$0")/common.sh"
