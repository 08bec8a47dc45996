"""Figures 3 to 6: one unit's attention as a heatmap, and the choice of units to draw."""

import heapq
import io
import itertools
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from ctx_fairseq.analysis.inputs.systems import system_names
from ctx_fairseq.analysis.inputs.words import Shape, WordAttention, Words, wrong_shapes
from ctx_fairseq.analysis.tabular import printable
from ctx_fairseq.data.dump import Record, read_dump
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath

MAX_LABELS = 300  # on either axis
_CELL = 0.32  # inches
_EXTERNAL, _INTERNAL, _MARKER = "#e56400", "#0f62b0", "#70757d"
_SPEAKER_TAGS = ("_SAME_", "_OTHER_")


class _Picture(Figure):
    """A figure that a notebook shows even where pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        stream = io.BytesIO()
        self.savefig(stream, format="png", bbox_inches="tight")
        return stream.getvalue()


Dump: TypeAlias = StrPath | Iterable[Record]


def choose_units(
    dump: Dump, ids: Sequence[int] = (), word: str | None = None, top: int = 1, encoding: str = "utf-8"
) -> list[Record]:
    """The units with these ``ids``, or else those that `most_external` finds. Reading stops at the last id."""
    records, name = (read_dump(dump, encoding), dump) if isinstance(dump, str | os.PathLike) else (dump, "the records")
    wanted = set(ids)
    if not wanted:
        if not (found := most_external(records, max(top, 1), word)):
            raise InputError(f"{name}: no output has the word {word!r}")
        return found
    by_id = {r.id: r for r in itertools.islice((r for r in records if r.id in wanted), len(wanted))}
    if missing := wanted.difference(by_id):
        raise InputError(f"{name}: no unit has the id {min(missing)}")
    return list(by_id.values())


def most_external(records: Iterable[Record], top: int = 1, word: str | None = None) -> list[Record]:
    """The units with the highest proportion of external attention: over all output words, or of one that they have.

    Outputs with wrong breaks are passed over.
    """
    shapes: Counter[Shape] = Counter()
    heaps: defaultdict[Shape, list[tuple[float, int, Record]]] = defaultdict(list)
    for index, record in enumerate(records):
        shape, attention = Shape.of(record), WordAttention.of(record)
        shapes[shape] += 1
        if word is None or word.lower() in map(str.lower, attention.target.text):
            push = heapq.heappush if len(heaps[shape]) < top else heapq.heappushpop
            push(heaps[shape], (attention.external_share(word), -index, record))
    for shape in wrong_shapes(shapes) or ():
        heaps.pop(shape, None)
    return [record for *_, record in heapq.nlargest(top, itertools.chain(*heaps.values()))]


def heatmap(
    dump: Record | Dump,
    pieces: bool = False,
    *,
    id: int | None = None,
    word: str | None = None,
    rank: int = 1,
    system: str | None = None,
) -> Figure:
    """Draw one unit's attention as a matplotlib figure. Save it with ``savefig(path, bbox_inches="tight")``.

    Output words run down and source words across. Orange is external attention, blue internal, and grey on markers.

    Args:
        dump: One record, or else a dump or its records, of which the unit with the most external attention is drawn.
        pieces: Show subword pieces instead of words.
        id: Draw this unit of the dump instead.
        word: Choose by the external attention of this output word.
        rank: Draw the unit with the second most, the third most and so on.
        system: The name in the title. By default it is that of the dump's file.
    """
    found = [dump] if isinstance(dump, Record) else choose_units(dump, [] if id is None else [id], word, rank)
    if not 1 <= rank <= len(found):
        raise InputError(f"rank {rank}: must be from 1 to {len(found)}, the number of units to choose from")
    record = found[rank - 1]
    attention = WordAttention.of(record)
    if system is None and isinstance(dump, str | os.PathLike):
        system = system_names([dump])[0]
    title = f"Unit {record.id}" + (f" of {printable(system)}" if system else "")
    title += f": {attention.external_share():.1%} external attention"
    if record.fallback:
        title += ", but its output had wrong breaks"
    if pieces:
        source = Words(record.source, record.source_segment, list(range(len(record.source))))
        target = Words(record.target, record.target_segment, list(range(len(record.target))))
        attention = WordAttention(source, target, record.attention)
    height, width = attention.weights.shape
    if max(height, width) > MAX_LABELS:
        raise InputError(f"unit {record.id} has {height} by {width} tokens; a heatmap takes {MAX_LABELS} on each side")

    figure = _Picture(figsize=(_CELL * width, _CELL * height))
    axes = figure.add_axes((0, 0, 1, 1))  # the labels lie outside: save with bbox_inches="tight"
    axes.pcolormesh(_colours(attention), edgecolors="0.92", linewidth=0.3)
    axes.invert_yaxis()
    axes.xaxis.tick_top()
    axes.tick_params(length=0, pad=4)
    axes.spines[:].set_color("0.7")
    for row, column in np.argwhere(attention.weights >= 0.095):
        weight = attention.weights[row, column]
        label = f"{weight:.2f}".removeprefix("0").replace("1.00", "1")
        colour = "white" if weight > 0.5 else "0.15"
        axes.text(column + 0.5, row + 0.53, label, ha="center", va="center", size=7, color=colour)
    _label(axes, attention.source, "x")
    _label(axes, attention.target, "y")
    axes.xaxis.set_label_position("top")
    what = "pieces" if pieces else "words"
    axes.set_xlabel(f"{title}\nsource {what}, with context in parentheses", size=9, loc="left", parse_math=False)
    axes.set_ylabel(f"output {what}", size=9)
    _draw_scale(figure.add_axes((0, -2 / height, 5 / width, 1.5 / height)))  # in cells, below the heatmap
    return figure


def _draw_scale(axes: Axes) -> None:
    kinds = {"internal: on the word's own unit": _INTERNAL, "external: on another unit": _EXTERNAL, "marker": _MARKER}
    full, weights = np.array([[to_rgb(colour)] for colour in kinds.values()]), np.linspace(0, 1, 101)
    axes.imshow(_shades(full, weights[None]), extent=(0, 1, 2.5, -0.5), aspect="auto", interpolation="none")
    axes.set_yticks(range(len(kinds)), list(kinds))
    axes.yaxis.tick_right()
    axes.set_xticks([0, 0.25, 0.5, 0.75, 1], ["0", ".25", ".5", ".75", "1"])
    axes.tick_params(length=2, labelsize=8)
    axes.spines[:].set_color("0.7")
    axes.set_xlabel("attention weight; a row sums to 1", size=8, loc="left")


def _colours(attention: WordAttention) -> np.ndarray:
    """[target, source, RGB]."""
    earlier, internal, later = attention.by_segment()[..., None] > 0
    full = np.select([earlier | later, internal], [to_rgb(_EXTERNAL), to_rgb(_INTERNAL)], to_rgb(_MARKER))
    return _shades(full, attention.weights)


def _shades(full: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """From white to the ``full`` colour, by the square root of the weight, so that a few percent can be seen."""
    return 1 - (1 - full) * np.sqrt(weights.clip(max=1))[..., None]


def _label(axes: Axes, words: Words, side: str) -> None:
    """Write the words, with each context unit in parentheses as in the paper, and a double bar where a unit starts."""
    axis, line = (axes.xaxis, axes.axvline) if side == "x" else (axes.yaxis, axes.axhline)
    segments = [None, *words.segment, None]
    labels = []
    for i, text in enumerate(words.text):
        before, segment, after = segments[i : i + 3]
        text = printable(text if len(text) <= 30 else text[:29] + "…")
        labels.append("(" * bool(segment and before != segment) + text + ")" * bool(segment and after != segment))
    units = [(i, segment) for i, segment in enumerate(words.segment) if segment is not None]
    for (_, before), (start, segment) in itertools.pairwise(units):
        if segment != before:
            edge = start - (words.text[start - 1] in _SPEAKER_TAGS)  # a tag belongs to the unit after it
            line(edge, color="0.15", linewidth=3.2)
            line(edge, color="white", linewidth=1.4)
    axis.set_ticks(np.arange(len(labels)) + 0.5, labels, parse_math=False)
    for label, segment in zip(axis.get_ticklabels(), words.segment, strict=True):
        if side == "x":
            label.set(rotation=55, horizontalalignment="left", verticalalignment="center", rotation_mode="anchor")
        label.set(color="0.55" if segment is None else "#a84300" if segment else "0.1")
        label.set(style="italic" if segment else "normal", size=8 if segment is None else 10)
