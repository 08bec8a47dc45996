#!/usr/bin/env bash
# Extended translation units: the unit before on both sides (Figure 2). See --help.
name=2+2 vocabulary=joint window=(--context 2+2)
source "$(dirname "$0")/common.sh"
