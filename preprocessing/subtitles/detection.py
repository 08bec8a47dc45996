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
_SIGNS_OF_UNREAD_FORMATS = {
    "SubViewer (.sbv)": re.compile(rf"{_TIME},{_TIME}$"),
    "MicroDVD (.sub)": re.compile(r"\{\d+\}\{\d\d+\}"),  # frames, unlike the placeholders {0}{1}
    "TTML (.ttml)": re.compile(r"(?:<\?xml[^>]*>\s*)?<(?:tt:)?tt(?:\s+xml|$)"),
    "SAMI (.smi)": re.compile(r"<SAMI>|<SYNC Start=", re.I),
    "lyrics (.lrc)": re.compile(r"\[\d\d:\d\d\.\d\d\]"),
    "Whisper": re.compile(rf"\[{_TIME} --> {_TIME}\]"),
}
_ADVICE = (
    "translate reads subtitles from a file whose name has that ending; to score them, write their sentences "
    "(Subtitles.load(path).units) one per line"
)


def refuse_subtitles(lines: Sequence[str], name: str) -> None:
    """Raise an `InputError` if the lines of the plain text called ``name`` are really subtitles."""
    for number, line in enumerate(lines[:_LINES_READ], 1):
        for format, sign in (_SIGNS | _SIGNS_OF_UNREAD_FORMATS).items():
            if sign.match(line.strip("\ufeff \t\r\n")):
                raise InputError(
                    f"{name}:{number}: this is a {format} subtitle file, but plain text with one sentence per line is "
                    f"expected. {_ADVICE if format in _SIGNS else 'To translate it, convert it to .srt first'}"
                )
