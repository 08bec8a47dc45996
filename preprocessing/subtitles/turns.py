"""Taking one cue apart: into lines that each have one speaker, sound or caption, and those into pieces of sentences."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ..capitals import in_capitals
from ..sentences import END, OPENERS, sentence_spans
from .labels import label_at
from .markup import Span, StyledText

_DASH = r"(?:[-‐–—－]+(?![\d-])|>>+)"  # a new speaker, but not the minus of "-5"
_NOTES = "♪♫♬♩¶"
_LEAD = re.compile(rf"(?:(?P<dash>{_DASH})|(?P<note>[{_NOTES}]|# )|[ \u200b\ufeff])*")  # what stands before the words
_TAIL = re.compile(rf"(?<![{_NOTES} ])(?:[{_NOTES} ]| #)+$")
_ADDRESS = re.compile(r"\W*(?:https?://|www\.)\S+|\S+@\S+\.\w+", re.I)
_POSSIBLE_TURN = re.compile(rf"\n|(?:{END}|[\])*{_NOTES}]|--|—) ")
_BROKEN_OFF = ("--", "—", "‒", "――")
SOUND = re.compile(
    r"""
      \[ [^\[\]]+ \] | 【 [^【】]+ 】
    | (?: \( [^()]+ \) | （ [^（）]+ ） | \*+ [^*]+ \*+ ) (?! \s? [a-zß-ÿ,] )  # not "(as ever) late" or "*that* one"
    """,
    re.VERBOSE,
)
"""A description such as ``[thunder]`` or ``* music *``."""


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
    """Whether the line from ``line_start`` ends at ``at``, which is a line break or the space after a sentence."""
    text = styled.text
    before, after = text[line_start:at], text[at + 1 :].partition("\n")[0]
    if re.match(_DASH, after) or label_at(text, at + 1, labels):
        return True
    left, right = styled.style_at(at - 1), styled.style_at(at + 1)
    if text[at] == " ":
        return left.colour != right.colour and not after[0].islower()
    if left.voice != right.voice or at in styled.tagged_breaks() or before[-1] in _NOTES or after[0] in _NOTES:
        return True
    line = _read_line(text, line_start, at, labels)
    if line.name and line.speech[0] == line.speech[1]:  # a label on a line of its own
        return True
    if after[0].islower():
        return False
    in_one_colour = styled.style_at(line.speech[0]).colour == left.colour
    if left.colour != right.colour and in_one_colour and styled.style_at(at + len(after)).colour == right.colour:
        return True
    spoken = text[slice(*line.speech)]
    opens = re.sub(r"\W.*", "", after).lower() in OPENERS and not in_capitals(after)
    if before.endswith(_BROKEN_OFF) or (before.endswith(("-", "–")) and opens):
        return True
    if in_capitals(spoken) != in_capitals(after):  # a caption beside speech, unless it is "FBI" within a sentence
        return opens or len((spoken if in_capitals(spoken) else after).split()) > 1 and not spoken.endswith(",")
    return bool(_ADDRESS.fullmatch(after) and _ADDRESS.fullmatch(spoken))


def read_lines(text: str, labels: Collection[str]) -> list[Line]:
    """The lines of a text that has `one_turn_per_line`."""
    return [_read_line(text, *line.span(), labels) for line in re.finditer(".+", text)]


def _read_line(text: str, start: int, end: int, labels: Collection[str]) -> Line:
    lead = _LEAD.match(text, start, end)
    assert lead  # every part of the pattern is optional
    label = label_at(text, lead.end(), labels)
    second_lead = _LEAD.match(text, label.end(), end) if label else lead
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
    """The sounds and the parts of sentences in a line, each with whether it is a sound. All have words to translate."""
    start, end = line.speech
    for sound in [*_sounds(text, start, end), (end, end)]:
        spans = [((start + first, start + last), False) for first, last in sentence_spans(text[start : sound[0]])]
        for span, is_sound in [*spans, (sound, True)]:
            piece = text[slice(*span)]
            if any(map(str.isalpha, piece)) and not _ADDRESS.fullmatch(piece):
                yield span, is_sound
        start = sound[1]


def _sounds(text: str, start: int, end: int) -> Iterator[Span]:
    """The sounds that stand outside sentences. Brackets in the middle of a sentence are part of it."""
    for sound in SOUND.finditer(text, start, end):
        before, after = text[start : sound.start()].rstrip(" -‐–—>"), text[sound.end() : end]
        is_first = not before or before[-1] in "\n:" or re.search(rf"(?:{END}|[\])*])$", before[-5:])
        is_last = sound[0][0] == "[" and after[:1] in ("", "\n")
        if (is_first or is_last) and not after.startswith((".", "?", "!", ",", ":")):
            yield sound.span()
