"""Whole films with a model's own target context, beside the same model without context."""

import argparse
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path

from ctx_fairseq import Translator
from ctx_fairseq.search.codec import Codec
from ctx_fairseq.search.passage import Passage
from ctx_preprocessing.files import read_lines

from .documents import trained
from .rounds import ratios, spread, take_turns
from .systems import add_corpus_arguments, describe_machine, positive

BEAM = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_arguments(parser)
    add_film_arguments(parser)
    add = parser.add_argument
    add("--checkpoint", type=Path, help="a model with target context (default: train a 2+2 one briefly, once)")
    add("--updates", type=positive, default=1000, help="of that training (default: %(default)s)")


def add_film_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--split", default="test", help="of the corpus, to translate (default: %(default)s)")
    add("--films", type=positive, help="translate only so many of its documents (default: all)")
    add("--checked", type=positive, default=100, help="lines to translate one by one as well (default: %(default)s)")
    add("--rounds", type=positive, default=2, help="in which the systems take turns (default: %(default)s)")


def run(args: argparse.Namespace) -> None:
    if args.checkpoint:
        describe_machine(args)
    checkpoint = args.checkpoint or trained(args)
    for precision in ("fp32", "int8"):
        own_context(checkpoint, read_films(args, args.source_lang)[: args.films], precision, args)


def read_films(args: argparse.Namespace, language: str) -> list[list[str]]:
    runs = groupby(read_lines(args.corpus / f"{args.split}.{language}"), lambda line: bool(line.strip()))
    return [list(lines) for is_text, lines in runs if is_text]


def joined(films: Sequence[Sequence[str]]) -> list[str]:
    return [line for film in films for line in (*film, "")]


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def own_context(checkpoint: Path, films: list[list[str]], precision: str, args: argparse.Namespace) -> None:
    """Time `Translator.translate`, with its splitting and checks."""
    load = partial(Translator.load, checkpoint, cpu=True, precision=precision, beam=BEAM)
    models, words = {"1+1": load(context="1+1"), "own": load(target_context="own")}, {}

    def translate(name: str, lines: list[str]) -> None:
        words[name] = sum(len(line.split()) for line in models[name].translate(lines))

    for name in models:
        translate(name, films[0][:2])
    times = take_turns(
        {name: partial(seconds, partial(translate, name, joined(films))) for name in models}, args.rounds
    )
    print(f"Own context in {precision}: {len(films)} whole films, {sum(map(len, films)):,} lines, beam {BEAM}.")
    for name, taken in times.items():
        print(f"  {name}: {spread(taken, '{:.1f}')} s for {words[name]:,} words")
    print(f"  {models['own'].window} takes {spread(ratios(times['own'], times['1+1']), '{:.2f}x')} the time of 1+1")
    lines = films[0][: args.checked]
    print(f"  {_as_line_by_line(models['own'], lines)} of {len(lines)} outputs are those of going line by line")


def _as_line_by_line(model: Translator, lines: list[str]) -> int:
    framing, (source, _) = model.searcher.framing, Codec.pair(model.task.lexicon, model.searcher.framing)
    units, same, passage = [source.encode(line, "a film") for line in lines], 0, None
    for unit, (together, *_) in zip(
        units, Passage.of(framing, units).translate(model.searcher, range(len(units))), strict=True
    ):
        passage = Passage.of(framing, [unit], passage)
        ((alone, *_),) = passage.translate(model.searcher, passage.units)
        same += alone.ids.tolist() == together.ids.tolist()
    return same
