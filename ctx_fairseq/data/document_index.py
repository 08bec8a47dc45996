"""The document index of a split: the number of each document's first unit."""

import json
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np

from ctx_preprocessing.corpus import TextFile, document_labels
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath, read_lines, write_text
from ctx_preprocessing.stored import FORMAT_VERSION, read_json


def document_index_path(stem: Path) -> Path:
    """``stem`` is a split with its language pair, such as ``DATA/train.de-en``."""
    return Path(f"{stem}.documents.json")


def write_document_index(path: Path, starts: Iterable[int], units: int) -> None:
    with write_text(path) as stream:
        stream.write(json.dumps({"format_version": FORMAT_VERSION, "units": units, "starts": list(map(int, starts))}))


def read_document_index(path: Path, units: int) -> np.ndarray:
    index = read_json(path, units=int, starts=list)
    if index["units"] != units:
        raise InputError(f"{path}: made for {index['units']:,} units, but the split has {units:,}; index it again")
    in_range = all(isinstance(start, int) and 0 <= start < units for start in index["starts"])
    starts = np.array(index["starts"] if in_range else [], dtype=np.int64)
    if len(starts) == 0 or starts[0] != 0 or (np.diff(starts) <= 0).any():
        raise InputError(f"{path}: damaged (the starts must rise from 0 and stay below {units:,})")
    return starts


def starts_from_labels(path: StrPath, units: int, encoding: str = "utf-8") -> list[int]:
    """Read one label per unit, or an OPUS ``.ids`` file. A change of label starts a document."""
    starts, previous, count = [], None, 0
    for number, label in enumerate(document_labels(TextFile(str(path), partial(read_lines, path, encoding)))):
        if not label and number < units:
            raise InputError(f"{path}:{number + 1}: blank; every unit needs a label")
        if label:
            count = number + 1
            if label != previous:
                starts.append(number)
            previous = label
    if count != units:
        raise InputError(f"{path} has {count} labels, but the split has {units} units")
    return starts
