"""How often a name or term that the source repeats within a document changes its translation.

It needs no reference, parser or word aligner. The source alone decides the chances, so all systems have the same.
A term keeps its translation if the two output lines share a stem that goes with the term: one that is found on much
the same lines of the test set as the term (by Dice's coefficient), and that no other shared source word fits better.

A set of lines is held as the bits of an integer, which makes these coefficients cheap.
"""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ctx_fairseq.analysis.inputs.corpus import UNSPACED
from ctx_preprocessing.languages import base_language

from .consistency import Consistency, Fault, built_in, is_copy, read_rules

REACH = 20  # how many lines back a term's last mention may be
_BLOCK = 2000  # words are associated within blocks of at most this many lines, so time and memory grow linearly
_MIN_LETTERS = 4
_MIN_DICE = 0.1  # below this, a stem does not go with a term at all
_MIN_SHARE = 0.2  # of the lines of a part of a compound, this share must have the term
_NEARLY = 0.7  # a coefficient counts as about as good as the best from this share of it
_LETTER = r"[^\s\x00-@\[-`{-\xbf\u2000-\u206f\u3000-\u303f\U0001f000-\U0001ffff]"  # \w would split words at vowel signs
_WORD, _TOKEN = re.compile(f"{_LETTER}+"), re.compile(rf"{_LETTER}+|\S")
_VERBATIM = re.compile(r"[@#]\S+|://\S+")  # handles, hashtags and addresses
_ENDING = re.compile("(?<=....)(?:ung(?:en)?|[aeiomnrs]{1,3}|[аеиоуыьюяйвмх]{1,3})$")
_UNACCENTED = str.maketrans("äöüéèêàáóíúё", "aoueeeaaoiuе")


@dataclass(frozen=True)
class _File:
    """Word lists of a source language, by which its nouns are told."""

    determiners: str = ""
    function_words: str = ""
    vague_words: str = ""  # nouns such as "thing", which no translator keeps to one word for
    other_endings: str = ""  # endings of words that are no nouns


@dataclass(frozen=True)
class _Mention:
    line: int
    word: str
    modifier: str  # the content word before it, if there is one
    place: float  # how far through the line it stands, from 0 to 1


@dataclass(frozen=True)
class _Chance:
    """A term that is mentioned again."""

    now: _Mention
    before: _Mention
    found_on: int  # the lines that have the term
    rivals: list[int]  # the lines that have each of the words which the two source lines share


class Terms:
    """The repeated names and terms of a source text. Make one for a test set, and call `changes` for each output."""

    def __init__(self, sources: Sequence[str], docs: Sequence[int], language: str) -> None:
        path = built_in("term_rules", base_language(language))
        lists = read_rules(path, _File, "term rules") if path else _File()
        self._determiners = set(lists.determiners.split())
        self._function_words = self._determiners | set(lists.function_words.split())
        self._vague_words = set(map(_singular, lists.vague_words.split()))
        self._other_endings = tuple(lists.other_endings.split())
        self._sources = sources
        parts = np.linspace(0, len(sources), 2 + len(sources) // _BLOCK, dtype=int).tolist()
        self._blocks = [range(max(0, start - REACH), end) for start, end in zip(parts, parts[1:], strict=False)]
        self._chances = [self._repeats(block, start, docs) for block, start in zip(self._blocks, parts, strict=False)]

    def changes(self, lines: Sequence[str]) -> Consistency:
        """Count the changes in one output. A term on an empty or untranslated line counts as changed."""
        counts = np.zeros((len(lines), 2), int)
        faults = []
        for block, chances in zip(self._blocks, self._chances, strict=True):
            stems = {line: {_stem(word): word for word in _words(lines[line])} for line in block} if chances else {}
            found_on = _lines_with(stems.values())
            for chance in chances:
                line, earlier = chance.now.line, chance.before.line
                counts[line, 1] += 1
                is_translated = not any(is_copy(lines[i], self._sources[i]) for i in (line, earlier))
                if not (is_translated and _is_kept(chance, stems[line], stems[earlier], found_on)):
                    counts[line, 0] += 1
                    word = _likeliest(chance, chance.now, lines[line], stems[earlier], found_on)
                    earlier_word = _likeliest(chance, chance.before, lines[earlier], stems[line], found_on)
                    faults.append(Fault(line, earlier, word, earlier_word, chance.now.word))
        return Consistency(counts, faults)

    def _repeats(self, block: range, start: int, docs: Sequence[int]) -> list[_Chance]:
        """The chances on the lines of ``block`` from ``start`` on."""
        words = {line: set(map(_singular, _words(self._sources[line]))) for line in block}
        found_on = _lines_with(words.values())
        chances = []
        latest: dict[str, _Mention] = {}
        for line in block:
            for term, now in self._mentions(line).items():
                before, latest[term] = latest.get(term), now
                if before and line >= start and line - before.line <= REACH and docs[before.line] == docs[line]:
                    shared = words[line] & words[before.line]
                    if now.modifier == before.modifier:  # the two may become one word, as "Post Office" does
                        shared.discard(now.modifier)
                    chances.append(_Chance(now, before, found_on[term], [found_on[word] for word in shared]))
        return chances

    def _mentions(self, line: int) -> dict[str, _Mention]:
        """The names and nouns of a source line.

        A name ends a run of capitalised words inside a sentence, as German nouns do too. A noun ends a phrase of one or
        two words after a determiner.
        """
        tokens = _TOKEN.findall(_VERBATIM.sub(" ", self._sources[line]))
        lower = [token.lower() for token in tokens]
        is_content = [token.isalpha() and token not in self._function_words for token in lower] + [False]
        is_headline = not any(token.islower() and len(token) >= _MIN_LETTERS for token in tokens)
        found = {}
        for i, token in enumerate(tokens):
            if i and len(token) >= _MIN_LETTERS and is_content[i] and _singular(token) not in self._vague_words:
                if token.istitle() and not is_headline:
                    is_last = not (is_content[i + 1] and tokens[i + 1].istitle())
                    is_term = is_last and (lower[i - 1].isalpha() or lower[i - 1] == ",")
                else:
                    determiner = lower[i - 2] if i > 1 and is_content[i - 1] else lower[i - 1]
                    is_last = not is_content[i + 1] and lower[i + 1 : i + 2] != ["-"]
                    is_term = is_last and determiner in self._determiners and not token.endswith(self._other_endings)
                if is_term:
                    modifier = _singular(tokens[i - 1]) if is_content[i - 1] else ""
                    found[_singular(token)] = _Mention(line, token, modifier, i / len(tokens))
        return found


def _is_kept(chance: _Chance, stems: dict[str, str], earlier_stems: dict[str, str], found_on: dict[str, int]) -> bool:
    """Whether two output lines, given as their words by stem, translate the term alike."""
    if all(_stem(chance.now.word) in " ".join(line) for line in (stems, earlier_stems)):
        return True
    for stem in stems.keys() & earlier_stems:
        dice = _dice(chance.found_on, found_on[stem])
        if dice >= _MIN_DICE and all(dice >= _NEARLY * _dice(rival, found_on[stem]) for rival in chance.rivals):
            return True
    # In a compound the translation is only a part of a word, on one of the lines or on both.
    for own, other in ((stems, earlier_stems), (earlier_stems, stems)):
        dices = {stem: _dice(chance.found_on, found_on[stem]) for stem in own.keys() - other}
        least = _NEARLY * max(dices.values(), default=0)
        others = [(part, _folded(word)) for part, word in other.items() if _goes_with(chance.found_on, found_on[part])]
        for stem in (stem for stem, dice in dices.items() if dice >= least):
            folded = _folded(own[stem])
            if any(_are_related(stem, word) or _are_related(part, folded) for part, word in others):
                return True
    return False


def _are_related(stem: str, word: str) -> bool:
    """Whether ``stem`` starts ``word``, or ends it but for an inflection. Six letters of a longer stem are enough."""
    if len(stem) < _MIN_LETTERS:  # Tür and Türen, Zug and Panzerzug
        return len(stem) == 3 and word.removesuffix("en").endswith(stem)
    return word.startswith(stem[:6]) or stem[-6:] in word[-min(6, len(stem)) - 3 :]


def _likeliest(chance: _Chance, mention: _Mention, line: str, other: Container[str], found_on: dict[str, int]) -> str:
    """A guess at the word of ``line`` that translates the term. ``other`` holds the stems of the other line."""
    words = _words(line)

    def score(i: int) -> float:
        stem, distance = _stem(words[i]), abs(mention.place - i / len(words))
        weight = (1 + 2 * (i > 0 and words[i].istitle())) * (1 + 3 * (stem not in other)) / (1 + 15 * distance)
        return weight * (1 if _stem(mention.word) in stem else _dice(chance.found_on, found_on[stem]))

    return words[max(range(len(words)), key=score)] if words else ""


def _dice(lines: int, others: int) -> float:
    return 2 * (lines & others).bit_count() / (lines.bit_count() + others.bit_count())


def _goes_with(term_lines: int, stem_lines: int) -> bool:
    """Whether a fair share of a stem's lines have the term, which rules out function words."""
    return (term_lines & stem_lines).bit_count() >= _MIN_SHARE * stem_lines.bit_count()


def _lines_with(lines: Iterable[Iterable[str]]) -> dict[str, int]:
    """For each stem, the set of lines that have it."""
    found: dict[str, int] = defaultdict(int)
    for number, stems in enumerate(lines):
        bit = 1 << number
        for stem in stems:
            found[stem] |= bit
    return found


def _words(line: str) -> list[str]:
    """In a script without spaces, each two neighbouring characters count as a word."""
    pairs = [run[i : i + 2] for run in UNSPACED.findall(line) for i in range(len(run) - 1)]
    return _WORD.findall(UNSPACED.sub(" ", line) if pairs else line) + pairs


def _singular(word: str) -> str:
    """What the mentions of a source word have in common."""
    return word.lower().removesuffix("s")


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    """A word without the commonest endings of the European languages."""
    return _ENDING.sub("", _folded(word), count=1)


def _folded(word: str) -> str:
    """In lower case, and without the accents that inflection changes."""
    return word.casefold().translate(_UNACCENTED)
