"""The flags that the analysis commands share, and how their results are printed."""

import argparse
import json
import logging
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ctx_fairseq.analysis.evaluation import Evaluation, table_names
from ctx_fairseq.analysis.inputs.systems import system_names
from ctx_fairseq.analysis.tabular import Table, to_csv, to_latex, to_markdown, to_text
from ctx_fairseq.systems.evaluate import evaluate
from ctx_preprocessing.errors import InputError

from .flags import add_encoding_argument

_RENDERERS = {"text": to_text, "markdown": to_markdown, "csv": to_csv, "latex": to_latex}


def at_least(minimum: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if int(text) < minimum:
            raise argparse.ArgumentTypeError(f"must be {minimum} or more")
        return int(text)

    return integer


class _Once(argparse.Action):
    """Refuses a second value, where argparse would silently drop the first."""

    def __call__(self, parser: Any, args: argparse.Namespace, value: Any, flag: str | None = None) -> None:
        if getattr(args, self.dest) is not None:
            parser.error(f"{flag} is given twice, but this command takes one")
        setattr(args, self.dest, value)


class _ForLastSet(argparse.Action):
    def __call__(self, parser: Any, args: argparse.Namespace, value: Any, flag: str | None = None) -> None:
        if not args.sets:
            parser.error(f"{flag} goes after its --set")
        args.sets[-1] += value


def add_corpus_arguments(
    parser: argparse.ArgumentParser, required: bool = False, several_references: bool = False
) -> None:
    parser.add_argument("--source", metavar="SRC", action=_Once, required=required, help="the raw source text")
    action, text = ("append", "; may be repeated") if several_references else (_Once, "")
    parser.add_argument("--reference", metavar="REF", action=action, required=required, help=f"its translation{text}")
    add_encoding_argument(parser)


def add_set_arguments(parser: argparse.ArgumentParser, text: str) -> None:
    parser.add_argument("--set", dest="sets", metavar="SET", nargs=1, action="append", default=[], help=text)
    text = "after a published set's JSON: the two files with ContraPro's context, or the one with ctxpro's inputs"
    parser.add_argument("--set-context", metavar="FILE", nargs="+", action=_ForLastSet, help=text)


def add_table_argument(parser: argparse.ArgumentParser) -> None:
    text = "show this in place of the summary; may be repeated. The paper's Tables 1, 4 and 8 are also scores, windows "
    text += f"and pronouns. One of: {', '.join(table_names())}"
    parser.add_argument("--table", metavar="NAME", action="append", choices=table_names(), help=text)


def add_rules_argument(parser: argparse.ArgumentParser) -> None:
    text = "rules for a pronoun; may be repeated (default: the built-in ones for de-en, en-de or en-fr)"
    parser.add_argument("--pronoun-rules", metavar="JSON", action="append", default=[], help=text)


def add_address_argument(parser: argparse.ArgumentParser) -> None:
    text = "the forms of address, such as du and Sie (default: the built-in ones for de, fr or ru)"
    parser.add_argument("--address-rules", metavar="JSON", help=text)


def add_pair_argument(parser: argparse.ArgumentParser) -> None:
    text = "the languages, as in en-de (default: from a dump, else from the files' endings, else de-en)"
    parser.add_argument("--pair", metavar="SRC-TGT", help=text)


def add_system_arguments(parser: argparse.ArgumentParser) -> None:
    """The inputs of `load_evaluation`."""

    def repeatable(flag: str, metavar: str | tuple[str, str], text: str) -> None:
        nargs = "+" if isinstance(metavar, tuple) else None
        parser.add_argument(flag, metavar=metavar, nargs=nargs, action="append", default=[], help=text)

    text = "a system's translations, one per line, or its attention dump; the first system is the baseline"
    parser.add_argument("hypotheses", metavar="HYP", nargs="*", help=text)
    repeatable("--system", ("NAME FILE", "FILE"), "a system with a HYP for each of its runs, after those above")
    add_corpus_arguments(parser, several_references=True)
    add_set_arguments(parser, "in place of those two, a set such as ContraPro; a HYP has a line for each of its items")
    repeatable("--audit", "NAME=FOLDER", "a system by the folder of its `audit`; repeat it for each run")
    text = "of the translations; --encoding is for the source and the reference (default: utf-8)"
    parser.add_argument("--hyp-encoding", metavar="ENCODING", default="utf-8", help=text)
    add_pair_argument(parser)
    add_rules_argument(parser)
    add_address_argument(parser)
    repeatable("--shuffled", ("NAME FILE", "FILE"), "each run's translations with `translate --shuffle-context`")
    text = "each run's translations with `translate --no-context` (default, beside --shuffled: the baseline)"
    repeatable("--no-context", ("NAME FILE", "FILE"), text)
    repeatable("--cxmi", "NAME=JSON", "what `ctx-fairseq cxmi -o` wrote for a system; repeat it for each run")
    repeatable("--contrastive", "NAME=JSON", "what `ctx-fairseq contrastive --json` printed; repeat for runs and sets")
    text = "a run's checkpoint; unequal training gets no verdict. Repeat it for each run; A:B if B was tuned from A"
    repeatable("--training", "NAME=CKPT", text)
    parser.add_argument("--train", metavar="CORPUS", help="the training text, to count the test pairs that are in it")
    text = "an outside metric's scores for each run: the JSON of `comet-score --to_json`, or a number per line"
    repeatable("--line-scores", ("METRIC NAME FILE", "FILE"), text)
    text = "bootstrap samples; 0 skips the tests and the verdict (default: %(default)s)"
    parser.add_argument("--bootstrap", metavar="N", type=at_least(0), default=1000, help=text)


def system_files(args: argparse.Namespace) -> list[str | None]:
    """Every file that `load_evaluation` may read."""
    runs = [path for _, *paths in args.system + args.shuffled + args.no_context for path in paths]
    scores = [path for values in args.line_scores for path in values[2:]]
    results = [
        value[i + 1 :]
        for value in args.cxmi + args.contrastive + args.training
        for i, c in enumerate(value)
        if c == "="
    ]
    texts = [*(args.reference or ()), args.source, args.address_rules, *sum(args.sets, [])]
    return [*args.hypotheses, *runs, *scores, *results, *texts, *args.pronoun_rules]


def load_evaluation(args: argparse.Namespace) -> Evaluation:
    """Call `evaluate` with the flags of `add_system_arguments`."""
    systems = {name: [Path(path)] for name, path in zip(system_names(args.hypotheses), args.hypotheses, strict=True)}
    for name, paths in _grouped("--system", args.system).items():
        if os.path.isfile(name) and Path(name) not in paths:
            raise InputError(f"--system {name}: that is a file; put a name for the system before its files")
        if systems.setdefault(name, paths) is not paths:
            raise InputError(f"two systems are called {name}; give one of them another name")
    if args.sets[1:]:
        raise InputError("--set: a file has the outputs for one set; to see several at once, pass their --audit")
    options: dict[str, Any] = {"line_scores": {}, "audits": {}, "test_set": args.sets[0] if args.sets else None}
    options |= {
        "shuffled": _grouped("--shuffled", args.shuffled),
        "no_context": _grouped("--no-context", args.no_context),
    }
    for value in args.audit:
        name = max((name for name in systems if value.startswith(f"{name}=")), key=len, default=value.partition("=")[0])
        if "=" not in value or not name:
            raise InputError(f"--audit {value}: expected NAME=FOLDER, with a name of your choice for the system")
        options["audits"].setdefault(name, []).append(value.removeprefix(f"{name}="))
    names = [*systems, *options["audits"]]
    for flag in ("cxmi", "contrastive", "training"):
        options[flag] = defaultdict(list)
        for value in getattr(args, flag):  # both a name and a path may have "=" in them
            if not (name := max((name for name in names if value.startswith(f"{name}=")), key=len, default="")):
                raise InputError(f"--{flag} {value}: expected SYSTEM=FILE; the systems are {', '.join(names)}")
            options[flag][name].append(value.removeprefix(f"{name}="))
    for metric, *_ in args.line_scores:
        given = [rest or [""] for first, *rest in args.line_scores if first == metric]
        options["line_scores"][metric] = _grouped(f"--line-scores {metric}", given)
    for flag in ("pair", "pronoun_rules", "address_rules", "bootstrap", "train", "encoding", "hyp_encoding"):
        options[flag] = getattr(args, flag)
    return evaluate(systems, args.reference and list(map(Path, args.reference)), args.source, **options)


def _grouped(flag: str, values: Sequence[Sequence[str]]) -> dict[str, list[Path]]:
    """The files of each ``flag NAME FILE...``, by name."""
    files: dict[str, list[Path]] = defaultdict(list)
    for name, *paths in values:
        if not paths:
            raise InputError(f"{flag} {name}: expected a system's name, and then a file for each of its runs")
        files[name] += map(Path, paths)
    return files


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


def render_evaluation(evaluation: Evaluation, form: str, tables: Sequence[str] | None) -> str:
    if form in ("text", "markdown"):
        return evaluation.to_text(tables, as_markdown=form == "markdown")
    for note in evaluation.notes if form != "json" else ():  # CSV and LaTeX have no place for them
        logging.warning("%s", note)
    return render(form, lambda: evaluation.required_tables(tables), evaluation.to_json)
