"""One pass over a dump: the attention statistics per word type that Tables 2, 3, 5, 6 and 7 are made of."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..inputs.dump import Record
from ..inputs.words import WordAttention, proportion

POSITIONS = 12  # later positions are pooled with this one


@dataclass(frozen=True)
class WordStatistics:
    """A lower-cased output word. The floats are means over its occurrences; external = earlier + later.

    An occurrence is a win when its external peak beats its internal peak.
    """

    word: str
    freq: int
    external: float
    internal: float
    earlier: float
    later: float
    external_peak: float
    internal_peak: float
    position: float
    external_wins: int
    later_wins: int  # the wins whose peak lies in a later segment

    @property
    def proportion(self) -> float:
        return proportion(self.external, self.internal)

    @property
    def peak_proportion(self) -> float:
        return proportion(self.external_peak, self.internal_peak)


@dataclass(frozen=True)
class AttentionStatistics:
    """A whole dump. The shares are of the attention that went to words, over all occurrences."""

    units: int
    has_context: bool
    has_target_context: bool
    wrong_breaks: int | None  # None without target context
    context_share: float
    earlier_share: float
    later_share: float
    share_by_position: dict[int, float]
    words: list[WordStatistics]  # by falling proportion of external attention

    def frequent(self, min_freq: int = 5) -> list[WordStatistics]:
        return [word for word in self.words if word.freq >= min_freq]


def attention_statistics(records: Iterable[Record]) -> AttentionStatistics:
    """Measure a dump. Memory grows with the vocabulary, not with the number of records."""
    by_word: defaultdict[str, np.ndarray] = defaultdict(lambda: np.zeros(9))
    by_position: defaultdict[int, np.ndarray] = defaultdict(lambda: np.zeros(9))
    shapes: Counter[_Shape] = Counter()
    for record in records:
        shapes[_Shape.of(record)] += 1
        attention = WordAttention.of(record)
        seen: Counter[int] = Counter()
        for word, segment, row in zip(
            attention.target.text, attention.target.segment, _measure(attention), strict=True
        ):
            if segment is not None:
                seen[segment] += 1
                row[-1] = seen[segment]
                by_word[word.lower()] += row
                by_position[min(seen[segment], POSITIONS)] += row

    _, earlier, internal, later, *_ = sum(by_position.values(), np.zeros(9))
    wrong_breaks = _wrong_breaks(shapes)
    return AttentionStatistics(
        units=shapes.total(),
        has_context=any(shape.source_depth for shape in shapes),
        has_target_context=wrong_breaks is not None,
        wrong_breaks=wrong_breaks,
        context_share=proportion(earlier + later, internal),
        earlier_share=proportion(earlier, internal + later),
        later_share=proportion(later, internal + earlier),
        share_by_position={at: _means("", by_position[at]).proportion for at in sorted(by_position)},
        words=sorted((_means(*item) for item in by_word.items()), key=lambda word: (-word.proportion, word.word)),
    )


def _measure(attention: WordAttention) -> np.ndarray:
    """A summable row per target word, in the order that `_means` unpacks. The caller fills in the position."""
    parts = attention.by_segment()
    earlier_peak, internal_peak, later_peak = parts.max(axis=2)
    external_peak = np.maximum(earlier_peak, later_peak)
    wins = external_peak > internal_peak + 1e-9  # 0.1 + 0.2 does not beat 0.3
    ones = np.ones(len(wins))
    later_wins = wins & (later_peak > earlier_peak)
    return np.array([ones, *parts.sum(axis=2), external_peak, internal_peak, wins, later_wins, ones]).T


def _means(word: str, sums: np.ndarray) -> WordStatistics:
    freq, earlier, internal, later, external_peak, internal_peak, wins, later_wins, position = sums.tolist()
    return WordStatistics(
        word=word,
        freq=round(freq),
        external=(earlier + later) / freq,
        internal=internal / freq,
        earlier=earlier / freq,
        later=later / freq,
        external_peak=external_peak / freq,
        internal_peak=internal_peak / freq,
        position=position / freq,
        external_wins=round(wins),
        later_wins=round(later_wins),
    )


@dataclass(frozen=True)
class _Shape:
    """What a record shows of its window."""

    source_depth: int
    target_breaks: int
    ends_in_break: bool
    target_window: int | None
    fallback: bool | None

    @classmethod
    def of(cls, record: Record) -> "_Shape":
        breaks = record.target_breaks
        ends_in_break = breaks > 0 and 0 not in record.target_segment and 0 in record.source_segment
        return cls(record.source_depth, breaks, ends_in_break, record.target_window, record.fallback)


def _wrong_breaks(shapes: Counter[_Shape]) -> int | None:
    """Count the outputs with wrong breaks: by the decoder's own word, else against what the window calls for."""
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

    def is_wrong(shape: _Shape) -> bool:
        if shape.fallback is not None:
            return shape.fallback
        return shape.ends_in_break or shape.target_breaks != min(shape.source_depth, full)

    return sum(count for shape, count in shapes.items() if is_wrong(shape))
