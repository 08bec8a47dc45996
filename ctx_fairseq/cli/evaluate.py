"""``ctx-fairseq evaluate``: Tables 1, 4 and 8."""

import argparse

from ctx_fairseq.analysis.quality.evaluation import Evaluation
from ctx_fairseq.analysis.quality.pronoun_rules import PronounRules
from ctx_fairseq.analysis.tabular import Table
from ctx_preprocessing.errors import InputError

from .analysis_flags import (
    add_format_arguments,
    add_system_arguments,
    load_systems,
    render,
    system_files,
)
from .paths import output_stream, refuse_overwriting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_system_arguments(parser, required=["reference"])
    parser.add_argument(
        "--table",
        action="append",
        choices=["1", "4", "8", "8-tests", "8-lines"],
        help="show only this table; may be repeated. 8-lines is the lines on which the systems differ in a pronoun",
    )
    add_format_arguments(parser)
    parser.add_argument("-o", "--output", metavar="FILE", help="(default: standard output)")


def run(args: argparse.Namespace) -> None:
    refuse_overwriting(system_files(args), [args.output])
    if args.source is None and any(name.startswith("8") for name in args.table or []):
        raise InputError("Table 8 needs the source text; pass --source")
    with output_stream(args.output) as stream:
        evaluation = Evaluation(*load_systems(args), PronounRules(args.pronoun_rules), args.bootstrap)

        def tables() -> list[Table]:
            found = evaluation.tables(args.table) if args.table else evaluation.tables()
            if not found:
                raise InputError(
                    f"nothing to show: Table 8 needs the pronoun in {args.source}, and its tests two systems"
                )
            return found

        stream.write(render(args.format, tables, evaluation.to_json))
