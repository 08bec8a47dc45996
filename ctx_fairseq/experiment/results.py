"""Finding the runs that belong in a report, and leaving out those that are out of date."""

import glob
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .fairseq_flags import SCHEDULE
from .records import Record, digests

logger = logging.getLogger(__name__)

DUMP, AUDIT, CONTROLS = ".jsonl.gz", ".audit", [".shuffled.txt", ".none.txt", ".cxmi.json"]


@dataclass(frozen=True)
class Results:
    """What one system with one seed has written about one split."""

    folder: Path  # WORK/seedN/SPLIT
    name: str

    @property
    def run(self) -> Path:
        return self.folder.parent / "models" / self.name

    def file(self, ending: str) -> Path:
        return self.folder / f"{self.name}{ending}"

    def record(self, ending: str) -> Path:
        return self.run / "records" / f"{self.folder.name}{ending}.json"

    def settings(self) -> Record:
        """The flags of training and of the search."""
        records = filter(None, map(Record.load, (self.run / "records/run.json", self.record(DUMP))))
        return Record({name: value for record in records for name, value in record.flags.items()}, {})

    def stages(self, start: str | None = None) -> list[Path]:
        """The checkpoints that this run was tuned from, with ``--from`` or with fairseq's flags, and then its own.

        ``start`` is the ``--from`` of a run that has no record yet.
        """
        stages = [self.run.parent / name / "model.pt" for name in (start, self.name) if name]
        while record := Record.load(stages[0].parent / "records/run.json"):
            restored = record.flags.get("--restore-file", "") * ("--reset-optimizer" in record.flags)
            given = Path(record.flags.get("--finetune-from-model", restored))
            system = stages[0].parent.parent / given / "model.pt"
            parent = system if str(system.resolve()) in record.inputs else given
            if not parent.is_file() or parent in stages:
                break
            stages.insert(0, parent)
        return stages

    def why_stale(self, ending: str, text: Sequence[Path]) -> str | None:
        """Why the file with this ending no longer describes this run on ``text``, or None if it does."""
        run, record = Record.load(self.run / "records/run.json"), Record.load(self.record(ending))
        if run is None or record is None:
            return "there is no record of how it was made"
        if changed := [*run.changed_files(), *record.changed_files()]:
            return f"{os.path.relpath(changed[0])} has changed or moved"
        if ending in (DUMP, *CONTROLS) and not set(digests(text).values()) <= set(record.inputs.values()):
            return "it was made from another text"
        return None


def system_flags(runs: Sequence[Results], endings: Sequence[str], start: str | None = None) -> list[str]:
    """The arguments of ``evaluate`` and ``report`` for one system, whose runs each have files with these endings."""
    name = runs[0].name
    flags = ["--system", name, *(str(run.file(DUMP)) for run in runs)]
    flags += [f"--training={name}={os.pathsep.join(map(str, run.stages(start)))}" for run in runs]
    for ending in endings:
        kind, files = ending.split(".")[1], [str(run.file(ending)) for run in runs]
        if kind in ("shuffled", "none"):
            flags += ["--shuffled" if kind == "shuffled" else "--no-context", name, *files]
        else:
            flags += [f"--{kind}={name}={file}" for file in files]
    return flags


def current_systems(folders: Sequence[Path], text: Sequence[Path]) -> dict[str, list[Results]]:
    """The runs of each system that has translated ``text`` into ``folders``, one for each seed."""
    systems: dict[str, list[Results]] = {}
    for dump in (dump for folder in folders for dump in sorted(folder.glob(f"[!.]*{DUMP}"))):
        run = Results(dump.parent, dump.name.removesuffix(DUMP))
        first = systems.get(run.name, [run])[0]
        free = ["--seed", *SCHEDULE * run.name.startswith("baseline")]  # a control follows the tokens of each seed
        changes = first.settings().changes(run.settings(), free)
        if reason := run.why_stale(DUMP, text) or (changes and f"it is unlike {first.run} ({changes[0]})"):
            logger.warning("leaving %s out of the report, as %s; run its recipe again", dump, reason)
        else:
            systems.setdefault(run.name, []).append(run)
    return systems


def current_endings(runs: Sequence[Results], text: Sequence[Path]) -> list[str]:
    """The endings of the controls and the results on test sets that are up to date in all ``runs`` of a system."""
    sets = sorted(runs[0].folder.glob(f"{glob.escape(runs[0].name)}.contrastive.*.json"))
    endings = [*CONTROLS, AUDIT, *(file.name.removeprefix(runs[0].name) for file in sets)]
    return [ending for ending in endings if not any(run.why_stale(ending, text) for run in runs)]
