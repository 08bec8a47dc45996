"""A three-line file through ``ctx-fairseq translate``, as a whole process, beside one that only imports torch."""

import argparse
import os
import sys
import tempfile
from functools import partial
from itertools import islice
from pathlib import Path

from ctx_preprocessing.files import read_lines

from .processes import Command, measure
from .rounds import print_table, ratios, spread, take_turns
from .systems import add_corpus_arguments, describe_machine, positive

BASELINE = "import torch"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_arguments(parser)
    add = parser.add_argument
    add("--checkpoint", type=Path, help="also time this checkpoint, which translates from the source language")
    add("--model", default="google-t5/t5-small", help="a Hugging Face model for en-de (default: %(default)s)")
    add("--repeats", type=positive, default=5, help="rounds in which the processes take turns (default: %(default)s)")


def run(args: argparse.Namespace) -> None:
    describe_machine(args)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # so that a clone has its bytecode, as torch has
    with tempfile.TemporaryDirectory() as scratch:

        def translate(model: str | Path, language: str, *flags: str) -> Command:
            lines, file = filter(None, read_lines(args.corpus / f"test.{language}")), Path(scratch, f"three.{language}")
            file.write_text("".join(f"{line}\n" for line in islice(lines, 3)), encoding="utf-8")
            return ["ctx-fairseq", "translate", model, file, *flags]

        commands: dict[str, Command] = {BASELINE: [sys.executable, "-c", BASELINE]}
        if args.checkpoint:
            commands[args.checkpoint.name] = translate(args.checkpoint, args.source_lang)
        commands[args.model] = translate(args.model, "en", "-s", "en", "-t", "de")
        jobs = {name: partial(_seconds, command, args.threads) for name, command in commands.items()}
        take_turns(jobs, 1)  # imports the model, and brings the files into memory
        seconds = take_turns(jobs, args.repeats)
    print(f"Three lines through translate, whole process (target: at most 2x the time of `{BASELINE}`)")
    print_table(
        [
            [name, spread(values, "{:.2f} s"), spread(ratios(values, seconds[BASELINE]), "{:.2f}x")]
            for name, values in seconds.items()
        ]
    )


def _seconds(command: Command, threads: int) -> float:
    return measure(command, Path.cwd(), threads).seconds
