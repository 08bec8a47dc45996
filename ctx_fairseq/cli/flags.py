"""The flags that commands share, for files and for models. Importing this loads no torch, so ``--help`` is quick."""

import argparse
import os
import sys
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import IO, TYPE_CHECKING, Any

import ctx_fairseq
from ctx_fairseq.compat.flags import PRECISIONS
from ctx_fairseq.search.settings import COVERAGE_SCOPES, HELP, TARGET_CONTEXTS, SearchSettings
from ctx_preprocessing.files import StrPath, claim_outputs, write_text


def add_encoding_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", default="utf-8", help="of the input text, such as windows-1252 (default: utf-8)")


def keywords(args: argparse.Namespace) -> dict[str, Any]:
    """The flags that were given, as keywords for the function behind the command."""
    return {
        name: value for name, value in vars(args).items() if value is not None and name not in ("command", "user_dir")
    }


@contextmanager
def output_stream(path: str | None) -> Iterator[IO[str]]:
    """The file, which appears only once it is whole, or standard output."""
    if path is None or path == "-":
        yield sys.stdout
    else:
        with write_text(path) as stream:
            yield stream


def refuse_overwriting(
    args: argparse.Namespace, inputs: Iterable[StrPath | None], outputs: Iterable[StrPath | None]
) -> None:
    """Apply `claim_outputs` to a command that is listed in ``cli.WRITE_FILES``."""
    claim_outputs(args.command, inputs, outputs, args.overwrite)


if TYPE_CHECKING:
    from ctx_fairseq.systems.translator import Translator


def add_model_arguments(parser: argparse.ArgumentParser, takes_hub_name: bool = False) -> None:
    text = "a checkpoint, or several joined by : as an ensemble"
    text += "; or, with -s and -t, a Hugging Face model's name or folder" * takes_hub_name
    parser.add_argument("checkpoint", metavar="MODEL", help=text)
    group = parser.add_argument_group("model")
    add_hardware_arguments(group)
    group.add_argument(
        "--context", metavar="N+M", help="the window; for a checkpoint, no more than it was trained with"
    )
    text = "of a pretrained model: the decoder layer whose attention is used, from 1"
    group.add_argument("--attention-layer", type=int, metavar="N", help=text)


def add_hardware_arguments(group: argparse._ArgumentGroup) -> None:
    """The flags that decide where a model runs, and how much memory it takes."""
    group.add_argument("--cpu", action="store_true", help="use the CPU even if there is a GPU")
    text = "auto (default) is bf16 where the hardware has it, and otherwise fp32; int8 is faster on a CPU"
    group.add_argument("--precision", choices=PRECISIONS, default="auto", help=text)
    group.add_argument("--max-tokens", type=int, metavar="N", help="most tokens in a batch")
    group.add_argument("--batch-size", type=int, metavar="N", help="most units in a batch")


def add_search_arguments(parser: argparse.ArgumentParser, without: Container[str] = ()) -> None:
    group = parser.add_argument_group("search, as in fairseq-generate")
    choices = {"coverage_scope": COVERAGE_SCOPES, "target_context": TARGET_CONTEXTS}
    for name, help in ((name, help) for name, help in HELP.items() if name not in without):
        flag, default = f"--{name.replace('_', '-')}", getattr(SearchSettings, name)
        if isinstance(default, bool):
            group.add_argument(flag, action="store_true", help=help)
        elif name in choices:
            pretrained = ", or own for a pretrained model without --plain" * (name == "target_context")
            group.add_argument(flag, choices=choices[name], help=f"{help} (default: {default}{pretrained})")
        else:
            kind, shown = (float, help) if default is None else (type(default), f"{help} (default: {default})")
            group.add_argument(flag, type=kind, metavar="N" if kind is int else "X", help=shown)


def add_speakers_argument(parser: argparse.ArgumentParser) -> None:
    text = "for a model with --speaker-tags: each source line's speaker (default: PREFIX.speakers beside PREFIX.de)"
    parser.add_argument("--speakers", metavar="FILE", help=text)


def checkpoint_files(args: argparse.Namespace) -> list[str]:
    """Every file that the argument may name: one path, or the members of an ensemble."""
    return [args.checkpoint, *args.checkpoint.split(os.pathsep)]


def search_flags(args: argparse.Namespace) -> dict[str, Any]:
    return given(args, *(flag.name for flag in fields(SearchSettings)))


def load_translator(args: argparse.Namespace) -> "Translator":
    options = given(args, "cpu", "precision", "context", "max_tokens", "batch_size", "attention_layer")
    options |= given(args, "source_lang", "target_lang")
    return ctx_fairseq.Translator.load(args.checkpoint, **options, **search_flags(args))


def given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of the named flags that have a value."""
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}
