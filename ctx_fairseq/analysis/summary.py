"""The summary table: a row for each system and a column for each measure, with best and significant figures marked."""

from collections.abc import Mapping, Sequence

from .comparisons import CXMI, Comparison
from .quality.measure import Figure, Inputs
from .tabular import Cell, Table

_MARKS = {"baseline": "*", "controls": "†"}


def summary_table(inputs: Inputs, figures: Sequence[Figure], comparisons: Sequence[Comparison]) -> Table:
    controls = [[system.name, *inputs.controls.get(system.name, {}).values()] for system in inputs.compared]
    names = [name for its in controls for name in its]
    with_reference = any(figure.reference is not None for figure in figures)
    rows: list[list[Cell]] = [[name] for name in (*names, *["reference"] * with_reference)]
    table = Table(("summary",), "Scores, in percent", [("system", "")], rows, is_summary=True)
    table.minor_rows.update(names.index(name) for its in controls for name in its[1:])

    def add_column(heading: str, cells: Mapping[str, float], reference: float | None = None, spec: str = ".1f") -> int:
        table.columns.append((heading, spec))
        for row, cell in zip(rows, [*map(cells.get, names), reference], strict=False):
            row.append(cell)
        return len(table.columns) - 1

    def link(column: int, lines: Mapping[str, str] | None) -> None:
        """Lead from each figure of a column to those ``lines``, as its row's system or the reference has them."""
        for row, whose in enumerate([*({"system": name} for name in names), *[{"in": "reference"}] * with_reference]):
            if lines is not None and rows[row][column] is not None:
                table.cell_examples[row, column] = {**lines, **whose}

    if any(len(system.runs) > 1 for system in inputs.systems):
        add_column("runs", {system.name: len(system.runs) for system in inputs.compared}, spec="d")
    places = {}
    for figure in figures:
        means = {name: runs.mean for name, runs in figure.runs.items() if runs.statistics[..., 1].any()}
        column = places[id(figure)] = add_column(figure.heading, means, figure.reference)
        ranked = {name: -mean if figure.lower_is_better else mean for name, mean in means.items()}
        ranked = {name: round(mean, 1) for name, mean in ranked.items() if name not in figure.unranked}
        if len(set(ranked.values())) > 1 and any(system.name in ranked for system in inputs.compared):
            table.best.update((names.index(name), column) for name in ranked if ranked[name] == max(ranked.values()))
        link(column, figure.lines)
        for heading, cells in {**figure.classes, **figure.details}.items():
            part = add_column(
                f"{figure.heading}: {heading}" if inputs.sets.keys() - {figure.heading} else heading, cells
            )
            table.minor_columns.add(part)
            link(part, figure.lines_of.get(heading, figure.lines))

    tested = [one for one in comparisons if one.rival in _MARKS and one.figure is not CXMI]
    for one in tested:
        if one.is_significant:
            table.significant.add(cell := (names.index(one.system), places[id(one.figure)]))
            table.marks[cell] = table.marks.get(cell, "") + _MARKS[one.rival]
    if tested:
        table.notes.append(_key(inputs, {one.rival for one in tested}, tested[0].tests))
    sizes = [f"{f.heading}, {f.count:,} {f.noun}" for f in figures if f.part != "quality" and not f.lower_is_better]
    if sizes:
        table.notes.append(f"Accuracy on: {'; '.join(sizes)}.")
    if inputs.controls.get("true"):
        table.notes.append("Context: true is a line's own, none is without any, and shuffled is another document's.")
    return table


def _key(inputs: Inputs, rivals: set[str], tests: int) -> str:
    meanings = {"baseline": f"differs from {inputs.compared[0].name}", "controls": "differs from each of its controls"}
    marks = ", ".join(f"{_MARKS[rival]} {meaning}" for rival, meaning in meanings.items() if rival in rivals)
    key = f"{marks}: p < 0.05" + f" after Holm's correction for {tests} tests" * (tests > 1)
    if not len(inputs.corpus):
        return f"{key}."
    documents = len(set(inputs.corpus.docs))
    return f"{key}, " + (f"over {documents:,} documents." if inputs.is_tested_by_document else "over lines.")
