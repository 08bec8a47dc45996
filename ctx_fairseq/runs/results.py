"""Finding the runs that belong in a report, and leaving out those that are out of date."""

import glob
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ctx_preprocessing.errors import InputError

from .records import Record, digests, flag_changes

logger = logging.getLogger(__name__)

_DUMP = ".jsonl.gz"


@dataclass(frozen=True)
class Run:
    """The results of one system with one seed on one split, whose files are ``text``."""

    results: Path  # WORK/seedN/SPLIT
    name: str
    text: Sequence[Path]

    def file(self, ending: str) -> Path:
        return self.results / f"{self.name}{ending}"

    def record(self, step: str) -> Record | None:
        return Record.load(self.results.parent / "models" / self.name / "records" / f"{step}.json")

    def flags(self) -> dict[str, str]:
        """Those of training and of the search, apart from what must differ between seeds."""
        records = filter(None, (self.record("run"), self.record(f"{self.results.name}{_DUMP}")))
        return {name: value for record in records for name, value in record.flags.items() if name != "--seed"}

    def why_stale(self, ending: str) -> str | None:
        """Why the file with this ending no longer describes this run on this text, or None if it does."""
        record = self.record(f"{self.results.name}{ending}")
        if record is None:
            return self._why_stale_without_record(ending)
        if changed := [name for step in (self.record("run"), record) if step for name in step.changed_files()]:
            return f"{os.path.relpath(changed[0])} has changed or moved"
        is_about_text = not ending.startswith(".contrastive.")
        if is_about_text and not set(digests(self.text).values()) <= set(record.inputs.values()):
            return "it was made from another text"
        return None

    def _why_stale_without_record(self, ending: str) -> str | None:
        """For the first release's files, and those that a user has put here, there are only dates to go by."""
        model = self.results.parent / "models" / self.name
        newer = [*model.glob("*.pt"), *([] if ending == _DUMP else [self.file(_DUMP), *self.text])]
        if any(file.stat().st_mtime > self.file(ending).stat().st_mtime for file in newer):
            return "it is older than its model or its text"
        return None


def report_flags(
    work: Path, split: str, seeds: Sequence[str], source: Path, reference: Path, encoding: str, text: Sequence[Path]
) -> list[str]:
    """The arguments of ``evaluate`` and ``report`` for every system in ``work`` with these seeds, baseline first."""
    systems: dict[str, list[Run]] = {}
    for seed in seeds:
        for dump in sorted((work / f"seed{seed}" / split).glob(f"[!.]*{_DUMP}")):
            run = Run(dump.parent, dump.name.removesuffix(_DUMP), text)
            others = systems.get(run.name, [])
            reason = run.why_stale(_DUMP) or _unlike(run, others) or _misfit(run, source, reference, encoding)
            if reason:
                logger.warning("leaving %s out of the report, as %s; run its recipe again", dump, reason)
            else:
                systems[run.name] = [*others, run]
    flags = []
    for name, runs in sorted(systems.items(), key=lambda item: (item[0] != "baseline", item[0])):
        flags += ["--system", name, *(str(run.file(_DUMP)) for run in runs)]
        if shuffled := _of_every_run(runs, ".shuffled.txt"):
            flags += ["--shuffled", name, *shuffled]
        flags += [f"--cxmi={name}={file}" for file in _of_every_run(runs, ".cxmi.json")]
        for first in sorted(runs[0].results.glob(f"{glob.escape(name)}.contrastive.*.json")):
            flags += [f"--contrastive={name}={file}" for file in _of_every_run(runs, first.name.removeprefix(name))]
    return flags


def _of_every_run(runs: Sequence[Run], ending: str) -> list[str]:
    """Each run's file with this ending, or none if one is missing or out of date."""
    is_whole = all(run.file(ending).exists() and not run.why_stale(ending) for run in runs)
    return [str(run.file(ending)) for run in runs] if is_whole else []


def _unlike(run: Run, others: Sequence[Run]) -> str | None:
    """Seeds of one system must differ in nothing else."""
    if others and others[0].flags() and run.flags() and (changes := flag_changes(others[0].flags(), run.flags())):
        return f"it differs from {others[0].results.parent.name} ({changes[0]})"
    return None


def _misfit(run: Run, source: Path, reference: Path, encoding: str) -> str | None:
    """A dump without a record has to show by its own lines that it translates this source."""
    from ..analysis.inputs.systems import load

    try:
        if run.record(f"{run.results.name}{_DUMP}") is None:
            load([run.file(_DUMP)], reference, source, encoding)
    except InputError as error:
        return str(error)
    return None
