"""The time that sentence splitting, stand-ins and output checks add to the search, on lines that need none of them."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from ctx_fairseq import Documents, Translator
from ctx_fairseq.search.lines import LineTranslator
from ctx_fairseq.search.passage import Passage

from .rounds import ratios, spread, take_turns
from .systems import positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("checkpoint", type=Path)
    add("text", type=Path, help="in the model's source language")
    add("--lines", type=positive, default=300, help="(default: %(default)s)")
    add("--repeats", type=positive, default=3, help="(default: %(default)s)")
    add("--threads", type=positive, default=2, help="(default: %(default)s)")


def run(args: argparse.Namespace) -> None:
    torch.set_num_threads(args.threads)
    model, text = Translator.load(args.checkpoint, cpu=True), list(Documents.read(args.text).lines)
    layer = LineTranslator(model.searcher, model.task.lexicon, model.task.identity.sentences, plain=False, split=False)
    prepared = layer.prepare(text, [str(args.text)] * len(text), None)
    lines = [line.text for line in prepared if [unit.part.text for unit in line.units] == [line.text]][: args.lines]

    def search() -> list[str]:
        passage = Passage.of(model.searcher.framing, [layer.source.encode(line, "") for line in lines])
        return [layer.target.decode(best.ids) for best, *_ in passage.translate(model.searcher, passage.units)]

    def seconds(job: Callable[[], object]) -> float:
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    changed = sum(map(str.__ne__, search(), model.translate(lines)))
    jobs = {"search": partial(seconds, search), "translate": partial(seconds, partial(model.translate, lines))}
    times = take_turns(jobs, args.repeats)
    print(f"{len(lines):,} lines, of which the checks changed {changed:,}")
    print(f"translate: {spread(ratios(times['translate'], times['search']), '{:.3f}x')} the time of the search alone")
