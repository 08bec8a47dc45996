"""Windows as text, which the analysis rearranges and `Translator.score` scores."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ctx_preprocessing.errors import InputError

from .windows import Window

Unit = str | list[str]  # raw text, or subword pieces
Size = Window | tuple[int, int]  # a model's window, or just its N and M


def as_window(size: Size) -> Window:
    return size if isinstance(size, Window) else Window(*size)


class TextPair(NamedTuple):
    """Each side has its oldest unit first and the current unit last."""

    source: list[Unit]
    target: list[Unit]

    def limited(self, size: Size) -> "TextWindow":
        """The part that a model with this window sees."""
        window, whole = as_window(size), TextWindow.of(self)
        seen = whole._cut(window.source - 1, window.following)
        speakers = seen.speakers if window.reads_speakers else []
        return seen._replace(target=self.target[-window.target :], speakers=speakers)


class TextWindow(TextPair):
    """A window's source and target units, with any source units ``following`` the current one, and ``speakers``.

    ``speakers`` has either no labels, or one for each unit of ``source`` and then of ``following``.
    """

    following: list[Unit]
    speakers: list[str]

    def __new__(
        cls, source: list[Unit], target: list[Unit], following: Sequence[Unit] = (), speakers: Sequence[str] = ()
    ) -> "TextWindow":
        if isinstance(following, str):
            raise InputError("the following units are a list of sentences, not one string")
        window = super().__new__(cls, source, target)
        window.following, window.speakers = list(following), list(speakers)
        return window

    @classmethod
    def of(cls, pair: Sequence[Any]) -> "TextWindow":
        """Any pair of source and target units as a window."""
        return pair if isinstance(pair, TextWindow) else cls(list(pair[0]), list(pair[1]))

    def __repr__(self) -> str:
        return f"TextWindow{(*self, self.following, self.speakers)!r}"

    def _replace(self, **changes: Any) -> "TextWindow":
        return TextWindow(**{**self._asdict(), **vars(self), **changes})

    def alone(self) -> "TextWindow":
        """The current unit without any context."""
        return self._cut(0, 0)._replace(target=self.target[-1:])

    def in_context_of(self, other: "TextWindow") -> "TextWindow":
        """This window's current unit with ``other``'s context, cut to as many units as this window has."""
        lent = other._cut(len(self.source) - 1, len(self.following))
        target = other.target[-len(self.target) : -1] + self.target[-1:]
        return lent._replace(source=lent.source[:-1] + self.source[-1:], target=target)

    def _cut(self, earlier: int, later: int) -> "TextWindow":
        """With at most so many source units on either side of the current one."""
        first = max(len(self.source) - 1 - earlier, 0)
        speakers = self.speakers[first : len(self.source) + later]
        return TextWindow(self.source[first:], self.target, self.following[:later], speakers)


def text_windows(
    size: Size, docs: Sequence[int], sources: Sequence[Unit], targets: Sequence[Unit], speakers: Sequence[str] = ()
) -> list[TextWindow]:
    """The window of each unit of a corpus, from each unit's document, source, target and, if known, speaker."""
    windows = []
    for unit, units in enumerate(as_window(size).unit_ranges(docs)):
        so_far, after = slice(units.start, unit + 1), slice(unit + 1, units.stop)
        labels = speakers[units.start : units.stop]
        windows.append(TextWindow([*sources[so_far]], [*targets[so_far]], sources[after], labels).limited(size))
    return windows
