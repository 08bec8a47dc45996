"""Checks of a translation against its source. They need no reference.

The causes that ``translate --doubts`` lists:

- number missing: a number, its sign or its currency is lost. Separators may change, and 5 p.m. may become 17.
- name missing: the output has nothing like a rare capitalised word of the source. German sources are not checked.
- too short; loop or too long: under 62% or over twice the expected letters, or something said three times in a row.
- not translated: three quarters of the source's lower-case words are repeated.
- protected text missing: an address, placeholder, tag or emoji is lost, which happens only with ``--plain``.
- stray stand-in: the model made up an ``X1``.
- translated in fragments: every try lost a stand-in, so the words round it were translated separately.
- sentence broken over lines: the line holds only a part of a sentence.
- unreadable for the model: words in a script that the model lacks were copied.
- cut at the length limit: the output did not end by itself.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

import regex
from anyascii import anyascii

from .languages import base_language
from .sentences import OPENERS
from .verbatim import find_verbatim, without_verbatim
from .wrapping import UNSPACED

_NUMBER = regex.compile(r"(?:(?<![^\s(])[-−–]\p{Sc}?)?\d+(?:[.,:'’]\d+|[ \xa0\u202f]\d{3}(?!\d))*")
_CURRENCY = regex.compile(r"(?i)d[oa]l|e[uv]r|p[fo]+un|fun|l[ie][bv]r|sterl|yen|usd|gbp|cent|yuan")  # as words
_DIGIT_OR_CURRENCY = regex.compile(r"[\d\p{Sc}]")
_DENSE = regex.compile(rf"\d|{UNSPACED}|\p{{Hangul}}")
_WORD = regex.compile(r"\p{L}+")
# A capital that no sentence's start explains. What follows an article is mostly translated: the Romans, the Milky Way.
_NAME = regex.compile(
    r"(?<=[\p{Ll},] )(?<!\b(?i:the|an?|my|his|her|our|your|their) (?:\p{Lu}\w+ ){,3})\p{Lu}\p{Ll}{2,}\b"
)
_REPEATS = regex.compile(r"(?<!\w)(\p{L}.{0,80}?)(?:\W{1,3}\1){2,}(?!\w)|([^\s\d]{1,12}?)\2{7,}", regex.IGNORECASE)
_WORDY = ("de", "fr", "es", "it", "nl", "pt", "ro")  # languages that need about 15% more letters than English
_SHORTEST = 0.62  # of a translation's expected length; sound ones seldom go below
_SLACK = 8  # letters, since short lines vary more


class Fault(NamedTuple):
    """One reason to doubt a translation."""

    kind: str  # a few words, by which faults are counted
    text: str = ""  # what is missing, if that is known

    def __str__(self) -> str:
        return f"{self.kind}: {self.text}" if self.text else self.kind


LOST, NUMBER, NAME = "protected text missing", "number missing", "name missing"
SHORT, LOOP, UNTRANSLATED, INVENTED = "too short", "loop or too long", "not translated", "stray stand-in"
BROKEN = "sentence broken over lines"
CUT, UNREAD, FRAGMENTS = "cut at the length limit", "unreadable for the model", "translated in fragments"


def find_faults(source: str, output: str, is_name: Callable[[str], bool], growth: float = 1.0) -> Iterator[Fault]:
    """What looks wrong with ``output``.

    ``is_name`` tells whether a word with a capital is likely to be a name, and ``growth`` is the `usual_growth`.
    """
    yield from (Fault(LOST, found[0]) for found in find_verbatim(source) if found[0] not in output)
    source, output = without_verbatim(source), without_verbatim(output)
    yield from (Fault(NUMBER, number) for number in _missing_numbers(source, output))
    ours, theirs = _WORD.findall(source), _WORD.findall(output)
    if sum(map(str.istitle, ours)) < 0.6 * len(ours) or len(ours) < 4:  # a headline has capitals everywhere
        names = dict.fromkeys(filter(is_name, _NAME.findall(source)))
        yield from (Fault(NAME, name) for name in names if not _has_name(theirs, name))
    wanted, found = _length(source) * growth, _length(output)
    if found + _SLACK < _SHORTEST * (wanted + _SLACK) or (ours and not found):
        yield Fault(SHORT)
    if found > 2 * (wanted + _SLACK) or loops(source, output):
        yield Fault(LOOP)
    plain = [word for word in ours if word.islower() or source.isupper() or word.lower() in OPENERS]
    if len(plain) >= 3 - (ours == theirs) and sum(word in theirs for word in plain) >= 0.75 * len(plain):
        yield Fault(UNTRANSLATED)


def usual_growth(source_lang: str, target_lang: str) -> float:
    """Roughly how much longer than its source a translation is."""
    return 1.15 ** ((base_language(target_lang) in _WORDY) - (base_language(source_lang) in _WORDY))


def without_loops(output: str) -> str:
    """The output with each run of repeats said once."""
    return _REPEATS.sub(lambda run: run[1] or run[2], output)


def loops(source: str, output: str) -> bool:
    """Whether the output says something three times in a row, though the source says nothing twice in a row."""
    twice = r"(?i)(?<!\w)(\w.{0,80}?)\W{1,3}\1(?!\w)|(\S{1,12}?)\2{3,}"
    return _REPEATS.search(output) is not None and regex.search(twice, source) is None


def _missing_numbers(source: str, output: str) -> Iterator[str]:
    """The source's numbers that the output lacks. Separators may change, and 5 p.m. may become 17."""

    if not _DIGIT_OR_CURRENCY.search(source):
        return
    written = _NUMBER.findall(output)
    values = Counter(_value(form) for number in written for form in {number, *number.split()})
    for found in _NUMBER.finditer(source):
        forms, hour = [found[0]], regex.fullmatch(r"(\d\d?)([.:]\d\d)?", found[0])
        if hour and regex.match(r".{0,12}?(?<![a-z])p\.?m\b", source[found.end() :].lower()):
            forms.append(f"{int(hour[1]) + 12}{hour[2] or ''}")
        if present := [value for value in map(_value, forms) if values[value] > 0]:
            values[present[0]] -= 1
        elif not all(values[_value(part)] for part in found[0].split()):
            yield found[0]
    ours, theirs = (set(regex.findall(r"\p{Sc}", text)) for text in (source, output))
    if theirs - ours or not _CURRENCY.search(anyascii(output)):  # dollars have become euros, or nothing
        yield from sorted(ours - theirs)


def _value(number: str) -> tuple[bool, str, str]:
    """A number's sign, its whole part and its fraction. The last separator starts one unless three digits follow."""
    groups = ["".join(str(int(digit)) for digit in group) for group in regex.findall(r"\d+", number)]
    separators = regex.findall(r"(?<=\d)\D", number)
    has_fraction = bool(separators) and len(groups[-1]) != 3 and separators[-1] not in separators[:-1]
    fraction = groups.pop().rstrip("0") if has_fraction else ""
    return not number[0].isdigit(), "".join(groups).lstrip("0"), fraction


def _has_name(words: list[str], name: str) -> bool:
    """Whether the name is among the words, maybe inflected, in a compound or in another alphabet."""
    name = anyascii(name).lower()
    spellings = [anyascii(word).lower() for word in words]
    if name[:4] in "".join(spellings) or regex.search(rf"{UNSPACED}|\p{{Arabic}}|\p{{Hangul}}", "".join(words)):
        return True
    return any(SequenceMatcher(None, name, word).ratio() >= 0.6 for word in spellings)


def _length(text: str) -> int:
    """In letters. A digit, or a Chinese, Japanese or Korean character, says about as much as three."""
    return sum(map(str.isalnum, text)) + 2 * len(_DENSE.findall(text))
