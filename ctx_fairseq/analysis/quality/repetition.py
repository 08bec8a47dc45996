"""Lexical cohesion, without rules: where the reference repeats a content word, does the output repeat it too?

A content word has four letters or more, and is on at most 1% of the reference's lines (or on 10). Words are compared in
lower case, without stemming. In Chinese and Japanese, each two neighbouring characters count as a word.
"""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ctx_fairseq.analysis.inputs.corpus import UNSPACED
from ctx_fairseq.analysis.significance import Runs
from ctx_fairseq.analysis.tabular import Table

from .measure import Column, Measure, comparison_table

REACH = 5  # how many lines back a word counts as recent
_MIN_LETTERS = 4
_FUNCTION_SHARE, _FUNCTION_LINES = 0.01, 10  # a word on more of the reference's lines than both is a function word


class Repetition(Measure):
    """How often each system repeats the content words that a reference line repeats from a recent line."""

    name, title, heading = "repetition", "Content words that the reference repeats, in percent", "Repeated words"
    needs = "the reference repeats no content word"

    def compute(self) -> dict[str, Column]:
        if not self._cases:
            return {}
        repeated, consistent = {}, {}
        for system in self.systems:
            counts = np.array([_counts(self._cases, run.lines) for run in system.runs])
            repeated[system.name] = Runs(counts[..., [0, 2]], samples=self.samples)
            consistent[system.name] = Runs(counts[..., [0, 1]], samples=self.samples)
        return {"repeated": repeated, "consistent": consistent}

    def table(self) -> Table:
        table = comparison_table(self.name, self.title, self.result)
        table.notes.insert(
            0,
            f"{sum(map(len, self._cases.values())):,} repeats within {REACH} lines. Repeated: the output has the word "
            "both times. Consistent: it has the word again, where it had it the first time.",
        )
        return table

    def to_json(self) -> dict[str, Any]:
        return {**super().to_json(), "repeats": sum(map(len, self._cases.values()))}

    @cached_property
    def _cases(self) -> dict[int, list[tuple[str, int]]]:
        """For each unit that repeats content words: each word, and the nearest earlier unit that has it."""
        lines = [_words(line) for line in self.corpus.references or ()]
        frequency = Counter(word for line in lines for word in line)
        most = max(_FUNCTION_LINES, _FUNCTION_SHARE * len(lines))
        cases: dict[int, list[tuple[str, int]]] = {}
        last_seen: dict[str, int] = {}
        for unit, (words, depth) in enumerate(zip(lines, self.corpus.depths, strict=False)):
            for word in words:
                if word in last_seen and unit - last_seen[word] <= min(depth, REACH) and frequency[word] <= most:
                    cases.setdefault(unit, []).append((word, last_seen[word]))
                last_seen[word] = unit
        return cases


def _counts(cases: dict[int, list[tuple[str, int]]], lines: Sequence[str]) -> np.ndarray:
    """A row per unit with cases: how many the output has in both lines, how many in the earlier one, and all."""
    rows = []
    for unit, repeats in cases.items():
        introduced = {word for word, earlier in repeats if word in _words(lines[earlier])}
        rows.append([len(introduced & _words(lines[unit])), len(introduced), len(repeats)])
    return np.array(rows)


def _words(line: str) -> set[str]:
    """The longer words, lower-cased. In a script without spaces, each two neighbouring characters count as one."""
    pairs = {run[i : i + 2] for run in UNSPACED.findall(line) for i in range(len(run) - 1)}
    letters = "".join(c if unicodedata.category(c)[0] in "LM" else " " for c in UNSPACED.sub(" ", line).casefold())
    return pairs | {word for word in letters.split() if len(word) >= _MIN_LETTERS}
