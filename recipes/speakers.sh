#!/usr/bin/env bash
# 2+2 with a tag on each source unit for the same or another speaker, from CORPUS/SPLIT.speakers. See --help.
name=2+2-speakers vocabulary=joint window=(--context 2+2 --speaker-tags)
source "$(dirname "$0")/common.sh"
