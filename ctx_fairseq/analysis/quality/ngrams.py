"""Counting the n-grams that translations share with their references, for many lines at once.

BLEU and chrF spend nearly all their time here. sacrebleu's own loops over one line are the plain twin.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Symbols(NamedTuple):
    """Lines as numbers, back to back."""

    ids: np.ndarray
    lengths: np.ndarray  # of each line

    @classmethod
    def characters(cls, lines: Sequence[str]) -> "Symbols":
        """Without white space, as chrF takes them."""
        texts = ["".join(line.split()) for line in lines]
        ids = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<u4")
        return cls(ids.astype(np.int64), np.array(list(map(len, texts))))

    @classmethod
    def words(cls, lines: Sequence[str], numbers: dict[str, int]) -> "Symbols":
        """New words are added to ``numbers``."""
        words = [line.split() for line in lines]
        ids = [numbers.setdefault(word, len(numbers)) for line in words for word in line]
        return cls(np.array(ids, np.int64), np.array(list(map(len, words))))

    def counts(self, orders: int) -> np.ndarray:
        """How many n-grams each line has: [lines, orders]."""
        return (self.lengths[:, None] - np.arange(orders)).clip(min=0)


def matches(output: Symbols, references: Sequence[Symbols], orders: int) -> np.ndarray:
    """How many of each line's n-grams a reference has too, each at most as often as one does: [lines, orders]."""
    texts, lines = [output, *references], len(output.lengths)
    ids, lengths = np.concatenate([text.ids for text in texts]), np.concatenate([text.lengths for text in texts])
    text_of, line_of = np.divmod(np.repeat(np.arange(len(lengths)), lengths), lines)
    ends = np.repeat(np.cumsum(lengths), lengths)
    found = np.zeros((lines, orders), np.int64)
    # For the n-grams that may still match: where each starts, and a number for its line and its symbols so far.
    starts, names = np.arange(len(ids)), line_of
    for n in range(orders):
        fits = starts + n < ends[starts]
        starts = starts[fits]
        distinct, names = np.unique(names[fits] << 32 | ids[starts + n], return_inverse=True)
        counts = np.bincount(text_of[starts] * len(distinct) + names, minlength=len(texts) * len(distinct))
        counts = counts.reshape(len(texts), len(distinct))
        shared, lines_of_names = np.minimum(counts[0], counts[1:].max(axis=0)), np.empty(len(distinct), np.int64)
        lines_of_names[names] = line_of[starts]
        found[:, n] = np.bincount(lines_of_names, shared, lines)
        starts, names = starts[kept := shared[names] > 0], names[kept]
    return found
