"""A record of the files and flags from which a step made its outputs."""

import functools
import hashlib
import json
import os
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ctx_preprocessing.files import write_text
from ctx_preprocessing.stored import FORMAT_VERSION, read_json

# Flags of fairseq-train that change how a run is logged, saved or fed, but not what the model learns.
_HARMLESS = re.compile(
    r"--(log-.*|no-progress-bar|tensorboard-logdir|wandb-project|aim-.*|num-workers|data-buffer-size|keep-.*"
    r"|save-interval.*|no-epoch-checkpoints|disable-validation)"
)


@dataclass(frozen=True)
class Record:
    """Files are mapped to digests of their contents, so that neither their dates nor the spelling of a path counts."""

    flags: dict[str, str]
    inputs: dict[str, str]
    outputs: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, flags: Iterable[str], inputs: Iterable[Path], outputs: Iterable[Path] = ()) -> "Record":
        return cls(parse_flags(flags), digests(inputs), digests(outputs))

    @classmethod
    def load(cls, path: Path) -> "Record | None":
        if not path.exists():
            return None
        state = read_json(path, flags=dict, inputs=dict, outputs=dict)
        inputs, outputs = (
            {os.path.normpath(path.resolve().parent / name): value for name, value in state[key].items()}
            for key in ("inputs", "outputs")
        )
        return cls(state["flags"], inputs, outputs)

    def save(self, path: Path) -> None:
        """Paths are stored relative to the record, so that a project's folder can be moved."""
        state = {"format_version": FORMAT_VERSION, **asdict(self)}
        for key in ("inputs", "outputs"):
            state[key] = {os.path.relpath(name, path.resolve().parent): value for name, value in state[key].items()}
        path.parent.mkdir(parents=True, exist_ok=True)
        with write_text(path) as stream:
            json.dump(state, stream, indent=1)

    def changes(self, now: "Record") -> list[str]:
        """How the flags and inputs of ``now`` differ from these, in words."""
        old, new = set(self.inputs.values()), set(now.inputs.values())
        files = {Path(name).name for name, value in (*self.inputs.items(), *now.inputs.items()) if value in old ^ new}
        if not files and list(self.inputs.values()) != list(now.inputs.values()):
            files = {"the order of the files"}
        return flag_changes(self.flags, now.flags) + [f"{name} differs" for name in sorted(files)]

    def changed_files(self) -> list[str]:
        """The inputs and outputs that are gone, or hold something else by now."""
        return [name for name, value in {**self.inputs, **self.outputs}.items() if digest(Path(name)) != value]


def parse_flags(words: Iterable[str]) -> dict[str, str]:
    """Each flag with its value, which is empty for a switch. As in argparse, the last mention counts."""
    flags, name = {}, ""
    for word in words:
        if word.startswith("--"):
            name, _, flags[word.partition("=")[0]] = word.partition("=")
        else:
            flags[name] = f"{flags.get(name, '')} {word}".strip()
    return {name: value for name, value in flags.items() if not _HARMLESS.fullmatch(name)}


def flag_changes(before: dict[str, str], now: dict[str, str]) -> list[str]:
    def shown(flags: dict[str, str], name: str) -> str:
        return flags.get(name, "not given") or "given"

    names = sorted(name for name in before.keys() | now.keys() if before.get(name) != now.get(name))
    return [f"{name} was {shown(before, name)} and is now {shown(now, name)}" for name in names]


def digests(paths: Iterable[Path]) -> dict[str, str]:
    return {str(path.resolve()): digest(path) for path in paths}


def digest(path: Path) -> str:
    """Of a file's contents, or of those of the files in a folder. Empty if there is neither."""
    if path.is_dir():
        parts = [digest(file) for file in sorted(path.iterdir()) if file.is_file()]
        return hashlib.sha256("".join(parts).encode()).hexdigest()
    return _file_digest(path.resolve(), path.stat().st_ino, path.stat().st_ctime_ns) if path.exists() else ""


@functools.cache
def _file_digest(path: Path, inode: int, changed_at: int) -> str:
    """The last two arguments only keep the cache apart, so that a large corpus is read once for a whole report."""
    total = hashlib.sha256()
    with open(path, "rb") as stream:
        while block := stream.read(1 << 20):
            total.update(block)
    return total.hexdigest()
