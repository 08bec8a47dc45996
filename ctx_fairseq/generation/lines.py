"""A user's lines on their way through the search, a few thousand at a time."""

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ctx_preprocessing.errors import InputError
from ctx_preprocessing.sentences import split_sentences

from ..data.lexicon import EOS
from ..data.vocabulary import Tokens
from ..data.windows import UnitList
from .codec import check_length
from .hypothesis import Output
from .passage import Passage
from .searcher import Searcher
from .writers import Tally

_CHUNK = 5000  # units that are translated together; memory does not grow beyond them


class Line(NamedTuple):
    """A line of the user's text."""

    text: str
    where: str  # its file and number, for messages
    speaker: str = ""

    def sentences(self) -> list["Line"]:
        """Each sentence as a line of its own. A blank line stays, to end its document."""
        check_length(self.text, self.where)
        return [self._replace(text=text) for text in split_sentences(self.text)] or [self]


def one_per_line(values: Sequence[Any], lines: int, name: str, what: str) -> Sequence[Any]:
    """Return ``values`` if there is one per line. Otherwise raise, naming the text ``name`` and the values ``what``."""
    if isinstance(values, str) or len(values) != lines:
        raise InputError(f"{name} has {lines:,} lines, and needs a list of as many {what}")
    return values


def numbered_lines(lines: Iterable[str], name: str, numbers: Sequence[int] | None = None) -> list[Line]:
    """Messages call the lines ``name``, and count them from 1 or by ``numbers``."""
    if isinstance(lines, str):
        raise TypeError("translate takes a list of lines, not one string")
    lines = list(lines)
    numbers = range(1, len(lines) + 1) if numbers is None else one_per_line(numbers, len(lines), name, "line numbers")
    found = [Line(text, f"{name}:{number}") for text, number in zip(lines, numbers, strict=True)]
    for line in found:
        if not isinstance(line.text, str):
            raise InputError(
                f"{line.where}: a {type(line.text).__name__}, not a line of text; "
                "give all documents in one list of lines, with an empty string between them"
            )
    return found


class EncodedLine(NamedTuple):
    """A line with its ids."""

    line: Line
    source: Tokens
    reference: Tokens | None = None

    @property
    def is_blank(self) -> bool:
        return len(self.source.ids) == 1

    def boundary(self) -> "EncodedLine":
        """A blank line to put beside this one, with a blank reference if this has a reference."""
        blank = Tokens(np.array([EOS]), {})
        return EncodedLine(Line("", self.line.where), blank, self.reference and blank)

    def spoken_by(self, speaker: str) -> "EncodedLine":
        return self._replace(line=self.line._replace(speaker=speaker))


def translate_lines(
    decoder: Searcher, units: list[EncodedLine], wanted: Container[int]
) -> Iterator[tuple[int, Passage, int, Output]]:
    """Each wanted unit's index, its passage, its place there and its best output. The others serve as context."""
    tally, passage = Tally(), None
    for start in range(0, len(units), _CHUNK):
        chunk = units[start : start + _CHUNK + decoder.framing.window.following]
        speakers, ahead = [unit.line.speaker for unit in chunk], max(len(chunk) - _CHUNK, 0)
        passage = Passage.of(decoder.framing, [unit.source for unit in chunk], passage, speakers, ahead)
        if references := [unit.reference for unit in units[start - passage.first : start + _CHUNK] if unit.reference]:
            passage.references = UnitList(references)
        places = {number: place for number, place in enumerate(passage.units, start) if number in wanted}
        results = passage.translate(decoder, list(places.values()))
        for (number, place), (output, *_) in zip(places.items(), results, strict=True):
            if not units[number].is_blank:
                tally.add(output, units[number].line.where, passage.unread(decoder, place))
            yield number, passage, place, output
    tally.report()


def join_sentences(sentences: Iterable[str]) -> str:
    """One line. Chinese and Japanese have no space after a sentence."""
    return "".join(text if text.endswith(tuple("。？！」』")) else f"{text} " for text in sentences if text).rstrip()
