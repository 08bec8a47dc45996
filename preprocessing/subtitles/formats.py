"""Subtitle files as lists of cues, written back with new text and otherwise as they were."""

import copy
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import pysubs2
from pysubs2.formats.substation import MAX_REPRESENTABLE_TIME
from pysubs2.time import timestamp_to_ms

from ..documents import is_blank
from ..errors import InputError
from .markup import MARKUP, StyledText

_TIME = r"(?:(\d{1,4}):)?(\d\d?):(\d\d?)(?:[,.](\d{1,3}))?"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(?!\S)")
_MEANT_AS_TIMING = re.compile(r"\s*-?\d+:\d.*-->|\s*\d+:\d+:\d+[,.]\d+\s*[-–—]+>")
_SIMPLE_TAG = re.compile(r"< *(/?) *([ibu]) *(?:\.[^>]*)?>", re.I)
_DRAWING = re.compile(r"\{[^{}]*\\p[1-9]")


@dataclass(frozen=True)
class Cue:
    start: int  # milliseconds
    end: int
    text: str  # with its format's markup
    line: int  # where it is in the file
    track: str = ""  # SubStation's style and actor; a sentence stays on one track


class SubtitleFile(Protocol):
    format: str
    cues: list[Cue]

    def write(self, texts: Sequence[str]) -> str:
        """The whole file, with a new text for each cue."""

    def as_substation(self, texts: Sequence[str]) -> pysubs2.SSAFile:
        """The cues with texts in SubStation markup, from which pysubs2 writes any format."""


def parse_subtitles(lines: list[str], format: str, name: str) -> SubtitleFile:
    file = _TimedBlocks(lines, format, name) if format in ("srt", "vtt") else _SubStation(lines, format, name)
    if not file.cues:
        raise InputError(f"{name}: holds no subtitle cues in the .{format} format")
    return file


def convert(file: SubtitleFile, texts: Sequence[StyledText], format: str) -> str:
    """Write the cues in another format, with the styles that both have."""
    if format in ("ass", "ssa") and max(cue.end for cue in file.cues) > MAX_REPRESENTABLE_TIME:
        raise InputError(f"the .{format} format has no times from ten hours on; write .srt or .vtt")
    markup = replace(MARKUP["ass"], escape=lambda text: MARKUP["ass"].escape(MARKUP[format].escape(text)))
    if file.format in ("srt", "vtt"):
        texts = [StyledText(text.text, [(at, _convert_tag(tag, format)) for at, tag in text.tags]) for text in texts]
    written = file.as_substation([text.write(markup) for text in texts]).to_string(format)
    return written.replace("<i></i>", "")  # pysubs2 writes this for each tag in a line whose style is italic


def _convert_tag(tag: str, format: str) -> str:
    if simple := _SIMPLE_TAG.fullmatch(tag):
        closes, name = simple[1], simple[2].lower()
        return f"<{closes}{name}>" if format in ("srt", "vtt") else f"{{\\{name}{0 if closes else 1}}}"
    return tag if tag.startswith("{") else ""


class _TimedBlocks:
    """SubRip and WebVTT. pysubs2 would drop cue names and settings and take notes for text, so only text is touched."""

    def __init__(self, lines: list[str], format: str, name: str) -> None:
        self.format = format
        self.cues: list[Cue] = []
        self._lines = lines
        self._places: list[slice] = []
        timings = [number for number, line in enumerate(lines) if _MEANT_AS_TIMING.match(line)]
        for number, following in zip(timings, [*timings[1:], len(lines)], strict=False):
            timing = _TIMING.match(lines[number])
            if not timing:
                raise InputError(f"{name}:{number + 1}: expected two times, as in 00:01:02,500 --> 00:01:04,000")
            start, end = timestamp_to_ms(timing.groups("0")[:4]), timestamp_to_ms(timing.groups("0")[4:])
            self._places.append(place := self._find_text(number + 1, following))
            self.cues.append(Cue(start, end, "\n".join(lines[place]), number + 1))

    def _find_text(self, first: int, limit: int) -> slice:
        """WebVTT's text ends at a blank line. SubRip's runs on to the number of the next cue."""
        if self.format == "vtt":
            return slice(first, next((row for row in range(first, limit) if is_blank(self._lines[row])), limit))
        rows = [row for row in range(first, limit) if not is_blank(self._lines[row])]
        if rows and limit < len(self._lines) and self._lines[rows[-1]].strip().isdigit():
            rows.pop()
        return slice(first, rows[-1] + 1 if rows else first)

    def write(self, texts: Sequence[str]) -> str:
        lines, done = [], 0
        for place, text in zip(self._places, texts, strict=True):
            lines += self._lines[done : place.start] + ([text] if text else [])
            done = place.stop
        return "\n".join(line.rstrip() for line in lines + self._lines[done:]).strip() + "\n"

    def as_substation(self, texts: Sequence[str]) -> pysubs2.SSAFile:
        file = pysubs2.SSAFile()
        file.events = [pysubs2.SSAEvent(cue.start, cue.end, text) for cue, text in zip(self.cues, texts, strict=True)]
        return file


class _SubStation:
    """ASS and SSA. Comments and drawings are no cues, and stay as they are."""

    def __init__(self, lines: list[str], format: str, name: str) -> None:
        event_lines: list[int] = []
        number = 0

        def numbered() -> Iterator[str]:
            nonlocal number
            for number, line in enumerate(lines, 1):
                if line.lstrip().startswith(("Dialogue:", "Comment:")):
                    event_lines.append(number)
                    if line.count(",") < 9:
                        raise ValueError("an event has ten fields")
                yield line

        self.format = format
        dialect = "ssa" if "[v4 styles]" in (line.strip().lower() for line in lines) else "ass"
        try:
            self._file = pysubs2.SSAFile.from_file(numbered(), dialect)  # type: ignore[arg-type]
        except (ValueError, IndexError) as error:
            raise InputError(f"{name}:{number}: malformed SubStation line ({error})") from None
        if len(event_lines) != len(self._file):
            raise InputError(f"{name}:{event_lines[0]}: events outside an [Events] section")
        self._events, self.cues = [], []
        for index, (event, line) in enumerate(zip(self._file, event_lines, strict=True)):
            if not event.is_comment and not _DRAWING.search(event.text):
                self._events.append(index)
                self.cues.append(Cue(event.start, event.end, event.text, line, f"{event.style},{event.name}"))

    def write(self, texts: Sequence[str]) -> str:
        return self.as_substation(texts).to_string(self.format, header_notice="")

    def as_substation(self, texts: Sequence[str]) -> pysubs2.SSAFile:
        file = copy.deepcopy(self._file)
        for index, text in zip(self._events, texts, strict=True):
            file[index].text = text
        return file
