"""What every subtitle format has in common: a list of cues, among other lines that are only copied."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import pysubs2

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Cue:
    """Text that is on the screen for a time."""

    start: int  # milliseconds
    end: int
    text: str  # with its format's markup
    line: int  # of its times in the file
    track: str = ""  # SubStation's style and actor; a sentence stays on one track
    actor: str = ""
    text_line: int = 0  # where its text starts in the file


class SubtitleFile(Protocol):
    format: str
    cues: list[Cue]

    def write(self, texts: Sequence[str]) -> str:
        """The whole file, with a new text for each cue."""

    def as_substation(self, texts: Sequence[str]) -> "pysubs2.SSAFile":
        """The cues with texts in SubStation markup, from which pysubs2 writes any format."""


def milliseconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> int:
    """A time from its written parts. The fraction ``1000`` is a whole second: tools round 999.6 up to it."""
    thousandths = 1000 if fraction == "1000" else int((fraction or "")[:3].ljust(3, "0"))
    return ((int(hours or 0) * 60 + int(minutes)) * 60 + int(seconds)) * 1000 + thousandths


def warn_of_stray_text(name: str, lines: Sequence[int]) -> None:
    """Name the lines whose text belongs to no cue. Players do not show it, but it may be meant as speech."""
    if lines:
        more = f" (also on line {', '.join(map(str, lines[1:6]))}{', ...' * (len(lines) > 6)})" if lines[1:] else ""
        logger.warning("%s:%d: this text belongs to no cue, and is copied untranslated%s", name, lines[0], more)
