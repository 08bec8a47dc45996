"""``evaluate`` and ``analyze``: the tables on quality and on attention."""

import argparse
import logging

from ctx_fairseq.analysis.attention.tables2_3_5_6_7_word_attention import TABLE_NAMES, attention
from ctx_preprocessing.errors import InputError

from .analysis_flags import (
    add_format_arguments,
    add_pair_argument,
    add_system_arguments,
    add_table_argument,
    add_word_table_arguments,
    load_evaluation,
    render,
    render_evaluation,
    system_files,
)
from .flags import add_encoding_argument, output_stream, refuse_overwriting


def add_evaluate_arguments(parser: argparse.ArgumentParser) -> None:
    add_system_arguments(parser)
    add_table_argument(parser)
    add_format_arguments(parser)
    parser.add_argument("-o", "--output", metavar="FILE", help="(default: standard output)")


def run_evaluate(args: argparse.Namespace) -> None:
    refuse_overwriting(args, system_files(args), [args.output])
    if not (args.reference or args.source or args.sets or args.audit):
        raise InputError("give a --reference (and a --source), a --set, or an --audit")
    if not (args.source or args.audit) and any(name.startswith(("8", "pronoun")) for name in args.table or []):
        raise InputError("Table 8 needs the source text; pass --source")
    with output_stream(args.output) as stream:
        stream.write(render_evaluation(load_evaluation(args), args.format, args.table))


def add_analyze_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dump", metavar="DUMP", help="written by --dump-attention")
    add_word_table_arguments(parser)
    text = "words whose ranks are shown too (default: the target language's pronouns)"
    parser.add_argument("--words", metavar="A,B", help=text)
    add_pair_argument(parser)
    text = "show only this table; may be repeated: total, words (the paper's Tables 2 and 5), peaks (3 and 6) or "
    text += "external-peaks (7), by name or number"
    parser.add_argument("--table", metavar="NAME", action="append", choices=TABLE_NAMES, help=text)
    add_format_arguments(parser)
    parser.add_argument("-o", "--output", metavar="FILE", help="(default: standard output)")
    add_encoding_argument(parser)


def run_analyze(args: argparse.Namespace) -> None:
    refuse_overwriting(args, [args.dump], [args.output])
    with output_stream(args.output) as stream:
        result = attention(args.dump, args.pair, args.encoding)
        if not result.has_context:
            message = f"{args.dump}: there is no context to measure; every source is a single unit, as under 1+1"
            if args.format == "text":
                print(message, file=stream)
                return
            logging.warning("%s", message)
        words = None if args.words is None else args.words.replace(",", " ").split()
        tables = result.tables(args.min_freq, args.top, words)
        tables = [table for table in tables if not args.table or set(table.names) & set(args.table)]
        stream.write(render(args.format, lambda: tables, lambda: result.to_json(args.min_freq)))
