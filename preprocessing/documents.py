"""Invisible characters: what counts as a blank line, and so as the end of a document, and how a line is cleaned."""

import re
import unicodedata

# Control characters, soft hyphens, zero-width spaces, direction marks, byte-order marks and lone surrogates.
_INVISIBLE = "\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff\ud800-\udfff"
_INVISIBLE_CHARACTER = re.compile(f"[{_INVISIBLE}]")
_VISIBLE_CHARACTER = re.compile(f"[^\\s{_INVISIBLE}]")


def is_blank(line: str) -> bool:
    """Whether a reader sees nothing on this line. Exactly these lines have no tokens."""
    return _VISIBLE_CHARACTER.search(line) is None


def drop_invisible(line: str) -> str:
    """Remove the characters that take no room on the screen, and would become tokens of their own."""
    return _INVISIBLE_CHARACTER.sub("", line)


def clean(line: str) -> str:
    """Compose accents and drop invisible characters, so that text that looks the same gets the same tokens."""
    return unicodedata.normalize("NFC", drop_invisible(line).replace("\r", " "))
