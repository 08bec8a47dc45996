"""SubRip and WebVTT, in which a cue is a line of times with text below it.

pysubs2 would drop cue names and settings and take notes for speech, so the lines are kept and only text is replaced.
"""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..documents import drop_invisible, is_blank
from ..errors import InputError
from .cues import Cue, milliseconds, warn_of_stray_text

if TYPE_CHECKING:
    import pysubs2

# Files that were retyped or went through a web translator have spaces and wide punctuation inside their times.
_COLON, _COMMA = " ?[:：] ?", " ?[,.，:：] ?"
_TIME = rf"(?:(\d{{1,4}}){_COLON})?(\d\d?){_COLON}(\d\d?)(?:{_COMMA}(\d{{1,9}}))?"
_TIMING = re.compile(rf"{_TIME}\s*-->\s*{_TIME}(?P<rest>\s.*)?")
_EXACT_TIME = rf"[\d:]{{,5}}\d{_COLON}\d\d{_COMMA}\d\d\d\b"
_MEANT_AS_TIMING = re.compile(
    "|".join(
        [
            r"-?\d+ ?[:：] ?\d.*-->",  # a time, and later the arrow
            rf".{{,40}}-->\s*{_EXACT_TIME}",  # the arrow, and then a time
            rf"{_EXACT_TIME}\W+{_EXACT_TIME}",  # two times with another arrow
            r"\d+:\d\d:\d\d[,.]\d+(?:$|\s*[-–—]+ ?>)",  # a start with no end
        ]
    )
)
_SETTINGS = re.compile(r"(?:\s+[\w-]+: ?\S+)*")  # align:start, X1:40
_NUMBER = re.compile(r"#?\d+\.?")
_NAME = re.compile(r"[\w/-]*\d[\w/-]*")  # of a WebVTT cue: cue-2, 3f2a/12-0
_WEBVTT_BLOCK = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)(?:\s|$)")


class TimedFile:
    """A SubRip or WebVTT file. A row is the index of a line, so one less than its number."""

    def __init__(self, lines: list[str], format: str, name: str) -> None:
        self.format = format
        self.cues: list[Cue] = []
        self._name = name
        # Strict players miss the end of a SubRip cue if its blank line has a space. In WebVTT such a line is text.
        self._lines = [line.rstrip() for line in lines] if format == "srt" else lines
        self._visible = [drop_invisible(line).strip() for line in lines]
        self._places: list[range] = []  # the rows of each cue's text

        timings = [row for row, line in enumerate(self._visible) if _MEANT_AS_TIMING.match(line)]
        for timing, limit in zip(timings, [*timings[1:], len(lines)], strict=False):
            start, end = self._times(timing)
            place = self._text_rows(timing, limit)
            self._places.append(place)
            text = "\n".join(self._lines[row] for row in place)
            self.cues.append(Cue(start, end, text, timing + 1, text_line=place.start + 1))
        if timings:
            warn_of_stray_text(name, [row + 1 for row in self._stray_rows(set(timings))])

    def write(self, texts: Sequence[str]) -> str:
        lines, done = [], 0
        for place, text in zip(self._places, texts, strict=True):
            lines += self._lines[done : place.start] + ([text] if text else [])
            done = place.stop
        return "\n".join(lines + self._lines[done:]).strip() + "\n"

    def as_substation(self, texts: Sequence[str]) -> "pysubs2.SSAFile":
        import pysubs2

        file = pysubs2.SSAFile()
        file.events = [pysubs2.SSAEvent(cue.start, cue.end, text) for cue, text in zip(self.cues, texts, strict=True)]
        return file

    def _times(self, row: int) -> tuple[int, int]:
        timing = _TIMING.fullmatch(self._visible[row])
        if not timing:
            raise InputError(f"{self._name}:{row + 1}: expected two times, as in 00:01:02,500 --> 00:01:04,000")
        if _has_letters(rest := timing["rest"] or "") and not _SETTINGS.fullmatch(rest):
            raise InputError(f"{self._name}:{row + 1}: text after the times; move it to the next line")
        return milliseconds(*timing.groups()[:4]), milliseconds(*timing.groups()[4:8])

    def _text_rows(self, timing: int, limit: int) -> range:
        """The text between a line of times and the next one at ``limit``, without blank lines round it."""
        end = limit
        if self.format == "vtt":
            end = next((row for row in range(timing + 1, limit) if self._ends_webvtt_cue(row)), limit)
        rows = [row for row in range(timing + 1, end) if self._visible[row]]
        if rows and end == limit and self._names_next_cue(rows[-1], timing, limit):
            rows.pop()
        for row in rows:
            if self._is_next_number(row, timing) and not self._visible[row - 1] and row != rows[0]:
                raise InputError(f"{self._name}:{row + 2}: expected the times of cue {self._visible[row]}")
        return range(rows[0], rows[-1] + 1) if rows else range(timing + 1, timing + 1)

    def _ends_webvtt_cue(self, row: int) -> bool:
        """Only an empty line does, or a line of spaces before a note or the like."""
        return not self._lines[row] or (not self._visible[row - 1] and bool(_WEBVTT_BLOCK.match(self._visible[row])))

    def _names_next_cue(self, row: int, timing: int, limit: int) -> bool:
        """Whether the last line before the next times is that cue's number or name, and not this cue's text."""
        line = self._visible[row]
        if limit == len(self._lines):  # the file is cut off after a number
            return not self._visible[row - 1] and self._is_next_number(row, timing)
        if _NUMBER.fullmatch(line):
            return True
        has_name = timing > 0 and _NAME.fullmatch(self._visible[timing - 1]) is not None
        stands_apart = not self._visible[row - 1] and any(self._visible[timing + 1 : row])
        looks_alike = has_name and not self._visible[timing - 1].isdigit() and _NAME.fullmatch(line) is not None
        return self.format == "vtt" and row == limit - 1 and (stands_apart or looks_alike)

    def _is_next_number(self, row: int, timing: int) -> bool:
        number = self._visible[timing - 1] if timing else ""
        return number.isdecimal() and len(number) < 10 and self._visible[row] == str(int(number) + 1)

    def _stray_rows(self, timings: set[int]) -> list[int]:
        """Rows with letters that are no cue's name, times or text, and no part of a WebVTT header, note or style."""
        known = timings.union(*self._places)
        stray, in_block = [], False
        for row, line in enumerate(self._visible):
            if row in known or is_blank(line):
                in_block = False
            elif self.format == "vtt" and (in_block or row + 1 in timings or _WEBVTT_BLOCK.match(line)):
                in_block = True
            elif _has_letters(line):
                stray.append(row)
        return stray


def _has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))
