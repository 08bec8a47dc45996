"""Byte-pair encoding with subword-nmt: its merges and its pieces, with a heap in place of its search for each merge."""

import copy
import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from subword_nmt.apply_bpe import check_vocab_and_split, encode
from subword_nmt.learn_bpe import get_pair_statistics, update_pair_statistics

from .errors import InputError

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
    ``attached_end`` is False for codes in subword-nmt's version 0.1, where ``</w>`` starts as a symbol of its own.
    """

    def __init__(self, merges: Sequence[Merge], vocabulary: Iterable[str] = (), attached_end: bool = True) -> None:
        self.merges = list(merges)
        self.vocabulary = frozenset(vocabulary)
        self.attached_end = attached_end
        version = (0, 2) if attached_end else (0, 1)
        ranks = {pair: rank for rank, pair in reversed(list(enumerate(self.merges)))}
        self._parts = {left + right: (left, right) for left, right in ranks}
        self._merge = lru_cache(_CACHED_WORDS)(lambda word: encode(word, ranks, {}, None, SEPARATOR, version, cache={}))

    def restricted(self, vocabulary: Iterable[str]) -> "Segmenter":
        """The same merges with another vocabulary. A word that either has merged is not merged again."""
        other = copy.copy(self)
        other.vocabulary = frozenset(vocabulary)
        return other

    def split(self, word: str) -> tuple[str, ...]:
        symbols = self._merge(word)
        if self.vocabulary:
            symbols = check_vocab_and_split(symbols, self._parts, self.vocabulary, SEPARATOR)
            if not symbols[-1]:  # version 0.1's "</w>" was split off
                symbols.pop()
        return (*[symbol + SEPARATOR for symbol in symbols[:-1]], symbols[-1])


def join_pieces(pieces: Iterable[str]) -> list[str]:
    """Undo the splitting. A word that the pieces leave unfinished ends where they do."""
    return "".join(piece[:-2] if piece.endswith(SEPARATOR) else piece + " " for piece in pieces).split()


def word_starts(pieces: Sequence[str]) -> list[tuple[int, str]]:
    """The index of each word's first piece, and the word. A piece that ends in ``@@`` is joined to the next."""
    words: list[tuple[int, str]] = []
    continued = False
    for index, piece in enumerate(pieces):
        start, text = words.pop() if continued else (index, "")
        continued = len(piece) > len(SEPARATOR) and piece.endswith(SEPARATOR)
        words.append((start, text + (piece.removesuffix(SEPARATOR) if continued else piece)))
    return words


def parse_merges(text: str, where: str) -> list[Merge]:
    """Read stored merges, one on each line. ``where`` names the file in an error."""
    rows = [line.split() for line in text.splitlines()]
    if any(not is_usable(row) for row in rows):
        raise InputError(f"{where}: damaged BPE codes")
    return [(left, right) for left, right in rows]


def is_usable(merge: Sequence[str]) -> bool:
    """Whether these are two symbols without white space, and no longer together than a word that is learned from."""
    has_two = len(merge) == 2 and " ".join(merge).split() == list(merge)
    return has_two and len("".join(merge)) <= LONGEST_LEARNED_WORD + len("</w>")
