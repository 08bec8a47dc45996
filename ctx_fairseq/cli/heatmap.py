"""``ctx-fairseq heatmap``: Figures 3 to 6."""

import argparse
from pathlib import Path

from ctx_fairseq.analysis.attention.figures3_6_heatmaps import choose_units, heatmap
from ctx_fairseq.analysis.inputs.systems import system_names
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import atomic_path

from .analysis_flags import at_least
from .flags import add_encoding_argument, refuse_overwriting


def add_heatmap_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dump", metavar="DUMP", help="written by --dump-attention")
    parser.add_argument("--id", metavar="N", type=int, action="append", help="the unit to draw; may be repeated")
    parser.add_argument("--word", help="draw the units where this output word has the most external attention")
    text = "draw the N units with the most external attention (default: 1)"
    parser.add_argument("--top", metavar="N", type=at_least(1), help=text)
    parser.add_argument("--pieces", action="store_true", help="show subword pieces instead of words")
    text = "a .png, .svg or .pdf file; of several units, each gets its id added to the name"
    parser.add_argument("-o", "--output", metavar="FILE", type=Path, required=True, help=text)
    add_encoding_argument(parser)


def run_heatmap(args: argparse.Namespace) -> None:
    form = args.output.suffix.lower()[1:]
    if form not in ("png", "svg", "pdf"):
        raise InputError(f"{args.output}: the name must end in .png, .svg or .pdf")
    if args.id and (args.word or args.top):
        raise InputError("--id names the units itself; leave out --word and --top")
    records = choose_units(args.dump, args.id or (), args.word, args.top or 1, args.encoding)
    several = (args.top or len(records)) > 1
    paths = [args.output.with_stem(f"{args.output.stem}-{record.id}") if several else args.output for record in records]
    refuse_overwriting(args, [args.dump], paths)
    for record, path in zip(records, paths, strict=True):
        figure = heatmap(record, args.pieces, system=system_names([args.dump])[0])
        with atomic_path(path) as scratch:
            figure.savefig(scratch, format=form, dpi=150, bbox_inches="tight")
        print(path)
