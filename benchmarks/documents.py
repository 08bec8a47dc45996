"""``ctx-fairseq translate`` on whole documents: the cost of the search's penalties, and how it grows with the text."""

import argparse
import statistics
import sys
import tempfile
from collections import defaultdict
from functools import partial
from itertools import islice
from pathlib import Path

from ctx_preprocessing.files import read_lines

from .decode import PENALTIES
from .processes import Usage, measure
from .rounds import ratios, spread, take_turns
from .systems import OPTIMIZER, add_corpus_arguments, positive, set_up

TRAINING = (
    "--cpu --user-dir ctx_fairseq --task context_translation --context 2+2 --arch ctx_lstm_small"
    f" --criterion context_cross_entropy {OPTIMIZER} --max-tokens 2000 --disable-validation --no-epoch-checkpoints"
)
VARIANTS = {"penalties": f"{PENALTIES} --dump-attention dump.jsonl.gz"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_arguments(parser)
    add = parser.add_argument
    add("--checkpoint", type=Path, help="a model with target context (default: train a 2+2 one briefly, once)")
    add("--updates", type=positive, default=1000, help="of that training (default: %(default)s)")
    add("--lines", type=positive, help="use only so many of the test set (default: all)")
    add("--beam", type=positive, default=8, help="(default: %(default)s)")
    add("--repeats", type=positive, default=1, help="rounds in which the variants take turns (default: %(default)s)")
    add("--scale", type=positive, default=10, help="the size of the long input, in test sets (default: %(default)s)")
    add("--memory-cap", type=float, default=2, metavar="GB", help="on what a run may allocate (default: %(default)s)")
    add("--part", choices=(*VARIANTS, "scale"), help="measure only this")


def run(args: argparse.Namespace) -> None:
    checkpoint = (args.checkpoint or trained(args)).resolve()
    lines = list(islice(read_lines(args.corpus / f"test.{args.source_lang}"), args.lines))
    runs: dict[str, list[Usage]] = defaultdict(list)

    def translate(name: str, text: list[str], variant: str = "") -> float:
        """The seconds taken, less those of starting and loading the model."""
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "in").write_text("".join(f"{line}\n" for line in text), encoding="utf-8")
            flags = f"in -o out --cpu --beam {args.beam} --target-context free {variant}".split()
            command = ["ctx-fairseq", "translate", str(checkpoint), *flags]
            usage = measure(command, Path(scratch), args.threads, int(args.memory_cap * 1e9))
            output = list(read_lines(Path(scratch, "out")))
        if len(output) != len(text):
            sys.exit(f"{name}: {len(text):,} lines went in, and {len(output):,} came out")
        print(
            f"{name}: {len(text):,} lines, {sum(len(line.split()) for line in output):,} words out; {usage}", flush=True
        )
        runs[name].append(usage)
        return usage.seconds - min(start.seconds for start in runs["start-up"])

    for _ in range(2):
        translate("start-up", lines[:1])
    variants = {name: flags for name, flags in VARIANTS.items() if args.part in (None, name)}
    jobs = {name: partial(translate, name, lines, flags) for name, flags in {"free": "", **variants}.items()}
    seconds = take_turns(jobs, args.repeats)
    for name, flags in variants.items():
        print(f"{flags}: {spread(ratios(seconds[name], seconds['free']), '{:.2f}x')} the time, without start-up")
    if args.part in (None, "scale"):
        time = translate("long", [*lines, ""] * args.scale) / statistics.median(seconds["free"])
        memory = runs["long"][0].peak_bytes / statistics.median(usage.peak_bytes for usage in runs["free"])
        print(
            f"{args.scale} times the text, under a cap of {args.memory_cap:g} GB: "
            f"{time:.2f}x the time without start-up, {memory:.2f}x the peak memory"
        )


def trained(args: argparse.Namespace) -> Path:
    data = set_up(args).resolve()
    folder = data.with_name(f"documents-{args.updates}")
    print(f"Training a 2+2 model in {folder}, unless it is there", flush=True)
    flags = [*TRAINING.split(), "--max-update", str(args.updates)]
    measure(["fairseq-train", data, "--save-dir", folder, *flags], data, args.threads)
    return folder / "checkpoint_last.pt"
