"""Records of each step's input files and flags, by which a recipe decides what to skip, redo or refuse."""

import functools
import hashlib
import json
import os
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import file_digest, write_text
from ctx_preprocessing.stored import newest, read_json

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
        state = read_json("run record", path, flags=dict, inputs=dict, outputs=dict)
        inputs, outputs = (
            {os.path.normpath(path.resolve().parent / name): value for name, value in state[key].items()}
            for key in ("inputs", "outputs")
        )
        return cls(state["flags"], inputs, outputs)

    def save(self, path: Path) -> None:
        """Paths are stored relative to the record, so that a project's folder can be moved."""
        state = {"format_version": newest("run record"), **asdict(self)}
        for key in ("inputs", "outputs"):
            state[key] = {os.path.relpath(name, path.resolve().parent): value for name, value in state[key].items()}
        path.parent.mkdir(parents=True, exist_ok=True)
        with write_text(path) as stream:
            json.dump(state, stream, indent=1)

    def changes(self, now: "Record", ignore: Collection[str] = ()) -> list[str]:
        """How the flags and inputs of ``now`` differ from these, in words."""
        flags = [
            {name: value or "given" for name, value in one.flags.items() if name not in ignore} for one in (self, now)
        ]
        values = {name: [one.get(name, "not given") for one in flags] for name in sorted({*flags[0], *flags[1]})}
        changes = [f"{name} was {old} and is now {new}" for name, (old, new) in values.items() if old != new]
        if list(self.inputs.values()) != list(now.inputs.values()):
            unshared = set(self.inputs.values()) ^ set(now.inputs.values())
            files = {Path(name).name for one in (self, now) for name, value in one.inputs.items() if value in unshared}
            changes += [f"{name} differs" for name in sorted(files) or ["the order of the files"]]
        return changes

    def conflict(self, path: Path, folder: Path, ignore: Collection[str] = ()) -> str | None:
        """Why ``folder``, whose record is at ``path``, cannot go on to what this record describes.

        A run may always be given more updates, and one that failed before it saved has nothing to lose.
        """
        has_checkpoints, earlier = any(folder.glob("*.pt")), Record.load(path)
        if earlier is None or not (has_checkpoints or any(folder.glob("*.idx"))):
            return f"{folder} has checkpoints, but no record of how they were made" if has_checkpoints else None
        is_longer = int(self.flags.get("--max-update", 0)) > int(earlier.flags.get("--max-update", 0))
        changes = earlier.changes(self, [*ignore, *["--max-update"] * is_longer])
        return f"{folder} was made in another way: {'; '.join(changes)}" if changes else None

    def changed_files(self) -> list[str]:
        """The inputs and outputs that are gone, or hold something else by now."""
        return [name for name, value in {**self.inputs, **self.outputs}.items() if digest(Path(name)) != value]


def work_folder(usual: Path, pair: str, training_text: Sequence[Path], is_named: bool = False) -> Path:
    """``usual``, unless another pair or corpus has it; then that name with the pair, or with a mark of the corpus too.

    A corpus is the same if its files are in the same folder, or have the same contents. A folder that the user
    ``is_named`` may hold several corpora, but only one pair.
    """
    wanted, place = Record.of(["--pair", pair], training_text), training_text[0].parent.resolve()
    mark = hashlib.sha256(os.fsencode(place)).hexdigest()[:6]
    for folder in (usual, Path(f"{usual}-{pair}"), Path(f"{usual}-{pair}-{mark}")):
        owner = Record.load(folder / "corpus.json") or wanted
        others = {file.name.split(".")[1] for file in folder.glob("data-*/train.*-*.idx")} - {pair}
        if others and is_named:
            raise InputError(f"{folder} holds systems for {min(others)}; choose another --work for {pair}")
        is_same_corpus = owner.inputs.keys() & wanted.inputs.keys() or not owner.changes(wanted)
        if is_named or (not others and owner.flags == wanted.flags and is_same_corpus):
            return folder
    raise InputError(f"{folder} belongs to another corpus; name a folder with --work")


def parse_flags(words: Iterable[str]) -> dict[str, str]:
    """Each flag with its value, which is empty for a switch. As in argparse, the last mention counts."""
    flags, name = {}, ""
    for word in words:
        if word.startswith("--"):
            name, _, flags[word.partition("=")[0]] = word.partition("=")
        else:
            flags[name] = f"{flags.get(name, '')} {word}".strip()
    return {name: value for name, value in flags.items() if not _HARMLESS.fullmatch(name)}


def digests(paths: Iterable[Path]) -> dict[str, str]:
    return {str(path.resolve()): digest(path) for path in paths}


def digest(path: Path) -> str:
    """Of a file's contents, or of those of the files in a folder. Empty if there is neither."""
    if path.is_dir():
        parts = [digest(file) for file in sorted(path.iterdir()) if file.is_file()]
        return hashlib.sha256("".join(parts).encode()).hexdigest()
    return _cached_digest(path.resolve(), path.stat().st_ino, path.stat().st_ctime_ns) if path.exists() else ""


@functools.cache
def _cached_digest(path: Path, inode: int, changed_at: int) -> str:
    """The last two arguments only keep the cache apart, so that a large corpus is read once for a whole report."""
    return file_digest(path)
