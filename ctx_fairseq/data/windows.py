"""Building windows: a unit with its context. Training, every decoder and the analysis use this one definition.

A source window is the model's prompt if it has one, the earlier units, the current unit, the following units and
``</s>``. A token's *segment* says how many units it lies before the current one: 0 in that unit, negative after it,
and None for a token that is no unit's text.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple, Protocol

import numpy as np

from ctx_preprocessing.errors import InputError

from .context_kinds import NO_MARKER, ContextKind, UnitPairs, chosen_kinds, marker_symbols
from .lexicon import EOS, SPECIAL_SYMBOLS, UNK, Lexicon, TokenIds, Tokens

MARKERS = ("break", "prefix")
UNMARKED = "none"  # in place of a marker: units are joined with nothing between them
MAX_UNITS = 100
MAX_POSITIONS = 1024  # on each side, by fairseq's default


@dataclass(frozen=True)
class Window:
    """N+M: the current unit, with N-1 units before it on the source side and M-1 on the target side.

    ``kinds`` holds any other context on the source side, such as following units or speaker tags.
    """

    source: int = 1
    target: int = 1
    marker: str = "break"
    kinds: tuple[ContextKind, ...] = ()

    def __post_init__(self) -> None:
        if not 1 <= self.target <= self.source <= MAX_UNITS:
            raise InputError(f"--context {self}: a window N+M needs 1 <= M <= N <= {MAX_UNITS}")
        if self.marker not in (*MARKERS, UNMARKED):
            raise InputError(f"--context-marker {self.marker}: choose {', '.join(MARKERS)} or {UNMARKED}")
        if self.marker == "prefix" and self.target > 1:
            raise InputError(f"--context-marker prefix marks source context only; --context {self} needs break")
        if self.marker == UNMARKED and self.source != self.target:
            raise InputError(f"--context-marker none needs as many target as source units, but --context is {self}")
        if self.marker == UNMARKED and self.kinds:
            raise InputError(f"{self.kinds[0].flag()} adds markers, so it conflicts with --context-marker none")

    @classmethod
    def parse(cls, text: str | None, marker: str | None = None, kinds: Mapping[str, Any] | None = None) -> "Window":
        """From the flags: ``Window.parse("2+1", "break", {"following": 1})``."""
        match = re.fullmatch(r"\s*([0-9]{1,9})\s*\+\s*([0-9]{1,9})\s*", "1+1" if text is None else str(text))
        if not match:
            raise InputError(f"--context {text}: expected N+M, the source and target units in a window, such as 2+1")
        return cls(int(match[1]), int(match[2]), marker or "break", chosen_kinds(kinds or {}))

    def narrowed(self, text: str) -> "Window":
        """This window cut down to ``text`` (N+M). Only the sizes that occur at a document's start are allowed."""
        wanted = Window.parse(text)
        if wanted.source > self.source or wanted.target != min(wanted.source, self.target):
            possible = ", ".join(f"{n}+{min(n, self.target)}" for n in range(self.source, 0, -1))
            raise InputError(f"--context {wanted} conflicts with the checkpoint, a {self} model; it takes {possible}")
        return replace(self, source=wanted.source, target=wanted.target)

    @property
    def settings(self) -> dict[str, Any]:
        """The ``kinds`` as `parse` takes them."""
        return {kind.name: kind.value for kind in self.kinds}

    @property
    def following(self) -> int:
        """The number of source units after the current one."""
        return max((kind.later_units for kind in self.kinds), default=0)

    @property
    def reads_speakers(self) -> bool:
        return any(kind.reads_speakers for kind in self.kinds)

    def require_speaker_tags(self) -> None:
        """Refuse --speakers unless the model was trained with --speaker-tags."""
        if not self.reads_speakers:
            raise InputError("--speakers: this model was not trained with --speaker-tags")

    @property
    def has_context(self) -> bool:
        return self.source > 1 or self.following > 0

    def unit_ranges(self, docs: Sequence[int]) -> list[range]:
        """The source units of each unit's window, given each unit's document, before any is shed for its length."""
        ranges: list[range] = []
        for _, members in groupby(docs):
            start, end = len(ranges), len(ranges) + len(list(members))
            ranges += [
                range(max(unit - self.source + 1, start), min(unit + self.following + 1, end))
                for unit in range(start, end)
            ]
        return ranges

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
    source: TokenIds
    target: TokenIds
    max_source: int = MAX_POSITIONS
    max_target: int = MAX_POSITIONS

    @classmethod
    def of(
        cls, window: Window, lexicon: Lexicon, max_source: int = MAX_POSITIONS, max_target: int = MAX_POSITIONS
    ) -> "Framing":
        """Both sides get the markers' ids, so that a model can share one embedding table between them."""
        shared: dict[str, Any] = {"separates": window.marker != UNMARKED, "markers": marker_symbols(window.kinds)}
        banned = (*lexicon.banned, SPECIAL_SYMBOLS[UNK])
        source = TokenIds(lexicon.source_symbols, window.marker == "prefix", prompt=lexicon.prompt, **shared)
        return cls(window, source, TokenIds(lexicon.target_symbols, banned=banned, **shared), max_source, max_target)

    def target_context(self, context: int) -> int:
        """How many target units go with ``context`` earlier source units."""
        return min(context, self.window.target - 1)

    @property
    def max_source_unit(self) -> int:
        """The most tokens of a source unit that still leave room for the prompt and for the unit's own markers."""
        own = UnitPairs(0, 0, 0, speakers=np.ones(1), sizes=np.array([self.max_source]))
        markers = sum(int(kind.marker(own) != NO_MARKER) for kind in self.window.kinds)
        return self.max_source - len(self.source.prompt) - markers


class _Part(NamedTuple):
    """A stretch of a window: the text of one unit, or else markers."""

    ids: Sequence[int] | np.ndarray
    segment: int | None = None


class Windows:
    """The window of each unit of a corpus. Only sizes are computed ahead; tokens are joined when asked for.

    ``context`` and ``following`` hold each window's numbers of earlier and later source units: as many as the window
    and the document allow, and for ``context`` no more than ``most``. A window that is too long sheds its following
    units first, and then its oldest. ``speakers`` has each unit's speaker as a number, 0 if unknown.
    """

    def __init__(
        self,
        framing: Framing,
        source: Units,
        target: Units | None,
        doc_starts: np.ndarray,
        most: np.ndarray | None = None,
        speakers: np.ndarray | None = None,
    ) -> None:
        self.framing, self.source_units, self.target_units, self.doc_starts = framing, source, target, doc_starts
        self.speakers = speakers
        self.context = np.zeros(len(source.sizes), dtype=np.int8)
        self.following = np.zeros_like(self.context)
        self.source_sizes = source.sizes.astype(np.int32)
        self.target_sizes = np.zeros_like(self.source_sizes) if target is None else target.sizes.astype(np.int32)
        self.source_sizes += len(framing.source.prompt) + self._marker_counts(0, slice(None), slice(None))
        self._add_following(self._add_earlier(most))

    def _add_earlier(self, most: np.ndarray | None) -> np.ndarray:
        """Add one earlier unit at a time to all windows. Returns for each whether the source side had room for all."""
        framing = self.framing
        growing, has_room = np.ones(len(self), dtype=bool), np.ones(len(self), dtype=bool)
        for distance in range(1, min(framing.window.source, len(self))):
            beyond_start = self.doc_starts + distance - 1
            growing[beyond_start[beyond_start < len(self)]] = False
            if most is not None:
                growing &= most >= distance
            now, then = slice(distance, None), slice(-distance)
            more_source = self._marker_counts(distance, now, then) + framing.source.has_breaks - 1
            more_source = more_source + self.source_units.sizes[then]
            fits = self.source_sizes[now] + more_source <= framing.max_source
            has_room[now] &= fits | ~growing[now]
            growing[now] &= fits
            if self.target_units is not None and distance < framing.window.target:
                more_target = self.target_units.sizes[then] + (framing.target.has_breaks - 1)
                growing[now] &= self.target_sizes[now] + more_target <= framing.max_target
                self.target_sizes[now] += more_target * growing[now]
            self.source_sizes[now] += more_source * growing[now]
            self.context[now] += growing[now]
        return has_room

    def _add_following(self, growing: np.ndarray) -> None:
        """Add one later unit at a time to the windows that are still ``growing``."""
        for distance in range(1, min(self.framing.window.following + 1, len(self))):
            beyond_end = np.append(self.doc_starts[1:], len(self)) - distance
            growing[beyond_end[beyond_end >= 0]] = False
            now, then = slice(-distance), slice(distance, None)
            more = self._marker_counts(-distance, now, then) - 1 + self.source_units.sizes[then]
            growing[now] &= self.source_sizes[now] + more <= self.framing.max_source
            self.source_sizes[now] += more * growing[now]
            self.following[now] += growing[now]

    def _marker_counts(self, segment: int, current: slice, other: slice) -> Any:
        """How many markers the kinds of context put before each ``other`` unit: an array, or one number for all."""
        pairs = UnitPairs(segment, current, other, self.speakers, self.source_units.sizes)
        return sum(np.int32(kind.marker(pairs) != NO_MARKER) for kind in self.framing.window.kinds)

    def __len__(self) -> int:
        return len(self.context)

    def document(self, unit: int) -> int:
        return int(np.searchsorted(self.doc_starts, unit, side="right")) - 1

    def unit(self, unit: int) -> Tokens:
        """A source unit by itself, without context, prompt or markers."""
        ids = self.source_units.ids(unit)
        return Tokens(ids, _spellings(self.source_units, unit, ids, 0))

    def source(self, unit: int, context: int | None = None) -> Tokens:
        """The source window; with ``context``, one with that many earlier units."""
        token_ids, stretches, start = self.framing.source, [], 0
        spellings: dict[int, str] = {}
        for ids, segment in self._parts(unit, context):
            if segment is not None:
                spellings.update(_spellings(self.source_units, unit - segment, ids, start))
                if segment > 0 and token_ids.prefixed:
                    ids = np.add(ids, token_ids.context_offset)
            stretches.append(ids)
            start += len(ids)
        return Tokens(np.concatenate(stretches), spellings)

    def segments(self, unit: int, context: int | None = None) -> list[int | None]:
        """The segment of each token of ``source(unit, context)``."""
        return [segment for ids, segment in self._parts(unit, context) for _ in ids]

    def span(self, unit: int, context: int | None = None, oldest: int = 0) -> range:
        """The positions in ``source(unit, context)`` of the current unit and the ``oldest`` units before it."""
        starts, position = {}, 0
        for ids, segment in self._parts(unit, context):
            starts[segment], position = position, position + len(ids)
        return range(starts[oldest], starts[0] + self.source_units.sizes.item(unit) - 1)

    def _parts(self, unit: int, context: int | None) -> Iterator[_Part]:
        """The layout of a source window."""
        token_ids = self.framing.source
        context = self.context.item(unit) if context is None else context
        if len(token_ids.prompt):
            yield _Part(token_ids.prompt)
        for segment in range(context, -self.following.item(unit) - 1, -1):
            for kind in self.framing.window.kinds:
                pairs = UnitPairs(segment, unit, unit - segment, self.speakers, self.source_units.sizes)
                if (marker := int(kind.marker(pairs))) != NO_MARKER:
                    yield _Part([token_ids.marker_ids[kind.markers[marker]]])
            yield _Part(self.source_units.ids(unit - segment)[:-1], segment)
            if segment > 0 and token_ids.has_breaks:
                yield _Part([token_ids.break_id])
        yield _Part([EOS])

    def target(self, unit: int) -> Tokens:
        """The target window."""
        assert self.target_units is not None
        units = range(unit - self.framing.target_context(self.context.item(unit)), unit + 1)
        return _joined(self.target_units, units, self.framing.target)


def _spellings(side: Units, unit: int, ids: Sequence[int] | np.ndarray, start: int) -> dict[int, str]:
    """The unit's unknown words by their positions, if its ``ids`` begin at ``start``."""
    words = side.spellings(unit)
    return dict(zip((np.flatnonzero(np.equal(ids, UNK)) + start).tolist(), words, strict=True)) if words else {}


def _joined(side: Units, units: range, token_ids: TokenIds) -> Tokens:
    """The last of ``units``, with the others as its context."""
    plain = [side.ids(unit) for unit in units]
    stretches, start = [*as_context(plain[:-1], token_ids), plain[-1]], 0
    spellings: dict[int, str] = {}
    for unit, ids, stretch in zip(units, plain, stretches, strict=True):
        spellings.update(_spellings(side, unit, ids, start))
        start += len(stretch)
    return Tokens(np.concatenate(stretches), spellings)


def as_context(units: Sequence[np.ndarray], token_ids: TokenIds) -> list[np.ndarray]:
    """Mark units as context. Each loses its ``</s>``, for a break, for ``cc_`` on every token, or for nothing."""
    if token_ids.has_breaks:
        return [np.where(ids == EOS, token_ids.break_id, ids) for ids in units]
    return [ids[:-1] + token_ids.prefixed * token_ids.context_offset for ids in units]


def join_window(units: Sequence[Tokens], token_ids: TokenIds, max_tokens: int) -> Tokens:
    """One side of a window from its units, the current one last. The oldest are dropped while it is too long."""
    framing = Framing(Window(len(units)), token_ids, token_ids, max_tokens)
    return Windows(framing, UnitList(units), None, np.zeros(1, dtype=np.int64)).source(len(units) - 1)
