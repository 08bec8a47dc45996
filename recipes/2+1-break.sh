#!/usr/bin/env bash
# Extended source, with a break after the unit before. See --help.
name=2+1-break vocabulary=separate window=(--context 2+1 --context-marker break)
source "$(dirname "$0")/common.sh"
