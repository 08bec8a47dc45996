"""A whole ``ctx-fairseq audit``, beside the time of its translating alone."""

import argparse
import tempfile
from pathlib import Path

from .processes import measure
from .systems import add_corpus_arguments, describe_machine, positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_arguments(parser)
    add = parser.add_argument
    add("--model", default="google-t5/t5-small", help="a Hugging Face model for en-de (default: %(default)s)")
    add("--lines", type=positive, default=200, help="of the corpus's test split (default: %(default)s)")


def run(args: argparse.Namespace) -> None:
    """An audit that has all its answers does everything but translate: it starts, loads, evaluates and reports."""
    describe_machine(args)
    with tempfile.TemporaryDirectory() as folder:
        texts = [f"--source={args.corpus / 'test.en'}", f"--reference={args.corpus / 'test.de'}"]
        flags = f"-s en -t de --context 2+2 --precision int8 --no-probabilities --limit {args.lines}".split()
        command = ["ctx-fairseq", "audit", args.model, *texts, *flags, "-o", folder]
        measure([*command, "--dry-run"], Path.cwd(), args.threads)  # imports the model
        whole, rest = (measure(command, Path.cwd(), args.threads).seconds for _ in range(2))
    print(f"An audit of {args.lines} lines takes {whole:.1f} s, and {rest:.1f} s if it has its answers already.")
    print(f"That is {whole / (whole - rest):.2f}x the time of its translating alone")
