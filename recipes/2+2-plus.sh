#!/usr/bin/env bash
# Beyond the paper: 2+2 with CoWord dropout and segment embeddings. See --help.
name=2+2-plus vocabulary=joint window=(--context 2+2 --coword-dropout 0.1 --segment-embeddings)
source "$(dirname "$0")/common.sh"
