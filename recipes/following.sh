#!/usr/bin/env bash
# Look-ahead: the source also holds the unit after the current one. See --help.
name=2+2-following vocabulary=joint window=(--context 2+2 --following 1)
source "$(dirname "$0")/common.sh"
