"""The text of a subtitle cue apart from its tags, which keep their places when the text is replaced."""

import html
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass

Span = tuple[int, int]


@dataclass(frozen=True)
class Markup:
    """How one subtitle format writes tags, line breaks and special characters."""

    tag: re.Pattern[str]
    line_break: str
    unescape: Callable[[str], str]
    escape: Callable[[str], str]


def _escape_srt(text: str) -> str:
    """SubRip has no escapes, so what a player would take for markup is written with look-alikes."""
    text = re.sub(r"<(?= */? *(?:[ibus]|font)\b)", "‹", text, flags=re.I)
    return text.replace("{\\", "(\\").replace("-->", "→")


def _escape_ass(text: str) -> str:
    """Nor has SubStation. An invisible joiner keeps a backslash from starting a line break."""
    return re.sub(r"\\(?=[nNh])", "\\\\\u2060", text).replace("{", "(").replace("}", ")")


def _unescape_ass(text: str) -> str:
    return text.replace(r"\N", "\n").replace(r"\n", " ").replace(r"\h", " ")


_ASS = Markup(re.compile(r"(\{[^{}]*\})"), r"\N", _unescape_ass, _escape_ass)
MARKUP = {
    "srt": Markup(re.compile(r"(< */? *(?:[ibus] *|font\b[^<>]*)>|\{\\[^{}]*\})", re.I), "\n", str, _escape_srt),
    "vtt": Markup(re.compile(r"(</?\w[^<>]*>)"), "\n", html.unescape, lambda text: html.escape(text, quote=False)),
    "ass": _ASS,
    "ssa": _ASS,
}


@dataclass(frozen=True)
class StyledText:
    """Plain text with single spaces and line breaks, and each tag with the position that it stands before."""

    text: str
    tags: list[tuple[int, str]]

    @classmethod
    def parse(cls, written: str, markup: Markup) -> "StyledText":
        text, tags = "", []
        for number, part in enumerate(markup.tag.split(written)):
            if number % 2:
                tags.append((len(text), part))
            else:  # a run of spaces may continue across a tag
                text = text.rstrip() + _squeeze(text[len(text.rstrip()) :] + markup.unescape(part))
                text = text.lstrip()
        text = text.rstrip()
        return cls(text, [(min(position, len(text)), tag) for position, tag in tags])

    def write(self, markup: Markup) -> str:
        bounds = [0, *(position for position, _ in self.tags), len(self.text)]
        parts = [markup.escape(self.text[start:end]) for start, end in zip(bounds, bounds[1:], strict=False)]
        tags = [*(tag for _, tag in self.tags), ""]
        return "".join(part.replace("\n", markup.line_break) + tag for part, tag in zip(parts, tags, strict=True))

    def replace(self, span: Span, new: str) -> "StyledText":
        """Put ``new`` in place of a span. Tags inside it go to the words that are as far into the new text."""
        start, end = span
        inside = [(position - start, tag) for position, tag in self.tags if start < position < end]
        tags = [
            *((position, tag) for position, tag in self.tags if position <= start),
            *((start + position, tag) for position, tag in _carry(_merged(inside), self.text[start:end], new)),
            *((position + len(new) - (end - start), tag) for position, tag in self.tags if position >= end),
        ]
        return StyledText(self.text[:start] + new + self.text[end:], tags)


def _squeeze(text: str) -> str:
    return re.sub(r"\s+", lambda spaces: "\n" if "\n" in spaces[0] else " ", text)


def _merged(tags: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Drop ``</i> <i>``, as between two lines in italics: the new text breaks elsewhere."""
    kept: list[tuple[int, str]] = []
    for position, tag in tags:
        if kept and position - kept[-1][0] <= 1 and kept[-1][1] in {"</" + tag[1:], tag.replace("1}", "0}")} - {tag}:
            kept.pop()
        else:
            kept.append((position, tag))
    return kept


def _carry(tags: Iterable[tuple[int, str]], old: str, new: str) -> Iterable[tuple[int, str]]:
    """A tag before a word stays before one, and any other stays after one, so that no pair closes on nothing."""
    words = list(re.finditer(r"\S+", old))
    ends = [word.end() for word in words]
    edges = [edge for word in re.finditer(r"\S+", new) for edge in word.span()]  # even: starts; odd: ends
    edge = 0
    for position, tag in tags:
        number = bisect_left(ends, position)
        follows = any(map(str.isalnum, old[words[number].start() : position])) or position == ends[number]
        share = round((number + follows) * (len(edges) // 2) / len(words))
        edge = max(2 * share - 1, edge | 1) if follows else max(min(2 * share, len(edges) - 2), edge + edge % 2)
        yield edges[min(edge, len(edges) - 1)], tag
