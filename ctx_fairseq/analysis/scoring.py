"""What CXMI and the contrastive sets ask of a model: a function such as ``Translator.score``."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

Unit = str | list[str]  # raw text, or subword pieces


class Window(NamedTuple):
    """Each side has its oldest unit first and the current unit last."""

    source: list[Unit]
    target: list[Unit]

    def limited(self, size: tuple[int, int]) -> "Window":
        """The part that a model with the window N+M sees."""
        return Window(self.source[-size[0] :], self.target[-size[1] :])


class UnitScore(Protocol):
    """The tokens of the current target unit, the end symbol last, and their log-probabilities in nats."""

    @property
    def tokens(self) -> Sequence[str]: ...

    @property
    def log_probs(self) -> Sequence[float]: ...


Scorer = Callable[[list[Window]], Sequence[UnitScore]]


def score_once(score: Scorer, windows: Sequence[Window]) -> list[UnitScore]:
    """Score each distinct window once, so that equal windows tie exactly, whichever batches they would fall in."""
    keys = [repr(window) for window in windows]
    distinct = dict(zip(keys, windows, strict=True))
    scores = dict(zip(distinct, score(list(distinct.values())), strict=True))
    return [scores[key] for key in keys]
