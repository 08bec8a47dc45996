"""What a window is. Training, every decoder and the ``windows`` command ask this module."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from ctx_preprocessing.errors import InputError

from .lexicon import EOS, UNK, Lexicon
from .vocabulary import Tokens, Vocabulary

MARKERS = ("break", "prefix")
MAX_UNITS = 100
MAX_POSITIONS = 1024  # on each side, by fairseq's default


@dataclass(frozen=True)
class Window:
    """N+M: the current unit, with N-1 units before it on the source side and M-1 on the target side."""

    source: int = 1
    target: int = 1
    marker: str = "break"

    def __post_init__(self) -> None:
        if not 1 <= self.target <= self.source <= MAX_UNITS:
            raise InputError(f"--context {self}: a window N+M needs 1 <= M <= N <= {MAX_UNITS}")
        if self.marker not in MARKERS:
            raise InputError(f"--context-marker {self.marker}: choose {' or '.join(MARKERS)}")
        if self.marker == "prefix" and self.target > 1:
            raise InputError(f"--context-marker prefix marks source context only; --context {self} needs break")

    @classmethod
    def parse(cls, text: str | None, marker: str | None = None) -> "Window":
        match = re.fullmatch(r"\s*([0-9]{1,9})\s*\+\s*([0-9]{1,9})\s*", "1+1" if text is None else str(text))
        if not match:
            raise InputError(f"--context {text}: expected N+M, the source and target units in a window, such as 2+1")
        return cls(int(match[1]), int(match[2]), marker or "break")

    def narrowed(self, text: str) -> "Window":
        """The window ``text``, if a model trained with this one has met it at the start of its documents."""
        wanted = Window.parse(text)
        if wanted.source > self.source or wanted.target != min(wanted.source, self.target):
            possible = ", ".join(f"{n}+{min(n, self.target)}" for n in range(self.source, 0, -1))
            raise InputError(f"--context {wanted} conflicts with the checkpoint, a {self} model; it takes {possible}")
        return replace(wanted, marker=self.marker)

    def __str__(self) -> str:
        return f"{self.source}+{self.target}"


class Units(Protocol):
    """One side of a corpus. Sizes and ids include each unit's ``</s>``."""

    sizes: np.ndarray

    def ids(self, unit: int) -> np.ndarray: ...

    def spellings(self, unit: int) -> list[str]: ...


class UnitList:
    """Units that are held in memory."""

    def __init__(self, units: Sequence[Tokens]) -> None:
        self.units = units
        self.sizes = np.array([len(unit.ids) for unit in units], dtype=np.int32)

    def ids(self, unit: int) -> np.ndarray:
        return self.units[unit].ids

    def spellings(self, unit: int) -> list[str]:
        return list(self.units[unit].spellings.values())


@dataclass(frozen=True)
class Framing:
    """How a model wants its windows: their size and marker, the ids, and the most tokens on each side."""

    window: Window
    source: Vocabulary
    target: Vocabulary
    max_source: int = MAX_POSITIONS
    max_target: int = MAX_POSITIONS

    @classmethod
    def of(
        cls, window: Window, lexicon: Lexicon, max_source: int = MAX_POSITIONS, max_target: int = MAX_POSITIONS
    ) -> "Framing":
        source = Vocabulary(lexicon.source_symbols, prefixed=window.marker == "prefix")
        return cls(window, source, Vocabulary(lexicon.target_symbols), max_source, max_target)

    def target_context(self, context: int) -> int:
        """How many target units go with ``context`` earlier source units."""
        return min(context, self.window.target - 1)


class Windows:
    """The window of each unit of a corpus. Only sizes are computed ahead; tokens are joined when asked for.

    ``context`` holds each window's number of earlier source units: as many as the window, the document and ``most``
    allow, less the oldest ones while a side is too long.
    """

    def __init__(
        self,
        framing: Framing,
        source: Units,
        target: Units | None,
        doc_starts: np.ndarray,
        most: np.ndarray | None = None,
    ) -> None:
        self.framing, self.source_units, self.target_units, self.doc_starts = framing, source, target, doc_starts
        self.context = np.zeros(len(source.sizes), dtype=np.int8)
        self.source_sizes = source.sizes.astype(np.int32)
        self.target_sizes = np.zeros_like(self.source_sizes) if target is None else target.sizes.astype(np.int32)
        growing = np.ones(len(self), dtype=bool)
        for distance in range(1, min(framing.window.source, len(self))):
            beyond_start = doc_starts + distance - 1
            growing[beyond_start[beyond_start < len(self)]] = False
            if most is not None:
                growing &= most >= distance
            self._grow(growing[distance:], distance)

    def _grow(self, growing: np.ndarray, distance: int) -> None:
        """Add the unit at ``distance`` to the windows that have room for it; the others stop growing."""
        framing = self.framing
        more_source = self.source_units.sizes[:-distance] - framing.source.prefixed  # a prefix needs no break
        growing &= self.source_sizes[distance:] + more_source <= framing.max_source
        if self.target_units is not None and distance < framing.window.target:
            more_target = self.target_units.sizes[:-distance]
            growing &= self.target_sizes[distance:] + more_target <= framing.max_target
            self.target_sizes[distance:] += more_target * growing
        self.source_sizes[distance:] += more_source * growing
        self.context[distance:] += growing

    def __len__(self) -> int:
        return len(self.context)

    def document(self, unit: int) -> int:
        return int(np.searchsorted(self.doc_starts, unit, side="right")) - 1

    def source(self, unit: int, context: int | None = None) -> Tokens:
        """The source window; with ``context``, one with that many earlier units."""
        context = self.context.item(unit) if context is None else context
        return _join(self.source_units, range(unit - context, unit + 1), self.framing.source)

    def target(self, unit: int) -> Tokens:
        assert self.target_units is not None
        context = self.framing.target_context(self.context.item(unit))
        return _join(self.target_units, range(unit - context, unit + 1), self.framing.target)


def _join(side: Units, units: range, vocabulary: Vocabulary) -> Tokens:
    parts = [side.ids(unit) for unit in units]
    spellings: dict[int, str] = {}
    start = 0
    for unit, ids in zip(units, parts, strict=True):
        if words := side.spellings(unit):
            spellings.update(zip((np.flatnonzero(ids == UNK) + start).tolist(), words, strict=True))
        start += len(ids) - vocabulary.prefixed
    return Tokens(np.concatenate([*as_context(parts[:-1], vocabulary), parts[-1]]), spellings)


def as_context(units: Sequence[np.ndarray], vocabulary: Vocabulary) -> list[np.ndarray]:
    """Mark units as context: a break takes the place of each ``</s>``, or each token becomes its ``cc_`` twin."""
    if vocabulary.prefixed:
        return [ids[:-1] + vocabulary.context_offset for ids in units]
    return [np.where(ids == EOS, vocabulary.break_id, ids) for ids in units]


def source_segments(windows: Windows, unit: int, context: int) -> list[int | None]:
    """For each token of ``windows.source(unit, context)``, its distance from the current unit; None for a marker."""
    numbers: list[int | None] = []
    for distance in range(context, -1, -1):
        numbers += [distance] * (windows.source_units.sizes.item(unit - distance) - 1)
        if distance == 0 or not windows.framing.source.prefixed:
            numbers.append(None)
    return numbers


def join_window(units: Sequence[Tokens], vocabulary: Vocabulary, max_tokens: int) -> Tokens:
    """One side of a window from units that are given outright, shedding the oldest as `Windows` does."""
    framing = Framing(Window(len(units)), vocabulary, vocabulary, max_tokens)
    return Windows(framing, UnitList(units), None, np.zeros(1, dtype=np.int64)).source(len(units) - 1)
