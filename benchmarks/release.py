"""This tree beside an earlier release: the same commands on the same files, with the two taking turns."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

from .processes import measure, running
from .rounds import print_table, ratios, spread, take_turns
from .startup import OURS, TASKS, first_update, write_folder
from .systems import positive

TASK = "--user-dir ctx_fairseq --task context_translation --cpu --precision fp32 --num-workers 0"
MODEL = "--arch ctx_lstm_small --criterion context_cross_entropy --optimizer adam --lr 0.004 --batch-size 64"
TEST_UNITS = 1500


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("environment", metavar="VENV", type=Path, help="has the earlier release installed")
    add("--corpus", metavar="FOLDER", type=Path, required=True, help="holds train and test, in .de and .en")
    add("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="what to measure (default: all)")
    add("--repeats", type=positive, default=3, help="rounds in which the two take turns (default: %(default)s)")


def run(args: argparse.Namespace) -> None:
    earlier, ours = args.environment.absolute() / "bin", Path(sys.executable).parent
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _set_up(earlier, args.corpus, folder, args.parts)
        for name in args.parts:
            jobs = {"earlier": partial(PARTS[name], earlier, folder), "ours": partial(PARTS[name], ours, folder)}
            seconds = take_turns(jobs, args.repeats)
            times = [f"{which}: {spread(values, '{:.1f} s')}" for which, values in seconds.items()]
            print_table([[name, *times, f"{spread(ratios(seconds['ours'], seconds['earlier']), '{:.2f}x')} the time"]])


def _set_up(programs: Path, corpus: Path, folder: Path, parts: list[str]) -> None:
    """The earlier release writes the data and the model, since only then can both read them."""
    for lang in ("de", "en"):
        shutil.copy(corpus / f"train.{lang}", folder)
        with open(corpus / f"test.{lang}", "rb") as lines:
            (folder / f"test.{lang}").write_bytes(b"".join(islice(lines, TEST_UNITS)))
    _prepare(programs, folder, "data")
    if "decode" in parts:
        _output(programs, f"fairseq-train data {TASK} {MODEL} --disable-validation --max-update 20", folder)
    if "startup" in parts:
        (folder / "large").mkdir()
        write_folder(folder / "large", 13_500_000)
        (folder / "large/prepared.json").unlink()  # its format may be new to the earlier release


def _output(programs: Path, line: str, folder: Path) -> str:
    program, *flags = line.split()
    with running([programs / program, *flags], folder, 2, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        printed = process.communicate()[0].decode()
    if process.returncode:
        sys.exit(f"{program} failed:\n{printed[-3000:]}")
    return printed


def _prepare(programs: Path, folder: Path, out: str = "timed") -> float:
    shutil.rmtree(folder / out, ignore_errors=True)
    flags = f"prepare -s de -t en --train train --valid test --test test --joint-bpe --bpe-merges 4000 --out {out}"
    return measure([programs / "ctx-fairseq", *flags.split()], folder).seconds


def _train(programs: Path, folder: Path) -> float:
    """Seconds for 30 updates of 2+2 windows, after 30 to warm up."""
    flags = "--context 2+2 --max-update 60 --log-interval 30 --log-format simple --disable-validation --no-save"
    printed = _output(programs, f"fairseq-train data {TASK} {MODEL} {flags} --save-dir none", folder)
    speed, tokens = re.findall(r"wps=([\d.]+), ups=[\d.]+, wpb=([\d.]+)", printed)[-1]
    return 30 * float(tokens) / float(speed)


def _decode(programs: Path, folder: Path) -> float:
    """Seconds for beam 8, with every output held to 12 tokens."""
    flags = "--path checkpoints/checkpoint_last.pt --beam 8 --batch-size 32 --min-len 11 --max-len-b 11 --quiet"
    printed = _output(programs, f"fairseq-generate data {TASK} {flags}", folder)
    units, speed = re.findall(r"Translated ([\d,]+) sentences .*\(([\d.]+) sentences/s", printed)[-1]
    return int(units.replace(",", "")) / float(speed)


def _start_up(programs: Path, folder: Path) -> float:
    return first_update(TASKS[OURS], folder / "large", 2, programs / "fairseq-train")


PARTS: dict[str, Callable[[Path, Path], float]] = {
    "prepare": _prepare,
    "train": _train,
    "decode": _decode,
    "startup": _start_up,
}
