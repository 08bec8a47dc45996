"""Splitting a cue into turns, each with one speaker, sound or caption, and those into parts of sentences."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import regex

from ..capitals import in_capitals
from ..labels import label_at
from ..sentences import END, opens_sentence, sentence_spans
from ..verbatim import EMOJI
from .markup import Span, StyledText

_DASH = r"(?:[-‐–—－]{1,3}(?![\d-])|(?<=\n)-|>>+)"  # a new speaker; the "-" of "-5" is one only on a later turn's line
_BULLET = re.compile(r"[•·▪●] |\d\d?[.)] (?=\w+(?: \w+)?$)")
_LIST = re.compile(r".*(?:\n[\w-]+(?: [\w-]+)?){2,}|\w+\n(?![a-z])\w+")  # short lines without punctuation
_NOTES = "♪♫♬♩¶"
_LEAD = re.compile(
    rf"(?:(?P<dash>{_DASH})|(?P<note>[{_NOTES}]|# )|[ •·▪●\u200b\ufeff])*"
)  # what stands before the words
_TAIL = re.compile(rf"(?<![{_NOTES} ])(?:[{_NOTES} ]| #)+$")  # and the notes after them
_ADDRESS = re.compile(r"\W*(?:https?://|www\.)\S+|[\w.+-]+@[\w.-]+", re.I)
_POSSIBLE_TURN = re.compile(rf"\n|(?:{END}|[\])*{_NOTES}]|--|—) ")  # a line break, or the space after an ending
_BROKEN_OFF = ("--", "—")
# "[thunder]", "(sighs)", "* music *"
_SOUND = re.compile(
    r"""
      \[ [^\[\]]+ \] | 【 [^【】]+ 】
    | (?: \( [^()]+ \) | （ [^（）]+ ） | \*{1,3} [^*]+ \*{1,3} )
      (?! \s? [a-zß-ÿ,] )  # but not "(as ever) late" or "*that* one"
    """,
    re.VERBOSE,
)
# The end of a sentence or a sound, and the start of a line such as "Subtitles by ..."
FINISHED = regex.compile(rf"(?:{END}|[\])]|{EMOJI})$")
CREDIT = re.compile(
    r"""
      © | copyright
    | (?: untertitel | übersetz | subtitle | subs\b | translat | sync | caption ) \w*
      (?: : | (?:[ ]\S+){,3} [ ] (?:von|by|des|im) \b )
    """,
    re.VERBOSE | re.I,
)


@dataclass(frozen=True)
class Line:
    """One line of a cue that has `one_turn_per_line`."""

    speech: Span  # without the dashes, notes and label round it
    label: Span
    name: str  # in the label
    dash: str
    sung: bool


def one_turn_per_line(styled: StyledText, labels: Collection[str] = ()) -> StyledText:
    """Keep or make a line break where the speaker changes or a sound or caption starts or ends, and nowhere else."""
    text = list(styled.text.replace("\n", " "))
    sounds = {edge for start, end in _sounds(styled.text, 0, len(styled.text)) for edge in (start - 1, end)}
    line_start = 0
    for found in _POSSIBLE_TURN.finditer(styled.text):
        at = found.end() - 1
        if (styled.text[at] == "\n" and at in sounds) or _divides(styled, line_start, at, labels):
            text[at], line_start = "\n", at + 1
    return StyledText("".join(text), styled.tags)


def _divides(styled: StyledText, line_start: int, at: int, labels: Collection[str]) -> bool:
    """Whether the line from ``line_start`` ends at ``at``, which is a line break or the space after an ending."""
    text = styled.text
    line = _read_line(text, line_start, at, labels)
    if at < line.label[1]:  # "Dr. Roth:"
        return False
    before, after = text[slice(*line.speech)], text[at + 1 :].partition("\n")[0]
    if (
        re.match(_DASH, after)
        or (text[at] == "\n" and (_BULLET.match(after) or _LIST.fullmatch(text)))
        or label_at(text, at + 1, labels)
    ):
        return True
    left, right = styled.style_at(at - 1), styled.style_at(at + 1)
    if text[at] == " ":
        return left.colour != right.colour and not after[0].islower()
    if left.voice != right.voice or text[at - 1] in _NOTES or after[0] in _NOTES or (line.name and not before):
        return True
    if after[0].islower():
        return False
    # A line in another colour is another speaker's, but a single word is only stressed.
    outer = styled.style_at(line.speech[0]), styled.style_at(at + len(after))
    if outer[0].colour == left.colour != right.colour == outer[1].colour:
        return True
    return _is_another_utterance(before, after)


def _is_another_utterance(before: str, after: str) -> bool:
    """Whether the words alone show that a line does not belong with the line above it."""
    finished = FINISHED.search(before[-5:]) is not None
    if before.endswith(_BROKEN_OFF) or CREDIT.match(after) or (finished and after[0] == "-"):
        return True
    if before.endswith((",", ";", ":")):
        return False
    opens = opens_sentence(after)
    if in_capitals(before) != in_capitals(after):  # a caption beside speech, unless it is just "FBI"
        return opens or " " in (before if in_capitals(before) else after)
    return opens and not finished  # "Berlin, 1989" above "Where is she?"


def read_lines(text: str, labels: Collection[str]) -> list[Line]:
    """The lines of a text that has `one_turn_per_line`."""
    return [_read_line(text, *line.span(), labels) for line in re.finditer(".+", text)]


def _read_line(text: str, start: int, end: int, labels: Collection[str]) -> Line:
    lead = _LEAD.match(text, start, end)
    assert lead  # every part of the pattern is optional
    label = label_at(text, lead.end(), labels)
    second_lead = _LEAD.match(text, min(label.end(), end), end) if label else lead
    assert second_lead
    tail = _TAIL.search(text, second_lead.end(), end)
    return Line(
        speech=(second_lead.end(), tail.start() if tail else end),
        label=label.span() if label else (start, start),
        name=label["name"] if label else "",
        dash=lead["dash"] or "",
        sung=bool(lead["note"] or second_lead["note"] or tail),
    )


def pieces(text: str, line: Line) -> Iterator[tuple[Span, bool]]:
    """The sounds and the parts of sentences in a line, each with whether it is a sound. All have letters or digits."""
    start, end = line.speech
    for sound in [*_sounds(text, start, end), (end, end)]:
        spans = [((start + first, start + last), False) for first, last in sentence_spans(text[start : sound[0]])]
        for span, is_sound in [*spans, (sound, True)]:
            piece = text[slice(*span)]
            if any(map(str.isalnum, piece)) and not _ADDRESS.fullmatch(piece):
                yield span, is_sound
        start = sound[1]


def _sounds(text: str, start: int, end: int) -> Iterator[Span]:
    """The sounds that stand outside sentences. Brackets in the middle of a sentence are part of it."""
    for sound in _SOUND.finditer(text, start, end):
        before, after = text[start : sound.start()].rstrip(" -‐–—>"), text[sound.end() : end]
        is_first = not before or before[-1] in "\n:" or re.search(rf"(?:{END}|[\])*])$", before[-5:])
        is_last = sound[0][0] == "[" and after[:1] in ("", "\n")
        if (is_first or is_last) and not after.startswith((".", "?", "!", ",", ":")):
            yield sound.span()
