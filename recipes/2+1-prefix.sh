#!/usr/bin/env bash
# Extended source, with the unit before marked by cc_ on each of its tokens (Figure 1). See --help.
name=2+1-prefix vocabulary=separate window=(--context 2+1 --context-marker prefix)
source "$(dirname "$0")/common.sh"
