"""``ctx-fairseq report``: the tables, the plots and an explorer in one HTML file."""

import argparse

from ctx_fairseq.analysis.context_use.cxmi_results import Cxmi
from ctx_fairseq.analysis.quality.evaluation import Evaluation
from ctx_fairseq.analysis.quality.pronoun_rules import PronounRules
from ctx_fairseq.analysis.report.page import TITLE, build_report
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import write_text

from .analysis_flags import add_system_arguments, add_word_table_arguments, load_systems, system_files
from .paths import refuse_overwriting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_system_arguments(parser)
    text = "what `ctx-fairseq cxmi -o` wrote for a system; may be repeated"
    parser.add_argument("--cxmi", metavar="SYSTEM=JSON", action="append", default=[], help=text)
    add_word_table_arguments(parser)
    parser.add_argument("--title", default=TITLE, help="(default: %(default)s)")
    parser.add_argument("-o", "--output", metavar="HTML", default="report.html", help="(default: %(default)s)")


def run(args: argparse.Namespace) -> None:
    refuse_overwriting([*system_files(args), *(value.rpartition("=")[2] for value in args.cxmi)], [args.output])
    with write_text(args.output) as stream:
        evaluation = Evaluation(*load_systems(args), PronounRules(args.pronoun_rules), args.bootstrap)
        names = [system.name for system in evaluation.systems]
        cxmi = {}
        for value in args.cxmi:  # both a name and a path may have "=" in them
            name = max((name for name in names if value.startswith(f"{name}=")), key=len, default=None)
            if name is None:
                raise InputError(f"--cxmi {value}: expected SYSTEM=FILE; the systems are {', '.join(names)}")
            cxmi[name] = Cxmi.load(value.removeprefix(f"{name}="))
        stream.write(build_report(evaluation, cxmi, args.title, args.min_freq, args.top))
    print(args.output)
