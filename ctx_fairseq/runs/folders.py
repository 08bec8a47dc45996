"""Choosing a work folder, and keeping two recipes out of one run."""

import hashlib
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ctx_preprocessing.errors import InputError

from .records import Record


def work_folder(usual: Path, pair: str, training_text: Sequence[Path], is_named: bool = False) -> Path:
    """``usual``, unless another pair or corpus has it; then that name with the pair, or with a mark of the corpus too.

    A corpus is the same if its files are in the same folder, or have the same contents. A folder that the user
    ``is_named`` may hold several corpora, but only one pair.
    """
    wanted, place = Record.of(["--pair", pair], training_text), training_text[0].parent.resolve()
    mark = hashlib.sha256(os.fsencode(place)).hexdigest()[:6]
    for folder in (usual, Path(f"{usual}-{pair}"), Path(f"{usual}-{pair}-{mark}")):
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder / "corpus.json", wait=True):
            owner = Record.load(folder / "corpus.json")
            pairs = {file.name.split(".")[1] for file in folder.glob("data-*/train.*-*.idx")}
            if not pairs <= {pair} and is_named:
                raise InputError(f"{folder} holds systems for {min(pairs - {pair})}; choose another --work for {pair}")
            if is_named or (pairs <= {pair} and (owner is None or _is_same_corpus(owner, wanted))):
                wanted.save(folder / "corpus.json")
                return folder
    raise InputError(f"{folder} belongs to another corpus; name a folder with --work")


def _is_same_corpus(owner: Record, wanted: Record) -> bool:
    return owner.flags == wanted.flags and bool(owner.inputs.keys() & wanted.inputs.keys() or not owner.changes(wanted))


@contextmanager
def locked(path: Path, wait: bool = False) -> Iterator[None]:
    """Hold the lock on ``path``, which is a hidden file beside it. A killed process leaves no lock behind."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_name(f".{path.name}.lock"))
    try:
        lock.acquire(timeout=2)  # a recipe that has just ended may need a moment to let go
    except Timeout:
        if not wait:
            raise InputError(f"{path} is in use by another recipe; wait for it, or choose another --name") from None
        print(f"waiting for another recipe to finish {path}", file=sys.stderr)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
