"""Hiding from the model the parts of a sentence that must not change, and restoring them in its output.

The model reads a *stand-in* such as ``X1`` for each span that must not change, since it copies those reliably and
builds a grammatical sentence round them. Tags and emoji are taken out, and put back afterwards.

The form of the stand-in was chosen with t5-small on 150 chat lines, each with a placeholder or an address. Only 41
kept it when the model read the span itself. All kept it with a stand-in: ``X1`` scored 76.3 chrF3, a number, a name or
``[1]`` 75.8 to 76.1, and translating the words between the spans separately 74.3.
"""

import unicodedata
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Literal, NamedTuple

import regex
from anyascii import anyascii

from .capitals import lower_case, mostly_capitals, to_capitals, with_capitals, without_shouting
from .tags import Tag, carry
from .verbatim import TAG, find_verbatim

CanRead = Callable[[str], bool]  # whether a character reaches the model as itself

_LONGEST_WORD = 40
_MARKUP = regex.compile(r"[^<]|<(?:[/!]|[^>]*[=/]|(?i:[abipqsu]|[bh]r|h\d|li|[ou]l|t[dhr]|em|div|span|strong)>)")
_CODE, _WORD = regex.compile(r"\bX\d\b"), regex.compile(r"\p{L}\w*")
_NUMBER = r"\d+(?:[.,:]\d+)*"
_PLAIN_PUNCTUATION = regex.compile(r"[\p{Pi}\p{Pf}\p{Pd}‚„¿¡、。，！？：；（）「」]")


class Kept(NamedTuple):
    """A span of text that comes through unchanged. A "word" gets a stand-in, and a "tag" is hidden from the model."""

    start: int
    end: int
    kind: Literal["word", "tag"] = "word"


def find_kept(text: str, can_read: CanRead) -> list[Kept]:
    """Addresses, placeholders, tags and emoji, and the words and signs that the model cannot read, in order."""
    kept = []
    for found in find_verbatim(text):  # <name> without </name> is a placeholder
        is_tag = found["tag"] and (_MARKUP.match(found[0]) or f"</{found[0][1:-1].split()[0]}>" in text)
        kept.append(Kept(found.start(), found.end(), "tag" if is_tag else "word"))
    rest = blanked(text, kept, lambda span: "\0" * (span.end - span.start))
    unread = {char for char in set(rest) - {"\0"} if not (can_read(char) or _has_plain_form(char, can_read))}
    if unread:
        any_of = "[" + "".join(map(regex.escape, sorted(unread))) + "]"
        letter, sign = rf"(?:(?=[\w\p{{No}}]){any_of})", rf"(?:(?![\w\p{{No}}]){any_of})"
        pattern = rf"""
              (?: {sign}+ [ ]? (?=\d) | {sign}+ )? (?: {_NUMBER} (?![^\W\d]) | (?<!\w) ) (?=\w*{letter}|{letter})
                  (?: \w | {letter} )+                  # a word with such a letter: Muñoz, 1½, 10⁶
            | (?<!\w) \w+ (?: {sign}+ \w+ )+            # x^2
            | (?P<picture> (?<!\d) (?: (?=\p{{So}}) {sign} )+ )
            | {sign}+ (?: [ ]? {_NUMBER} (?: {letter} | {sign} )* )? | {_NUMBER} {sign}+  # a sign with its number
        """
        found = regex.finditer(pattern, rest, regex.VERBOSE)
        kept += [Kept(span.start(), span.end(), "tag" if span["picture"] else "word") for span in found]
    merged: list[Kept] = []
    for span in sorted(kept):  # words that touch are one word
        touches = merged and merged[-1][1:] == (span.start, "word") and span.kind == "word"
        merged.append(Kept(merged.pop().start, span.end) if touches else span)
    return merged


def blanked(text: str, kept: Iterable[Kept], filler: Callable[[Kept], str]) -> str:
    """The text with each span replaced by its ``filler``."""
    parts, done = [], 0
    for span in kept:
        parts += [text[done : span.start], filler(span)]
        done = span.end
    return "".join(parts) + text[done:]


def _has_plain_form(char: str, can_read: CanRead) -> bool:
    """Whether this is a quotation mark, dash or the like, for which the model can read an ASCII one."""
    return _PLAIN_PUNCTUATION.match(char) is not None and all(map(can_read, anyascii(char)))


@dataclass
class Shielded:
    """A sentence, or a part of one, made fit for a model."""

    source: str  # as the user wrote it
    text: str  # as the model reads it
    stand_ins: dict[str, str] = field(default_factory=dict)  # what each stands for
    optional: set[str] = field(default_factory=set)  # stand-ins for ordinary words, which the model may translate
    tags: list[Tag] = field(default_factory=list)  # with their positions in ``text``
    capitals: bool = False
    is_clause: bool = False  # it is only a part of its sentence

    @classmethod
    def of(
        cls, source: str, kept: Sequence[Kept], can_read: CanRead, spell: Container[str] | None = None
    ) -> "Shielded":
        """A word such as Muñoz is read as Munoz, which says more than ``X1``. ``spell`` limits that to some words."""
        capitals = mostly_capitals(blanked(source, kept, partial(_letters, source)))
        shielded, done = cls(source, "", capitals=capitals), 0
        codes = (code for number in count(1) if (code := f"X{number}").lower() not in source.lower())
        for span in [*kept, Kept(len(source), len(source), "tag")]:
            plain, original = source[done : span.start], source[span.start : span.end]
            if not plain.isascii():
                plain = "".join(char if can_read(char) else anyascii(char) for char in plain)
            plain = lower_case(plain) if capitals else without_shouting(plain)
            if plain[:1].isalnum() and shielded.text.endswith(tuple(shielded.stand_ins)):
                plain = f" {plain}"
            shielded.text += plain.lstrip(" ") if shielded.text[-1:] == " " else plain
            after, done = source[span.end : span.end + 1], span.end
            if span.kind == "word":
                shielded._add_stand_in(original, codes, can_read if spell is None or original in spell else None)
            elif original:
                shielded._add_tag(original, after)
        if capitals or (shielded.text[:1].islower() and source[:1].isupper()):
            shielded.text = recased if all(map(can_read, recased := with_capitals(shielded.text))) else shielded.text
        return shielded

    def _add_stand_in(self, original: str, codes: Iterator[str], can_read: CanRead | None) -> None:
        stand_in = _spelled(original, can_read) if can_read and original.isalpha() else ""
        stand_in = stand_in[:1] + stand_in[1:].lower() if self.capitals else stand_in
        if stand_in and (original.islower() or stand_in.lower() == original.lower()):
            self.optional.add(stand_in)
        elif not stand_in or stand_in in self.source or self.stand_ins.get(stand_in, original) != original:
            stand_in = next(codes)
        self.stand_ins[stand_in] = original
        self.text += " " * self.text[-1:].isalnum() + stand_in

    def _add_tag(self, tag: str, after: str) -> None:
        is_alone = not TAG.match(tag) or tag.endswith("/>") or "</" not in self.source
        if is_alone and self.text.endswith(" ") and not after.isalnum():  # an emoji or a picture takes its space along
            self.text, tag = self.text[:-1], f" {tag}"
        self.tags.append((len(self.text), tag))
        if regex.match(r"[^<]|<br", tag) and after.isalnum() and not self.text.endswith(" "):
            self.text += " "

    @property
    def has_words(self) -> bool:
        """Whether there is anything to translate, besides numbers and stand-ins."""
        required = [name for name in self.stand_ins if name not in self.optional]
        return any(word not in required for word in _WORD.findall(self.text))

    def lost(self, output: str) -> list[str]:
        """The spans whose stand-ins the model's ``output`` lacks."""
        found = {name for name in self.stand_ins if regex.search(_pattern(name), output)} | self.optional
        return [original for name, original in self.stand_ins.items() if name not in found]

    def invented(self, output: str) -> list[str]:
        """The stand-ins in ``output`` that are not this part's, as when the model copies one from its context."""
        return [code for code in _CODE.findall(output) if code.lower() not in self.text.lower()]

    def restore(self, output: str, links: Sequence[int] = ()) -> str:
        """The finished translation, from the model's ``output``. ``links`` are as for `carry`."""
        if not (self.stand_ins or self.tags or self.capitals):
            return output
        names = sorted(self.stand_ins, key=len, reverse=True)
        pattern = "|".join(f"({_pattern(name)})" for name in names) or "(?!)"
        found = list(regex.finditer(pattern, output))
        edits = [(match.start(), match.end(), self.stand_ins[names[(match.lastindex or 0) - 1]]) for match in found]
        for place, tag in carry(self.tags, self.text, output, links) if self.tags else ():
            place = next((match.end() for match in found if match.start() < place < match.end()), place)
            edits.append((place, place, tag))
        finished, done = "", 0
        for start, end, text in [*sorted(edits, key=lambda edit: edit[:2]), (len(output), len(output), "")]:
            finished += (to_capitals(output[done:start], self.source) if self.capitals else output[done:start]) + text
            done = end
        return finished


def _letters(source: str, span: Kept) -> str:
    """A span that is only a word with a rare letter counts in whether its sentence is in capitals."""
    return text if (text := source[span.start : span.end]).isalpha() else " "


def _spelled(word: str, can_read: CanRead) -> str:
    """A word of the Latin alphabet in letters that the model can read; or else nothing."""
    if len(word) > _LONGEST_WORD or not all("LATIN" in unicodedata.name(char, "") for char in word):
        return ""
    forms = ([char, char.lower(), anyascii(char)] for char in word)
    letters = [next((form for form in choices if all(map(can_read, form))), "") for choices in forms]
    return "".join(letters) if all(letters) else ""


def _pattern(stand_in: str) -> str:
    """A model may change a stand-in's case, put a space in a code, or give a name an ending."""
    if stand_in[-1].isdigit():
        return rf"[Xx] ?{stand_in[1:]}(?!\d)"
    return rf"(?<!\w)(?i:{regex.escape(stand_in)})(?=\w{{0,2}}\b)"
