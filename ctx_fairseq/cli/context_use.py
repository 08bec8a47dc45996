"""``cxmi``, ``contrastive`` and ``focus``: how much a model gains from context, and which units need it."""

import argparse
import json
from collections import Counter
from contextlib import nullcontext
from functools import partial

from ctx_fairseq.analysis.context_use.contrastive import contrastive
from ctx_fairseq.analysis.context_use.cxmi import cxmi
from ctx_fairseq.analysis.tabular import printable
from ctx_fairseq.experiment.marking import DEFAULT_PERCENT, MAX_WORDS, focus
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import write_text

from . import flags
from .analysis_flags import (
    add_corpus_arguments,
    add_format_arguments,
    add_rules_argument,
    add_word_table_arguments,
    render,
)


def add_cxmi_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model_arguments(parser)
    add_corpus_arguments(parser, required=True)
    flags.add_speakers_argument(parser)
    parser.add_argument("--dump", metavar="DUMP", help="this model's dump, to score its own output too, for the report")
    parser.add_argument("--seed", type=int, default=1, help="of the shuffled context (default: %(default)s)")
    add_word_table_arguments(parser)
    add_format_arguments(parser)
    parser.add_argument("-o", "--output", metavar="JSON", help="store the results, with each token's, for the report")


def run_cxmi(args: argparse.Namespace) -> None:
    texts = [args.source, args.reference, args.dump, args.speakers]
    flags.refuse_overwriting(args, [*flags.checkpoint_files(args), *texts], [args.output])
    with write_text(args.output) if args.output else nullcontext() as stream:
        options = flags.given(args, "dump", "speakers", "seed", "encoding")
        result = cxmi(partial(flags.load_translator, args), args.source, args.reference, **options)
        if stream:
            stream.write(json.dumps(result.to_json(args.min_freq), separators=(",", ":")) + "\n")
    tables = partial(result.tables, args.min_freq, args.top)
    print(render(args.format, tables, partial(result.summary, args.min_freq)), end="")


def add_contrastive_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model_arguments(parser)
    text = "JSON Lines, or a published set's JSON; without it, pronouns are swapped in --reference"
    parser.add_argument("set", metavar="SET", nargs="?", help=text)
    text = "the context files that ContraPro's script writes"
    parser.add_argument("--contrapro-context", metavar=("SRC", "TGT"), nargs=2, help=text)
    add_corpus_arguments(parser)
    add_rules_argument(parser)
    flags.add_speakers_argument(parser)
    parser.add_argument("--scores", metavar="FILE", help="write the score file that the set's own evaluator reads")
    add_format_arguments(parser)


def run_contrastive(args: argparse.Namespace) -> None:
    files = [args.set, *(args.contrapro_context or []), args.source, args.reference, args.speakers]
    flags.refuse_overwriting(args, [*flags.checkpoint_files(args), *files, *args.pronoun_rules], [args.scores])
    options = flags.given(args, "source", "reference", "contrapro_context", "pronoun_rules", "speakers")
    with write_text(args.scores) if args.scores else nullcontext() as stream:
        result = contrastive(partial(flags.load_translator, args), args.set, encoding=args.encoding, **options)
        if stream:
            stream.write(result.score_file())
    print(render(args.format, lambda: [result.table()], result.to_json), end="")


_EXAMPLES = 5


def add_focus_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="a data folder; the marks become one more file in it")
    either = parser.add_mutually_exclusive_group().add_argument
    either(
        "--pronoun-rules", metavar="JSON", action="append", default=[], help="(default: the pair's); may be repeated"
    )
    text = "mark by this model's gain from true over shuffled context, without rules"
    either("--cxmi", dest="checkpoint", metavar="CKPT", help=text)
    add("--top", metavar="PERCENT", type=float, help=f"of the units, with --cxmi (default: {DEFAULT_PERCENT:g})")
    text = f"with --cxmi, score only N random units of up to {MAX_WORDS} source words; --top is then of those"
    add("--sample", metavar="N", type=int, help=text)
    add("--seed", type=int, default=1, help="of the shuffled context and the sample (default: %(default)s)")
    add("-s", "--source-lang", metavar="LANG", help="default: as in the folder")
    add("-t", "--target-lang", metavar="LANG", help="default: as in the folder")
    flags.add_hardware_arguments(parser.add_argument_group("the model of --cxmi"))


def run_focus(args: argparse.Namespace) -> None:
    for flag in ("top", "sample"):
        if getattr(args, flag) is not None and not args.checkpoint:
            raise InputError(f"--{flag} goes with --cxmi")
    options = flags.given(args, "pronoun_rules", "top", "sample", "seed", "source_lang", "target_lang")
    marks, method, corpus = focus(args.data, model=flags.load_translator(args) if args.checkpoint else None, **options)

    print(f"Marked {len(marks):,} of {len(corpus):,} training units by {method}")
    reasons = Counter(mark.reason for mark in marks).most_common(10)
    print(printable("Most often for " + ", ".join(f"{reason} ({count:,})" for reason, count in reasons)))
    for unit, *_ in marks[:: -(-len(marks) // _EXAMPLES)]:
        before = "" if unit in corpus.split.doc_starts else f"({corpus.text(0, unit - 1)}) "
        print(f"\n  {printable(before + corpus.text(0, unit))}\n  {printable(corpus.text(1, unit))}")
