"""Recognising a subtitle file that was given as plain text, whose times would be translated or scored as words."""

import re
from collections.abc import Sequence

from ..errors import InputError

_LINES_READ = 500  # a subtitle file shows what it is at its start
_TIME = r"\d+: ?\d+(?:: ?\d+)?[,.:]\d+"
_SIGNS = {
    "WebVTT (.vtt)": re.compile(r"WEBVTT(?: +-.*| FILE)?$"),
    "SubStation (.ass)": re.compile(rf"\[Script Info\]$|Dialogue: ?[^,]*, ?{_TIME}, ?{_TIME},", re.I),
    "SubRip (.srt)": re.compile(rf"{_TIME} *--> *{_TIME}(?: +\S+:\S+)*$"),
}


def refuse_subtitles(lines: Sequence[str], name: str) -> None:
    """Raise an `InputError` if the lines of the plain text called ``name`` are really SubRip, WebVTT or SubStation."""
    for number, line in enumerate(lines[:_LINES_READ], 1):
        for format, sign in _SIGNS.items():
            if sign.match(line.strip("\ufeff \t\r\n")):
                raise InputError(
                    f"{name}:{number}: this is a {format} subtitle file, but plain text with one sentence per line is "
                    "expected. translate reads subtitles from a file whose name has that ending; to score them, "
                    "write their sentences (Subtitles.load(path).units) one per line"
                )
