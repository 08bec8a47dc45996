"""SubStation (ASS and SSA), in which a cue is a ``Dialogue`` line with the fields that a ``Format`` line names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..errors import InputError
from .cues import Cue, milliseconds, warn_of_stray_text

if TYPE_CHECKING:
    import pysubs2

_SECTION = re.compile(r"\s*\[([\w +]+)\]\s*")
_ENTRY = re.compile(r"\s*(format|style|dialogue|comment|picture|sound|movie|command)\s*:", re.I)
_TIME = re.compile(r"(-?)(\d{1,4}):(\d\d?):(\d\d?)(?:[.:](\d{1,9}))?")

# The standard fields in their order, each with the value that it has where a Format line leaves it out.
_EVENT = "layer=0 start= end= style=Default name= marginl=0 marginr=0 marginv=0 effect= text="
_FONT = "name=Default fontname=Arial fontsize=20 primarycolour=16777215 secondarycolour=255"
_FRAME = "borderstyle=1 outline=2 shadow=2 alignment=2 marginl=10 marginr=10 marginv=10"
_STYLE = {
    "ass": f"{_FONT} outlinecolour=0 backcolour=0 bold=0 italic=0 underline=0 strikeout=0 "
    f"scalex=100 scaley=100 spacing=0 angle=0 {_FRAME} encoding=1",
    "ssa": f"{_FONT} outlinecolour=0 backcolour=0 bold=0 italic=0 {_FRAME} alphalevel=0 encoding=1",
}
_SYNONYMS = {"marked": "layer", "actor": "name", "tertiarycolour": "outlinecolour"}


@dataclass(frozen=True)
class _Entry:
    """A Style, Dialogue or Comment line, with a value for each standard field."""

    kind: str
    fields: dict[str, str]

    def standard_line(self, **changes: str) -> str:
        return f"{self.kind.capitalize()}: " + ",".join(value.strip() for value in (self.fields | changes).values())


class SubStationFile:
    """An ASS or SSA file. A row is the index of a line, so one less than its number."""

    def __init__(self, lines: list[str], format: str, name: str) -> None:
        self.format = format
        self.cues: list[Cue] = []
        self._name = name
        self._lines = lines
        self._dialect = "ssa" if any(line.strip().lower() == "[v4 styles]" for line in lines) else "ass"
        self._entries: dict[int, _Entry] = {}

        section, stray = "", []
        names: list[str] = []  # from the section's Format line
        for row, line in enumerate(lines):
            entry = _ENTRY.match(line)
            kind, values = (entry[1].lower(), line[entry.end() :]) if entry else ("", "")
            if heading := _SECTION.fullmatch(line):
                section, names = heading[1].lower(), []
            elif kind == "format":
                names = [_SYNONYMS.get(field, field) for field in re.findall(r"\w+", values.lower())]
            elif kind == "style":
                self._entries[row] = _Entry(kind, _fields(values, names, _STYLE[self._dialect]))
            elif kind == "dialogue":
                self._add_cue(row, values, names if section == "events" else [])
            elif kind == "comment" and section == "events":
                self._entries[row] = _Entry(kind, _fields(values, names, _EVENT))
            elif section == "events" and not kind and re.match(r"[^;!\w]*\w", line):  # ";" and "!:" start remarks
                stray.append(row + 1)
        warn_of_stray_text(name, stray)

    def write(self, texts: Sequence[str]) -> str:
        lines = list(self._lines)
        for cue, text in zip(self.cues, texts, strict=True):
            lines[cue.line - 1] = lines[cue.line - 1].removesuffix(cue.text) + text
        return "\n".join(lines) + "\n"

    def as_substation(self, texts: Sequence[str]) -> "pysubs2.SSAFile":
        """pysubs2 ignores Format lines and trips over spaces, so it gets every entry in the standard form."""
        import pysubs2

        lines = list(self._lines)
        for row, entry in self._entries.items():
            readable = entry.kind == "style" or all(
                _TIME.fullmatch(entry.fields[at].strip()) for at in ("start", "end")
            )
            lines[row] = entry.standard_line() if readable else ""
        for cue, text in zip(self.cues, texts, strict=True):
            lines[cue.line - 1] = self._entries[cue.line - 1].standard_line(text=text, start="0:0:0.0", end="0:0:0.0")
        try:
            file = pysubs2.SSAFile.from_string("\n".join(lines), self._dialect)
            for cue, event in zip(self.cues, (event for event in file if not event.is_comment), strict=True):
                event.start, event.end = cue.start, cue.end
        except (ValueError, IndexError) as error:
            raise InputError(f"{self._name}: cannot convert its styles ({error}); write .{self.format}") from None
        return file

    def _add_cue(self, row: int, values: str, names: list[str]) -> None:
        malformed = f"{self._name}:{row + 1}: malformed Dialogue line"
        if names and not (names[-1] == "text" and {"start", "end"} <= set(names)):
            raise InputError(f"{malformed}; the Format line above it must name Start and End, and Text last")
        if values.count(",") + 1 < (expected := len(names or _EVENT.split())):
            raise InputError(f"{malformed}; expected {expected} fields with commas between them")
        fields = _fields(values, names, _EVENT)
        times = []
        for written in fields["start"].strip(), fields["end"].strip():
            if not (time := _TIME.fullmatch(written)):
                raise InputError(f"{malformed}; expected a time such as 0:01:02.50, not '{written[:20]}'")
            times.append(milliseconds(*time.groups()[1:]) * (-1 if time[1] else 1))
        actor = fields["name"].strip()
        track = f"{fields['style'].strip()},{actor}"
        self._entries[row] = _Entry("dialogue", fields)
        self.cues.append(Cue(times[0], times[1], fields["text"], row + 1, track, actor, text_line=row + 1))


def _fields(values: str, names: list[str], standard: str) -> dict[str, str]:
    """The standard fields of a line whose own fields are called ``names``. The last one may hold commas."""
    defaults = dict(field.split("=") for field in standard.split())
    names = names or list(defaults)
    given = dict(zip(names, values.split(",", len(names) - 1), strict=False))
    return {name: given.get(name, default) for name, default in defaults.items()}
