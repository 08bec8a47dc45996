"""Deciding whether a recipe's step is skipped, redone or refused, and running it."""

import re
import shutil
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import write_text

from .records import Record, digests

_SECONDS_BETWEEN_LINES = 60  # of progress, where there is no terminal to draw a bar on


class MadeDifferently(InputError):
    """A folder holds work that this command would not have made."""


def claim(path: Path, wanted: Record, folder: Path, results: Sequence[Path] = (), overwrite: bool = False) -> None:
    """Record at ``path`` what ``folder`` is to be made from, and protect it if it was made from something else.

    With ``overwrite``, such a folder is deleted, together with its ``results``. A run may always be given more updates.
    """
    changes = []
    if any(folder.glob("*.pt")) or any(folder.glob("*.idx")):  # a run that failed before it saved has nothing to lose
        if earlier := Record.load(path):
            changes = _with_updates_of(wanted, earlier).changes(wanted)
        elif (last := folder / "checkpoint_last.pt").exists():
            from .unrecorded import training_changes  # imports fairseq

            changes = training_changes(last, wanted.flags)
    if changes and not overwrite:
        raise MadeDifferently(f"{folder} was made in another way: {'; '.join(changes)}")
    if changes:
        for file in results:
            file.unlink(missing_ok=True)
        shutil.rmtree(folder)
    wanted.save(path)


def _with_updates_of(wanted: Record, earlier: Record) -> Record:
    before, now = (record.flags.get("--max-update", "") for record in (earlier, wanted))
    is_longer = before.isdigit() and now.isdigit() and int(now) > int(before)
    return replace(earlier, flags={**earlier.flags, "--max-update": now}) if is_longer else earlier


def is_done(path: Path, wanted: Record, outputs: Sequence[Path]) -> bool:
    """Whether the record at ``path`` shows that ``outputs``, as they are now, were made as ``wanted`` says."""
    earlier, made = Record.load(path), digests(outputs)
    if earlier is None or earlier.changes(wanted) or not all(made.values()):
        return False
    if list(earlier.outputs.values()) != list(made.values()):
        return False
    if earlier != (now := replace(wanted, outputs=made)):  # the same files in another place
        now.save(path)
    return True


def execute(command: Sequence[str], log: Path | None = None, stdout: Path | None = None, updates: int = 0) -> None:
    """Run ``command``. All that it prints is added to ``log``, or its standard output becomes the file ``stdout``.

    ``updates`` is the length of a training run, whose progress is then shown.
    """
    if log is None:
        with write_text(stdout) if stdout else nullcontext(sys.stderr) as stream:
            if status := subprocess.call(command, stdout=stream):
                raise SystemExit(status)  # our own commands have said why
        return
    last: deque[str] = deque(maxlen=3)
    with (
        open(log, "a", encoding="utf-8", buffering=1) as file,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace") as process,
    ):

        def lines() -> Iterable[str]:
            for line in process.stdout or ():
                file.write(line)
                last.append(line[:1000].rstrip())
                yield line

        show_progress(lines(), updates, log.parent.name)
    if process.returncode:
        print(*last, sep="\n", file=sys.stderr)
        raise InputError(f"{command[0]} failed; see {log}")


def show_progress(log: Iterable[str], updates: int, name: str) -> None:
    """Follow fairseq's log, with a bar on a terminal and a line now and then elsewhere. Both give the time left."""
    from tqdm import tqdm

    bar, first, shown = None, (0, 0.0), -float("inf")
    for line in log:
        if not (updates and (match := re.search(r'train_inner.*num_updates(?:=|": ")(\d+)', line))):
            continue
        done, now = int(match[1]), time.monotonic()
        if bar is None:  # the pace is taken from here on, so neither starting up nor an earlier part counts
            bar, first = tqdm(desc=name, initial=done, total=updates, unit=" updates", disable=None), (done, now)
        elif not bar.disable:
            bar.update(done - bar.n)
        elif done > first[0] and now - shown >= _SECONDS_BETWEEN_LINES:
            left, shown = (updates - done) * (now - first[1]) / (done - first[0]), now
            print(f"[{name}] update {done} of {updates}, {tqdm.format_interval(left)} left", file=sys.stderr)
    if bar is not None:
        bar.close()
