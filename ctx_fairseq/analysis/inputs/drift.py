"""Finding where translations fall out of step with their reference, because a line was lost or added."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby

_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")  # each Chinese or Japanese character counts as a word
_MATCH = 0.35  # the share of their words that a translation and its reference have in common, at least
_PROBES = 2000  # a longer file is searched from evenly spaced lines
_GAP = 8  # a stretch ends after this many lines that match nothing
# Lines that must match another line's reference. A reference can itself be out of step with its source for a few
# lines, so more are needed unless an empty or missing line shows that something was lost.
_ENOUGH, _ENOUGH_WITH_HOLE = 12, 3


@dataclass(frozen=True)
class Drift:
    """Lines ``first`` to ``last``, counted from 0, translate the reference ``offset`` lines further on."""

    first: int
    last: int
    offset: int


def find_drift(lines: Sequence[str], references: Sequence[str]) -> Drift | None:
    """The first stretch of ``lines`` that fits the reference much better when it is moved up or down.

    Lines that resemble no reference are no evidence, so a weak system has no drift.
    """
    lines = [line.strip() for line in lines]
    count, missing = min(len(lines), len(references)), len(references) - len(lines)
    holes = [len(list(run)) for is_text, run in groupby(lines, bool) if not is_text]
    sizes = sorted({1, 2, 3, abs(missing), sum(holes), max(holes, default=0)} - {0})

    @cache
    def words(text: str) -> frozenset[str]:
        return frozenset(_WORD.findall(text.lower()))

    def lean(line: int, offset: int) -> int:
        """1 if the line fits the reference at ``offset``, -1 if it fits its own, and 0 if that is unclear."""
        found, own = words(lines[line]), words(references[line])
        other = words(references[line + offset]) if 0 <= line + offset < len(references) else frozenset()
        if len(found & own) > _MATCH * len(own):  # by recall, so that a line which also repeats its context fits
            return 0 if offset and _overlap(found, other) >= _overlap(found, own) else -1
        return int(_overlap(found, other) >= max(_MATCH, 2 * _overlap(found, own)))

    def follow(line: int, step: int, offset: int) -> list[int]:
        """The lines on one side of ``line`` that lean the same way."""
        found, at = [line], line + step
        while 0 <= at < count and abs(at - found[-1]) <= _GAP and (leaning := lean(at, offset)) >= 0:
            found += [at] * leaning
            at += step
        return found

    searched: dict[int, int] = {}
    for probe in range(0, count, 1 + count // _PROBES):
        if lean(probe, 0) < 0:
            continue
        for offset in (sign * size for size in sizes for sign in (1, -1)):
            if probe > searched.get(offset, -1) and lean(probe, offset) > 0:
                stretch = sorted({*follow(probe, -1, offset), *follow(probe, 1, offset)})
                first, last = stretch[0], stretch[-1]
                searched[offset] = last
                # A lost line is made up for after the stretch, and an added one comes before it.
                edge = lines[last : last + _GAP] if offset > 0 else lines[max(0, first - _GAP) : first]
                enough = _ENOUGH_WITH_HOLE if missing or "" in edge else _ENOUGH
                if len({lines[line] for line in stretch}) >= enough and 3 * len(stretch) > last - first:
                    return Drift(first, last, offset)
    return None


def _overlap(one: frozenset[str], other: frozenset[str]) -> float:
    return 2 * len(one & other) / max(1, len(one) + len(other))
