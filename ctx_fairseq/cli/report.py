"""``ctx-fairseq report``: the verdict, the tables, the plots and an explorer in one HTML file."""

import argparse

from ctx_fairseq.reporting.page import TITLE, report
from ctx_preprocessing.files import write_text

from .analysis_flags import add_system_arguments, add_word_table_arguments, load_evaluation, system_files
from .flags import refuse_overwriting


def add_report_arguments(parser: argparse.ArgumentParser) -> None:
    add_system_arguments(parser)
    add_word_table_arguments(parser)
    parser.add_argument("--title", default=TITLE, help="(default: %(default)s)")
    parser.add_argument("--print-tables", action="store_true", help="print what evaluate does, in place of the path")
    parser.add_argument("-o", "--output", metavar="HTML", default="report.html", help="(default: %(default)s)")


def run_report(args: argparse.Namespace) -> None:
    refuse_overwriting(args, system_files(args), [args.output])
    with write_text(args.output) as stream:
        evaluation = load_evaluation(args)
        stream.write(report(evaluation, title=args.title, min_freq=args.min_freq, top=args.top))
    print(evaluation.to_text() if args.print_tables else f"{args.output}\n", end="")
