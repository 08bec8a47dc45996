"""One side of a split on disk: each unit's ids, and the spellings of the words that became ``<unk>``."""

from pathlib import Path
from typing import Any

import numpy as np

from ctx_preprocessing.errors import InputError

from .indexed import Rows, index_path, values_path
from .lexicon import UNK

_SCANNED_TOGETHER = 100_000  # units


def spellings_prefix(prefix: Path) -> Path:
    """Where the spellings are: one row of UTF-8 bytes per unit, with a space after each word."""
    return Path(f"{prefix}.spellings")


class StoredUnits:
    """Memory-mapped, and pickled as its path. Sizes and ids include each unit's final ``</s>``."""

    def __init__(self, prefix: Path, vocabulary_size: int) -> None:
        self._prefix, self._vocabulary_size = prefix.absolute(), vocabulary_size
        self._rows = rows = Rows(prefix)
        self.sizes = rows.sizes
        if self.sizes.min(initial=1) < 1:
            raise InputError(f"{index_path(prefix)}: damaged (a unit lacks its end symbol)")
        if rows.values.view(f"<u{rows.values.itemsize}").max(initial=0) >= vocabulary_size:
            raise InputError(
                f"{values_path(prefix)}: holds ids beyond the {vocabulary_size:,} symbols of its dictionary; "
                "one of the two is damaged or comes from another folder"
            )
        spellings = spellings_prefix(prefix)
        self._spellings = Rows(spellings) if index_path(spellings).exists() or values_path(spellings).exists() else None
        if self._spellings is not None and len(self._spellings) != len(rows):
            raise InputError(f"{index_path(spellings)}: does not belong to {index_path(prefix)}")

    def __len__(self) -> int:
        return len(self.sizes)

    def ids(self, unit: int) -> np.ndarray:
        return self._rows[unit].astype(np.int64)

    def holding(self, wanted: np.ndarray) -> np.ndarray:
        """For each unit, whether it has an id for which ``wanted[id]`` is true."""
        found, start = np.zeros(len(self), dtype=bool), 0
        for first in range(0, len(self), _SCANNED_TOGETHER):
            sizes = self.sizes[first : first + _SCANNED_TOGETHER]
            ends = np.cumsum(sizes, dtype=np.int64)
            hits = wanted[self._rows.values[start : start + ends[-1]]]
            found[first : first + len(sizes)] = np.logical_or.reduceat(hits, ends - sizes)
            start += ends[-1]
        return found

    def spellings(self, unit: int) -> list[str]:
        """One word for each ``<unk>`` in the unit, or none at all if the folder stores none."""
        if self._spellings is None or not self._spellings.sizes[unit]:
            return []
        words = self._spellings[unit].tobytes().decode(errors="replace").split()
        if len(words) != np.count_nonzero(self._rows[unit] == UNK):
            raise InputError(f"{values_path(spellings_prefix(self._prefix))}: damaged at unit {unit}")
        return words

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredUnits, (self._prefix, self._vocabulary_size)
