"""``ctx-fairseq export``: an imported model, fine-tuned or not, as a folder that transformers loads."""

import argparse

from .. import register


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", metavar="CKPT", help="a checkpoint of --arch ctx_pretrained")
    parser.add_argument("-o", "--output", required=True, metavar="FOLDER", help="the new folder to write")


def run(args: argparse.Namespace) -> None:
    register()
    from ..pretrained.exporting import export_pretrained

    for marker, token in export_pretrained(args.checkpoint, args.output).items():
        print(f"{marker} is the token {token}")
