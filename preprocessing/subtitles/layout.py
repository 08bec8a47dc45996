"""Fitting a translation to the screen: over the cues of its sentence, and into lines."""

from collections.abc import Sequence
from itertools import accumulate

LINE_WIDTH = 42
_PULL_OF_A_PAUSE = 0.2  # how far a cut moves to fall after punctuation, as a share of the sentence


def spread(text: str, weights: Sequence[int]) -> list[str]:
    """Cut ``text`` between words into parts in proportion to ``weights``. With too few words, some stay on screen."""
    words, parts = text.split(), len(weights)
    if len(words) < parts:
        return [words[part * len(words) // parts] for part in range(parts)]
    lengths = list(accumulate((len(word) + 1 for word in words), initial=0))
    cuts = [0]
    for part, weight in enumerate(accumulate(weights[:-1]), 1):
        costs = {
            cut: abs(lengths[cut] / lengths[-1] - weight / sum(weights))
            - _PULL_OF_A_PAUSE * (words[cut - 1][-1] in ",;:.?!…")
            for cut in range(cuts[-1] + 1, len(words) - (parts - part) + 1)
        }
        cuts.append(min(costs, key=costs.__getitem__))
    return [" ".join(words[first:last]) for first, last in zip(cuts, [*cuts[1:], len(words)], strict=True)]


def wrap(text: str) -> str:
    """Turn spaces into line breaks, and change nothing else: as few lines as fit, and as even as they can be."""
    return "\n".join(map(_balance, text.split("\n")))


def _balance(line: str) -> str:
    count = len(_fill(line, LINE_WIDTH))
    widths = range(min(len(line) // count, LINE_WIDTH), LINE_WIDTH + 1)
    return "\n".join(next(lines for width in widths if len(lines := _fill(line, width)) <= count))


def _fill(line: str, width: int) -> list[str]:
    first, *words = line.split(" ")
    lines = [first]
    for word in words:
        if len(lines[-1]) + 1 + len(word) <= width:
            lines[-1] += " " + word
        else:
            lines.append(word)
    return lines
