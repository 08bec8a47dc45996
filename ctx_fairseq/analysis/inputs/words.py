"""Merging a dump's pieces into words, each with its attention inside and outside its own segment.

The segment numbers of an output with the wrong number of breaks cannot be trusted: with a break missing, the words of
the previous unit seem to be current words that attend to the context.
"""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ctx_fairseq.data.dump import Record, guess_tokenizer
from ctx_preprocessing.tokenization import tokenization_class


@dataclass(frozen=True)
class Words:
    """Merged pieces. Markers stay, each as a word of its own with the segment None."""

    text: list[str]
    segment: list[int | None]
    starts: list[int]  # the index of each word's first piece


def merge_pieces(
    pieces: Sequence[str], segments: Sequence[int | None] | None = None, tokenizer: str | None = None
) -> Words:
    """Join pieces into words, never across a marker or a segment's end.

    ``tokenizer`` is the kind of tokenization that made the pieces. Without it, the pieces themselves tell.
    """
    words_of = tokenization_class(tokenizer or guess_tokenizer(pieces)).words
    words, offset = Words([], [], []), 0
    for segment, run in itertools.groupby(segments or [0] * len(pieces)):
        part = pieces[offset : offset + len(list(run))]
        for start, text in enumerate(part) if segment is None else words_of(part):
            words.text.append(text)
            words.segment.append(segment)
            words.starts.append(offset + start)
        offset += len(part)
    return words


@dataclass(frozen=True)
class WordAttention:
    """A record's attention between words: the columns of a word's pieces add up, and their rows average."""

    source: Words
    target: Words
    weights: np.ndarray  # [target words, source words]

    @classmethod
    def of(cls, record: Record) -> "WordAttention":
        source = merge_pieces(record.source, record.source_segment, record.tokenizer)
        target = merge_pieces(record.target, record.target_segment, record.tokenizer)
        sums = np.add.reduceat(np.add.reduceat(record.attention, source.starts, axis=1), target.starts, axis=0)
        return cls(source, target, sums / np.diff([*target.starts, len(record.target)])[:, None])

    def by_segment(self) -> np.ndarray:
        """The weights on earlier segments, on the word's own, and on later ones: [3, target words, source words].

        The rows and columns of markers are zero in all three.
        """
        source = np.array(self.source.segment, dtype=float)[None, :]  # None becomes NaN, which compares false
        target = np.array(self.target.segment, dtype=float)[:, None]
        return np.array([source > target, source == target, source < target]) * self.weights

    def external_share(self, word: str | None = None) -> float:
        """The proportion of external attention over all output words, or over the occurrences of one."""
        parts = self.by_segment()
        if word is not None:
            parts = parts[:, [text.lower() == word.lower() for text in self.target.text]]
        earlier, internal, later = parts.sum(axis=(1, 2))
        return proportion(earlier + later, internal)


def proportion(external: float, internal: float) -> float:
    """external / (external + internal), or 0 when all attention went to markers."""
    return float(external / (external + internal)) if external else 0.0


@dataclass(frozen=True)
class Shape:
    """What a record shows of its window. A dump has only a few shapes, so a reader can sort its records by them."""

    source_depth: int
    target_breaks: int
    ends_in_break: bool
    target_window: int | None
    fallback: bool | None

    @classmethod
    def of(cls, record: Record) -> "Shape":
        breaks = record.target_breaks
        ends_in_break = breaks > 0 and 0 not in record.target_segment and 0 in record.source_segment
        return cls(record.source_depth, breaks, ends_in_break, record.target_window, record.fallback)


def wrong_shapes(shapes: Counter[Shape]) -> set[Shape] | None:
    """Of all the shapes in a dump, those with wrong breaks; None for a dump without target context.

    A record's own ``fallback`` mark decides. Without one, its breaks are compared with what the window calls for.
    """
    if not shapes:
        return None
    stated = next((shape.target_window for shape in shapes if shape.target_window), None)
    if stated:
        full = stated - 1
    else:  # the usual number of breaks after a full source window
        deepest = max(shape.source_depth for shape in shapes)
        votes: Counter[int] = Counter()
        for shape, count in shapes.items():
            votes[min(shape.target_breaks, deepest)] += count * (shape.source_depth == deepest)
        full = max(votes, key=lambda breaks: (votes[breaks], breaks))
    if not full and (stated or not any(shape.fallback for shape in shapes)):
        return None

    def is_wrong(shape: Shape) -> bool:
        if shape.fallback is not None:
            return shape.fallback
        return shape.ends_in_break or shape.target_breaks != min(shape.source_depth, full)

    return set(filter(is_wrong, shapes))


def trusted(records: Iterable[Record]) -> list[bool]:
    """For each record of a whole dump, whether its breaks are right."""
    shapes = [Shape.of(record) for record in records]
    wrong = wrong_shapes(Counter(shapes)) or set()
    return [shape not in wrong for shape in shapes]
