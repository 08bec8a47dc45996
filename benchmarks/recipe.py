"""A whole ``ctx-fairseq run`` of 2+2 and its control, beside the time of its training and searching alone."""

import argparse
import json
import re
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import ctx_fairseq
from ctx_fairseq.cli import main
from ctx_fairseq.compat.activation import wrap
from ctx_preprocessing.files import read_lines

from .processes import measure
from .rounds import print_table
from .systems import add_corpus_arguments, describe_machine, positive

SEARCHING = "searching and scoring"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_arguments(parser)
    add = parser.add_argument
    add("--profile", default="demo", help="of the run. The default has a tiny model, and so the worst ratio")
    add("--updates", type=positive, default=200, help="of the 2+2 system (default: %(default)s)")
    add("--lines", type=positive, default=500, help="use only so many of valid and test (default: %(default)s)")


def run(args: argparse.Namespace) -> None:
    describe_machine(args)
    with tempfile.TemporaryDirectory() as work:
        notes, corpus = Path(work, "seconds.json"), Path(work, "corpus")
        corpus.mkdir()
        for split, limit in (("train", None), ("valid", args.lines), ("test", args.lines)):
            for name in (f"{split}.{args.source_lang}", f"{split}.{args.target_lang}"):
                lines = islice(read_lines(args.corpus / name), limit)
                (corpus / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        flags = ["--pair", f"{args.source_lang}-{args.target_lang}", "--profile", args.profile, "--work", work]
        flags += ["--updates", str(args.updates)]
        command = [sys.executable, "-m", __name__, notes, "run", "2+2", corpus, "--baseline", *flags]
        whole, steps = measure(command, Path.cwd(), args.threads).seconds, json.loads(notes.read_text())
        logs = "".join(log.read_text("utf-8") for log in Path(work).glob("seed1/models/*/train.log"))
    training, searching = sum(map(float, re.findall(r"done training in (\S+) seconds", logs))), steps.pop(SEARCHING)
    rows = {**steps, "between the steps": whole - sum(steps.values()), "whole run": whole}
    rows |= {"training alone": training, f"{SEARCHING} alone": searching}
    print_table([[name, f"{seconds:.1f} s"] for name, seconds in rows.items()])
    print(f"The run takes {whole / (training + searching):.2f}x the time of its training and searching alone")


def _run_and_take_notes(notes: Path, argv: list[str]) -> int:
    """Run the command, and write down the seconds that each kind of step takes, and those inside the searcher."""
    ctx_fairseq.register()
    from ctx_fairseq.experiment.runner import Runner
    from ctx_fairseq.search.searcher import Searcher

    seconds = defaultdict[str, float](float)

    def timed(original: Callable[..., Any], owner: Any, first: Any, *args: Any, **kwargs: Any) -> Any:
        name = SEARCHING if isinstance(owner, Searcher) else first[1] if first[0] == "ctx-fairseq" else first[0]
        start, result = time.perf_counter(), original(owner, first, *args, **kwargs)
        seconds[name] += time.perf_counter() - start
        return result

    for owner, method in ((Runner, "call"), (Searcher, "search"), (Searcher, "force")):
        wrap(owner, method, timed)
    status = main(argv)
    notes.write_text(json.dumps(seconds))
    return status


if __name__ == "__main__":
    sys.exit(_run_and_take_notes(Path(sys.argv[1]), sys.argv[2:]))
