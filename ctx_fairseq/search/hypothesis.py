"""The requests and hypotheses of the search, and finding the current unit in a hypothesis."""

from dataclasses import dataclass, field

import numpy as np

from ctx_fairseq.data.lexicon import EOS, Tokens


@dataclass(frozen=True)
class Request:
    """One source window to translate."""

    source: Tokens
    scope: int = 0  # the first source position that the coverage terms count
    prefix: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=np.int64))  # forced; with </s>, the whole
    may_break: bool = False  # whether the search may generate a break
    unscored: range = range(0)  # later source positions that the coverage terms leave out: the following units
    unit_sizes: tuple[int, ...] = ()  # of the source units to translate, for their length limits; () for one window
    prefix_units: tuple[range, ...] | None = None  # where each unit lies in a prefix that is target context

    def coverage_mask(self) -> np.ndarray:
        """For each source position, whether the coverage terms count it."""
        counted = np.arange(len(self.source.ids)) >= self.scope
        counted[self.unscored.start : self.unscored.stop] = False
        return counted


@dataclass(frozen=True)
class Hypothesis:
    """A whole target window, with its forced prefix and its ``</s>``."""

    ids: np.ndarray  # [T]
    log_probs: np.ndarray  # [T] in nats; a forced prefix has zeros
    attention: np.ndarray | None  # [T,S] without padding, if it was asked for
    score: float
    cut_short: bool = False  # the length limit ended it

    def segments(self, break_id: int) -> list[range]:
        """The positions between the markers, oldest segment first. Some may be empty."""
        ends = np.flatnonzero((self.ids == break_id) | (self.ids == EOS)).tolist()
        return [range(before + 1, end) for before, end in zip([-1, *ends], ends, strict=False)]


@dataclass(frozen=True)
class Output:
    """A hypothesis, read as the translation of one unit."""

    hypothesis: Hypothesis
    segments: list[range]  # up to the one that is taken as the current unit
    context: int  # earlier units in the source that it was made from
    fallback: bool = False  # the breaks were wrong, so the unit has to be or has been translated by itself

    @classmethod
    def generated(cls, hypothesis: Hypothesis, break_id: int, context: int, breaks: int) -> "Output":
        """The current unit is the last segment that is not empty. Unless ``breaks`` come before it, it is wrong."""
        segments = hypothesis.segments(break_id)
        fallback = len(segments) != breaks + 1 or (breaks > 0 and not segments[-1])
        while len(segments) > 1 and not segments[-1]:
            segments.pop()
        return cls(hypothesis, segments, context, fallback)

    @classmethod
    def forced(cls, hypothesis: Hypothesis, request: Request, context: int) -> "Output":
        """The current unit is all that comes after the request's target context."""
        current = range(len(request.prefix), len(hypothesis.ids) - 1)
        return cls(hypothesis, [*(request.prefix_units or ()), current], context)

    @property
    def positions(self) -> list[int]:
        """Those of the current unit and of ``</s>``."""
        return [*self.segments[-1], len(self.hypothesis.ids) - 1]

    @property
    def ids(self) -> np.ndarray:
        return self.hypothesis.ids[self.positions]

    def segment_numbers(self) -> list[int | None]:
        """For each token of the hypothesis, its distance from the current unit; None for a marker."""
        numbers: list[int | None] = [None] * len(self.hypothesis.ids)
        for distance, segment in enumerate(reversed(self.segments)):
            numbers[segment.start : segment.stop] = [distance] * len(segment)
        return numbers
