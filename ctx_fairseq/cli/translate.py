"""``ctx-fairseq translate``: raw text or a subtitle file in, its translation out."""

import argparse
import sys
from contextlib import ExitStack

from tqdm import tqdm

from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import decode_lines, read_lines
from ctx_preprocessing.limits import MAX_INPUT_BYTES, MAX_LINE_CHARS
from ctx_preprocessing.subtitles import Subtitles, is_subtitle_path, subtitle_format

from ..analysis.context_use.shuffling import shuffled_contexts
from ..generation.settings import SearchSettings
from . import model_flags
from .paths import add_encoding_argument, output_stream, refuse_overwriting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    model_flags.add_model_arguments(parser)
    parser.add_argument(
        "input",
        nargs="?",
        default="-",
        metavar="INPUT",
        help="one unit per line and a blank line between documents, or .srt, .vtt or .ass (default: standard input)",
    )
    parser.add_argument("-o", "--output", metavar="OUTPUT", help="default: standard output")
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--dump-attention", metavar="DUMP", help="write each unit's attention, for analyze and report")
    either.add_argument(
        "--shuffle-context", action="store_true", help="a control: take each line's context from another document"
    )
    parser.add_argument("--seed", type=int, default=1, help="of the shuffled context (default: %(default)s)")
    parser.add_argument("--reference", metavar="REF", help="the translations that --target-context reference forces")
    add_encoding_argument(parser)
    model_flags.add_search_arguments(parser)


def run(args: argparse.Namespace) -> None:
    SearchSettings(**model_flags.search_flags(args))
    inputs = [*model_flags.checkpoint_files(args), args.input, args.reference]
    refuse_overwriting(inputs, [args.output or "-", args.dump_attention])
    subtitles = Subtitles.load(args.input, args.encoding) if is_subtitle_path(args.input) else None
    if subtitles is None and args.output and is_subtitle_path(args.output):
        raise InputError(
            f"{args.output} names a subtitle file, but the input's name does not end in .srt, .vtt or .ass"
        )
    lines = _read_text(args.input, args.encoding) if subtitles is None else subtitles.units
    references = _read_text(args.reference, args.encoding) if args.reference else None

    with ExitStack() as files:  # opened before the work, so that an unwritable path costs no time
        output = files.enter_context(output_stream(args.output))
        to_file = output is not sys.stdout
        dump = files.enter_context(output_stream(args.dump_attention)) if args.dump_attention else None
        name = "standard input" if args.input == "-" else args.input if subtitles is None else f"{args.input}, sentence"
        translator = model_flags.load_translator(args)
        if args.shuffle_context:
            contexts = shuffled_contexts(lines, translator.window.source - 1, name, args.seed)
            stream = translator.translate_after(lines, contexts, references=references, name=name)
        else:
            stream = translator.stream(lines, references=references, dump=dump, name=name)
        translations = tqdm(stream, total=len(lines), unit=" lines", leave=False, disable=None if to_file else True)
        if subtitles is None:
            output.writelines(f"{line}\n" for line in translations)
        else:
            output.write(subtitles.render(list(translations), subtitle_format(args.output or "")))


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
    return lines
