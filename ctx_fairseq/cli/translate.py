"""``ctx-fairseq translate``: raw text or a subtitle file in, its translation out."""

import argparse
import csv
import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import IO, TYPE_CHECKING, Any

from pysubs2.formats.subrip import SubripFormat
from tqdm import tqdm

from ctx_fairseq.analysis.context_use.controls import surroundings
from ctx_fairseq.analysis.tabular import not_a_formula
from ctx_fairseq.search.settings import SearchSettings
from ctx_preprocessing.documents import Documents
from ctx_preprocessing.errors import MAX_INPUT_BYTES, MAX_LINE_CHARS, InputError
from ctx_preprocessing.files import decode_lines, read_lines
from ctx_preprocessing.subtitles import Subtitles, is_subtitle_path, refuse_subtitles, subtitle_format
from ctx_preprocessing.wrapping import first_wrapped_line

from . import flags

if TYPE_CHECKING:
    from ctx_fairseq.systems.translator import Doubt


def add_translate_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model_arguments(parser, takes_hub_name=True)
    parser.add_argument(
        "input",
        nargs="?",
        default="-",
        metavar="INPUT",
        help="text with a blank line between documents, or .srt, .vtt or .ass (default: standard input)",
    )
    parser.add_argument("-s", "--source-lang", metavar="LANG", help="such as en; a checkpoint knows its own")
    parser.add_argument("-t", "--target-lang", metavar="LANG", help="such as de")
    parser.add_argument("-o", "--output", metavar="OUTPUT", help="default: standard output")
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--dump-attention", metavar="DUMP", help="write each line's attention, for analyze and report")
    either.add_argument(
        "--shuffle-context", action="store_true", help="a control: take each line's context from another document"
    )
    either.add_argument("--no-context", action="store_true", help="a control: translate each line alone")
    parser.add_argument("--seed", type=int, default=1, help="of the shuffled context (default: %(default)s)")
    parser.add_argument("--reference", metavar="REF", help="the translations that --target-context reference forces")
    text = "write a table (TSV) of the lines or cues whose translations should be checked, with the causes"
    parser.add_argument("--doubts", metavar="FILE", help=text)
    either = parser.add_mutually_exclusive_group()
    text = "translate sentence by sentence, even with a model that was trained on longer units"
    either.add_argument("--split-sentences", action="store_true", help=text)
    text = "give the model each line as it is and change nothing in its answer, as fairseq-generate does"
    either.add_argument("--plain", action="store_true", help=text)
    text = "translate line by line even if the lines look like a paragraph that was wrapped"
    parser.add_argument("--keep-lines", action="store_true", help=text)
    flags.add_speakers_argument(parser)
    flags.add_encoding_argument(parser)
    flags.add_search_arguments(parser)


def run_translate(args: argparse.Namespace) -> None:
    SearchSettings(**flags.search_flags(args))
    inputs = [*flags.checkpoint_files(args), args.input, args.reference, args.speakers]
    flags.refuse_overwriting(args, inputs, [args.output or "-", args.dump_attention, args.doubts])
    subtitles = Subtitles.load(args.input, args.encoding) if is_subtitle_path(args.input) else None
    if subtitles is None and args.output and is_subtitle_path(args.output):
        raise InputError(
            f"{args.output} names a subtitle file, but the input's name does not end in .srt, .vtt or .ass"
        )
    lines = _read_text(args.input, args.encoding) if subtitles is None else subtitles.units
    references = _read_text(args.reference, args.encoding) if args.reference else None
    name = "standard input" if args.input == "-" else args.input
    if not (subtitles or args.keep_lines or args.plain) and (row := first_wrapped_line(lines)) is not None:
        raise InputError(
            f"{name}:{row + 1}: the lines look hard-wrapped, so that sentences are cut in two; "
            "join each paragraph into one line, or pass --keep-lines to translate them as they are"
        )

    with ExitStack() as files:  # opened before the work, so that an unwritable path costs no time
        output = files.enter_context(flags.output_stream(args.output))
        paths = args.dump_attention, args.doubts
        dump, table = (files.enter_context(flags.output_stream(path)) if path else None for path in paths)
        doubts: list[Doubt] = []
        stream = _translate(args, name, lines, subtitles, dump, references=references, doubts=doubts if table else None)
        hidden = None if output is not sys.stdout else True
        found = []
        for translation in tqdm(stream, total=len(lines), unit=" lines", leave=False, disable=hidden):
            found.append(translation)
            output.write(f"{translation}\n" * (subtitles is None))
        if subtitles:
            output.write(subtitles.render(found, subtitle_format(args.output or "")))
        if table:
            table.write(_doubts_table(doubts, lines, found, subtitles))


def _translate(
    args: argparse.Namespace,
    name: str,
    lines: list[str],
    subtitles: Subtitles | None,
    dump: IO[str] | None,
    **options: Any,
) -> Iterator[str]:
    text = Documents(lines, name=name, origins=subtitles.lines if subtitles else None)
    if subtitles is None and args.input != "-":
        text = text.with_labels(args.encoding)
    model = flags.load_translator(args)
    if args.speakers:
        model.window.require_speaker_tags()
    if model.window.reads_speakers:
        text = replace(text, speakers=subtitles.speakers if subtitles else None)
        text = text.with_speakers(args.speakers or args.input != "-", args.encoding)
    options.update(split_sentences=args.split_sentences, plain=args.plain)
    if args.shuffle_context or args.no_context:
        around = surroundings(text, model.window, "none" if args.no_context else "shuffled", args.seed)
        return model.translate_after(text, **around._asdict(), **options)
    return model.stream(text, dump=dump, **options)


def _doubts_table(doubts: "list[Doubt]", lines: list[str], found: list[str], subtitles: Subtitles | None) -> str:
    rows = [["cue" if subtitles else "line", "time", "cause", "source", "translation"]]
    for row, cause in doubts:
        number, start = subtitles.cues[row] if subtitles else (row + 1, None)
        time = "" if start is None else SubripFormat.ms_to_timestamp(start)
        rows.append([str(number), time, cause, lines[row], found[row]])
    table = io.StringIO()
    csv.writer(table, "excel-tab", lineterminator="\n").writerows(map(not_a_formula, row) for row in rows)
    return table.getvalue()


def _read_text(path: str, encoding: str) -> list[str]:
    if path == "-":
        path, source = "standard input", decode_lines(sys.stdin.buffer, "standard input", encoding, MAX_LINE_CHARS)
    else:
        source = read_lines(path, encoding, MAX_LINE_CHARS)
    lines, size = [], 0
    for line in source:
        lines.append(line)
        if (size := size + len(line) + 1) > MAX_INPUT_BYTES:
            raise InputError(f"{path}:{len(lines)}: beyond the limit of {MAX_INPUT_BYTES:,} characters; split the file")
    refuse_subtitles(lines, path)
    return lines
