"""The report's plots. Each takes the systems' colours by name, so that a system looks the same in all of them.

A plot shows only the systems that have a colour. It is saved without its card, so its axes say all that is needed.
"""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ctx_fairseq.analysis.attention.statistics import POSITIONS, AttentionStatistics
from ctx_fairseq.analysis.context_use.cxmi import CONTROLS
from ctx_fairseq.analysis.quality.measure import Column
from ctx_fairseq.analysis.quality.table8_pronouns import PronounResults
from ctx_fairseq.analysis.significance import Difference
from ctx_fairseq.analysis.tabular import printable

_PALETTE = ["#6b7280", "#0072b2", "#009e73", "#d55e00", "#cc79a7", "#e69f00", "#56b4e9", "#5b3794"]


def system_colours(names: Sequence[str]) -> dict[str, str]:
    return {name: _PALETTE[i % len(_PALETTE)] for i, name in enumerate(names)}


def scores_plot(columns: dict[str, Column], colours: dict[str, str]) -> Figure:
    figure, panels = _figure(1.0 + 0.35 * len(colours), len(columns))
    for axes, (heading, column) in zip(panels, columns.items(), strict=True):
        for row, (name, colour) in enumerate(colours.items()):
            axes.errorbar(column[name].mean, row, xerr=column[name].half_interval, fmt="o", color=colour)
        axes.locator_params("x", nbins=4)
        axes.set_xlabel(f"{heading}, %" + "\nwith 95% intervals" * any(runs.samples for runs in column.values()))
    _name_rows(panels[0], list(colours))
    return figure


def pronoun_plot(results: PronounResults, colours: dict[str, str]) -> Figure:
    figure, (axes,) = _figure(3.1)
    classes = [result for result in results.classes if result.occurrences]
    width = 0.8 / len(colours)
    bars = []
    for i, name in enumerate(colours):
        heights = [result.accuracy[name] or 0.0 for result in classes]
        bars.append(axes.bar(np.arange(len(classes)) - 0.4 + width * (i + 0.5), heights, width, color=colours[name]))
        axes.bar_label(bars[-1], fmt="%.0f", size=7, padding=1)
    axes.set_xticks(range(len(classes)), [printable(c.label).replace(" ", "\n") for c in classes], parse_math=False)
    axes.set_xlabel(f"class of “{printable(results.pronoun)}”, by the reference", parse_math=False)
    axes.set(ylabel="correct translations, %", ylim=(0, 108))
    axes.xaxis.grid(False)
    _legend(figure, bars, list(colours))
    return figure


def position_plot(systems: dict[str, AttentionStatistics], colours: dict[str, str]) -> Figure:
    figure, (axes,) = _figure(2.7)
    lines = []
    for name, statistics in systems.items():
        shares = statistics.share_by_position
        lines += axes.plot(list(shares), [100 * share for share in shares.values()], "o-", ms=4, color=colours[name])
    last = max(max(statistics.share_by_position, default=1) for statistics in systems.values())
    axes.set_xticks(range(1, last + 1), [f"{at}+" if at == POSITIONS else str(at) for at in range(1, last + 1)])
    axes.set(xlabel="position of the output word in its unit", ylabel="external attention, %", ylim=(0, None))
    _legend(figure, lines, list(systems))
    return figure


def cxmi_plot(systems: dict[str, dict[str, Difference]], colours: dict[str, str]) -> Figure:
    """A panel per control, each with its own scale: having no context can cost far more than having the wrong one."""
    figure, panels = _figure(1.1 + 0.35 * len(systems), 2)
    for axes, control in zip(panels, ("shuffled", "none"), strict=True):
        for row, (name, estimates) in enumerate(systems.items()):
            estimate = estimates[control]
            axes.hlines(row, estimate.low, estimate.high, color=colours[name])
            axes.plot(estimate.value, row, "o", color=colours[name])
        axes.axvline(0, color="0.3", linewidth=0.8)
        axes.locator_params("x", nbins=4)
        axes.set_xlabel(f"CXMI against {CONTROLS[control]}\nnats per token, with 95% intervals", size=9)
    _name_rows(panels[0], list(systems))
    return figure


def _figure(height: float, panels: int = 1) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(6.2, height), layout="constrained")
    figure.subplots(1, panels, sharey=True, gridspec_kw={"wspace": 0.08})
    for axes in figure.axes:
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0, labelsize=9)
        axes.grid(color="0.9")
        axes.set_axisbelow(True)
    return figure, figure.axes


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), list(map(_label, names)), parse_math=False)
    axes.set_ylim(len(names) - 0.5, -0.5)


def _legend(figure: Figure, handles: Sequence[Any], names: Sequence[str]) -> None:
    legend = figure.legend(handles, list(map(_label, names)), loc="outside upper center", ncols=4, frameon=False)
    for text in legend.get_texts():
        text.set(parse_math=False, size=9)


def _label(name: str) -> str:
    return textwrap.fill(printable(name), 24, max_lines=3, placeholder="…")
