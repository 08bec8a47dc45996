"""The flags that the analysis commands share, and how their results are printed."""

import argparse
import json
from collections.abc import Callable, Sequence
from typing import Any

from ctx_fairseq.analysis.inputs.corpus import EvaluationSet
from ctx_fairseq.analysis.inputs.systems import System, load
from ctx_fairseq.analysis.quality.pronoun_rules import DEFAULT_RULES
from ctx_fairseq.analysis.tabular import Table, to_csv, to_latex, to_text

from .paths import add_encoding_argument

_RENDERERS = {"text": to_text, "csv": to_csv, "latex": to_latex}


def at_least(minimum: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if int(text) < minimum:
            raise argparse.ArgumentTypeError(f"must be {minimum} or more")
        return int(text)

    return integer


def add_corpus_arguments(parser: argparse.ArgumentParser, required: Sequence[str] = ()) -> None:
    parser.add_argument("--source", metavar="SRC", required="source" in required, help="the raw source text")
    parser.add_argument("--reference", metavar="REF", required="reference" in required, help="its raw translation")
    add_encoding_argument(parser)


def add_rules_argument(parser: argparse.ArgumentParser) -> None:
    text = "rules for another pronoun or language pair (default: German sie/Sie into English)"
    parser.add_argument("--pronoun-rules", metavar="JSON", default=DEFAULT_RULES, help=text)


def add_system_arguments(parser: argparse.ArgumentParser, required: Sequence[str] = ()) -> None:
    text = "translations, one per line, or an attention dump; the first is the baseline"
    parser.add_argument("hypotheses", metavar="HYP", nargs="+", help=text)
    add_corpus_arguments(parser, required)
    text = "of the translations; --encoding is for the source and the reference (default: utf-8)"
    parser.add_argument("--hyp-encoding", metavar="ENCODING", default="utf-8", help=text)
    add_rules_argument(parser)
    text = "samples of the paired bootstrap; 0 skips it (default: %(default)s)"
    parser.add_argument("--bootstrap", metavar="N", type=at_least(0), default=1000, help=text)


def system_files(args: argparse.Namespace) -> list[str | None]:
    return [*args.hypotheses, args.reference, args.source, args.pronoun_rules]


def load_systems(args: argparse.Namespace) -> tuple[EvaluationSet, list[System]]:
    return load(args.hypotheses, args.reference, args.source, args.encoding, args.hyp_encoding)


def add_word_table_arguments(parser: argparse.ArgumentParser) -> None:
    text = "occurrences that a word needs to be listed (default: %(default)s)"
    parser.add_argument("--min-freq", metavar="N", type=at_least(1), default=5, help=text)
    text = "words at the head of a table (default: %(default)s)"
    parser.add_argument("--top", metavar="N", type=at_least(0), default=10, help=text)


def add_format_arguments(parser: argparse.ArgumentParser) -> None:
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--format", choices=[*_RENDERERS, "json"], default="text", help="(default: text)")
    formats.add_argument("--json", dest="format", action="store_const", const="json", help="short for --format json")


def render(form: str, tables: Callable[[], Sequence[Table]], data: Callable[[], Any]) -> str:
    """A result in one of the forms of --format. Only what that form shows is computed."""
    return json.dumps(data(), indent=1) + "\n" if form == "json" else _RENDERERS[form](tables())
