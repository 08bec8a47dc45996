"""``import``, ``export`` and ``average``: converting models from and to other formats, and averaging checkpoints."""

import argparse

import ctx_fairseq
from ctx_fairseq.data.windows import UNMARKED

from .flags import keywords


def add_import_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a Hugging Face model's name or folder, or a fairseq checkpoint")
    add("-s", "--source-lang", metavar="LANG", help="such as en; a fairseq checkpoint knows its own")
    add("-t", "--target-lang", metavar="LANG", help="such as de")
    add("-o", "--output", required=True, metavar="CKPT", help="the checkpoint to write")

    add = parser.add_argument_group("a Hugging Face model").add_argument
    add("--context", metavar="N+M", help="the window that it translates with (default: 1+1)")
    add("--context-marker", choices=("break", UNMARKED), help="between units (default: none, which needs no training)")
    add("--break-token", metavar="TEXT", help="the token between units, if the model has one already, such as '<brk>'")
    add("--prompt", metavar="TEXT", help="before each source, in place of the family's own prompt or language tag")
    add("--revision", metavar="REV", help="a branch, tag or commit on the hub")
    add("--attention-layer", metavar="N", type=int, help="the decoder layer whose attention is shown, from 1")

    add = parser.add_argument_group("a checkpoint of fairseq's translation task").add_argument
    add("--data", metavar="DATA_BIN", help="the folder with its dict.LANG.txt files")
    add("--sentencepiece-model", metavar="FILE", help="that its text was split with")
    add("--bpe-codes", metavar="FILE", help="that its text was split with, by subword-nmt or fastBPE")
    add("--moses", action="store_true", help="its text was tokenized by Moses before --bpe-codes")


def run_import(args: argparse.Namespace) -> None:
    if languages := ctx_fairseq.import_model(**keywords(args)):
        print(languages)
    print(f"Wrote {args.output}")


def add_export_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", metavar="CKPT", help="a checkpoint of --arch ctx_pretrained")
    parser.add_argument("-o", "--output", required=True, metavar="FOLDER", help="the folder to write")


def run_export(args: argparse.Namespace) -> None:
    for marker, token in ctx_fairseq.export_model(args.checkpoint, args.output, overwrite=args.overwrite).items():
        print(f"{marker} is the token {token}")


def add_average_arguments(parser: argparse.ArgumentParser) -> None:
    text = "checkpoints of one window and vocabulary; a folder stands for its last four savepoints"
    parser.add_argument("checkpoints", nargs="+", metavar="CKPT", help=text)
    parser.add_argument("-o", "--output", required=True, metavar="CKPT", help="the checkpoint to write")


def run_average(args: argparse.Namespace) -> None:
    ctx_fairseq.average(args.checkpoints, args.output, overwrite=args.overwrite)
