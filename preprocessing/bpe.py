"""Byte-pair encoding with subword-nmt: its merges and its pieces, with a heap in place of its search for each merge."""

import copy
import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from subword_nmt.apply_bpe import check_vocab_and_split, encode
from subword_nmt.learn_bpe import get_pair_statistics, update_pair_statistics

Merge = tuple[str, str]
_Symbols = tuple[str, ...]

SEPARATOR = "@@"
LONGEST_LEARNED_WORD = 200  # longer ones are noise, and learning from them takes time quadratic in their length
_CACHED_WORDS = 1 << 18


class _LastFirst(tuple[str, str]):
    """Sorts backwards: among equally frequent pairs, subword-nmt merges the last in alphabetical order."""

    __slots__ = ()
    __lt__ = tuple.__gt__


def learn_merges(counts: Mapping[str, int], limit: int) -> Iterator[Merge]:
    """Yield the merges of ``subword-nmt learn-bpe -s limit``. They end early when no pair occurs twice."""
    words = [((*word[:-1], word[-1] + "</w>"), n) for word, n in counts.items() if len(word) <= LONGEST_LEARNED_WORD]
    frequency, places = get_pair_statistics(words)
    heap = [(-n, _LastFirst(pair)) for pair, n in frequency.items() if n > 1]
    heapq.heapify(heap)
    while heap and limit > 0:
        negated, (left, right) = entry = heapq.heappop(heap)
        pair = left, right
        if frequency[pair] != -negated:  # it has changed since it was pushed
            if 1 < frequency[pair] < -negated:
                heapq.heappush(heap, (-frequency[pair], entry[1]))
            continue
        yield pair
        limit -= 1
        changes: dict[Merge, int] = defaultdict(int)
        update_pair_statistics(pair, _merge_in_words(pair, words, places[pair]), changes, places)
        for other, change in changes.items():
            frequency[other] += change
            if change > 0 and frequency[other] > 1:
                heapq.heappush(heap, (-frequency[other], _LastFirst(other)))
        frequency[pair] = 0


def _merge_in_words(
    pair: Merge, words: list[tuple[_Symbols, int]], places: Mapping[int, int]
) -> Iterator[tuple[int, _Symbols, _Symbols, int]]:
    """subword-nmt's ``replace_pair``, without its new regular expression for each merge."""
    apart, merged = " {}  {} ".format(*pair), " {}{} ".format(*pair)
    for number, occurrences in places.items():
        if occurrences > 0:
            old, count = words[number]
            new = tuple(f" {'  '.join(old)} ".replace(apart, merged).split())
            words[number] = new, count
            yield number, new, old, count


class Segmenter:
    """Splits a word into pieces, all but the last ending in ``@@``.

    A piece outside ``vocabulary``, unless that is empty, is split again, as by ``apply-bpe --vocabulary``.
    """

    def __init__(self, merges: Sequence[Merge], vocabulary: Iterable[str] = ()) -> None:
        self.merges = list(merges)
        self.vocabulary = frozenset(vocabulary)
        ranks = {pair: rank for rank, pair in reversed(list(enumerate(self.merges)))}
        self._parts = {left + right: (left, right) for left, right in ranks}
        self._merge = lru_cache(_CACHED_WORDS)(lambda word: encode(word, ranks, {}, None, SEPARATOR, (0, 2), cache={}))

    def restricted(self, vocabulary: Iterable[str]) -> "Segmenter":
        """The same merges with another vocabulary. A word that either has merged is not merged again."""
        other = copy.copy(self)
        other.vocabulary = frozenset(vocabulary)
        return other

    def split(self, word: str) -> tuple[str, ...]:
        symbols = self._merge(word)
        if self.vocabulary:
            symbols = check_vocab_and_split(symbols, self._parts, self.vocabulary, SEPARATOR)
        return (*[symbol + SEPARATOR for symbol in symbols[:-1]], symbols[-1])


def join_pieces(pieces: Iterable[str]) -> list[str]:
    """Undo the splitting. A word that the pieces leave unfinished ends where they do."""
    return "".join(piece[:-2] if piece.endswith(SEPARATOR) else piece + " " for piece in pieces).split()
