"""A table as data, and its forms as text, CSV, Markdown, LaTeX and HTML. Users' text stays text."""

import csv
import html
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

Cell = str | int | float | None
P_VALUE = "#.3f"  # the format of a column of p-values: three decimals, but never 0.000
_SCREEN = 120  # columns of a terminal


@dataclass(frozen=True)
class Table:
    names: tuple[str, ...]  # what --table calls it: the paper's numbers, or a word
    title: str
    columns: list[tuple[str, str]]  # each heading, with the format of its numbers ("" for a column of text)
    rows: list[list[Cell]]
    notes: list[str] = field(default_factory=list)
    examples: dict[int, dict[str, str]] = field(default_factory=dict)  # row -> the explorer's filter for its examples
    best: set[tuple[int, int]] = field(default_factory=set)  # cells, as (row, column)
    significant: set[tuple[int, int]] = field(default_factory=set)  # cells that differ from the baseline at p < 0.05
    marks: dict[tuple[int, int], str] = field(default_factory=dict)  # for significant cells, in place of a star
    column_examples: dict[int, Mapping[str, str]] = field(default_factory=dict)  # like ``examples``, for each figure
    signature: str = ""  # of the metrics
    is_summary: bool = False  # it has no columns of p, so plain text and CSV show its marks, and its notes explain them

    def mark(self, row: int, column: int) -> str:
        return self.marks.get((row, column), "*" * ((row, column) in self.significant))

    def marked(self, escape: Callable[[str], str], bold: str, mark: Callable[[str], str]) -> list[list[str]]:
        """`formatted` and escaped, with the best cells in the format ``bold``, and the marks after theirs."""
        headings, *rows = ([escape(text) for text in row] for row in self.formatted())
        for row, column in self.best:
            rows[row][column] = bold.format(rows[row][column])
        for row, column in self.significant:
            rows[row][column] += mark(self.mark(row, column))
        return [headings, *rows]

    def footer(self, best: str = "Bold") -> list[str]:
        """What the marks mean, the notes, and the signature."""
        key = [f"{best}: the best figure, not tested against the second best."] * bool(self.best)
        key += ["*: p < 0.05."] * bool(self.significant and not self.is_summary)
        return [printable(note) for note in (*key, *self.notes, *self.signature.splitlines())]

    def mark_best(self, cells: Iterable[tuple[int, int]]) -> None:
        """Add the highest of ``cells`` to `best`, unless they are all equal."""
        values = {(row, at): value for row, at in cells if isinstance(value := self.rows[row][at], int | float)}
        if len(set(values.values())) > 1:
            self.best.update(cell for cell, value in values.items() if value == max(values.values()))

    def formatted(self) -> list[list[str]]:
        """The headings and then the rows, as they are shown."""
        body = [[_format(cell, spec) for cell, (_, spec) in zip(row, self.columns, strict=True)] for row in self.rows]
        return [[printable(text) for text in row] for row in [[heading for heading, _ in self.columns], *body]]

    def _repr_html_(self) -> str:
        return to_html([self])


def p_text(p: float) -> str:
    """A p-value for a sentence: ``p = 0.032`` or ``p < 0.001``."""
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def printable(text: str) -> str:
    """Replace what would steer a terminal, break a line or fail to encode."""
    return re.sub("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]", "\ufffd", text)


def to_text(tables: Sequence[Table]) -> str:
    blocks = []
    for table in tables:
        cells, is_number = table.formatted(), [bool(spec) for _, spec in table.columns]
        notes = list(map(printable, table.notes))
        if table.is_summary:
            cells, notes = _marked_text(table), table.footer("[ ]")
            if len(cells) < len(cells[0]) and sum(_widths(cells)) + 2 * len(cells[0]) > _SCREEN:  # so turn it
                cells, is_number = list(map(list, zip(*cells, strict=True))), [False, *[True] * len(table.rows)]
        widths = _widths(cells)
        cells.insert(1, ["-" * width for width in widths])
        lines = [printable(table.title)]
        for row in cells:
            padded = []
            for text, width, is_right_aligned in zip(row, widths, is_number, strict=True):
                space = " " * (width - _width(text))
                padded.append(space + text if is_right_aligned else text + space)
            lines.append("  ".join(padded).rstrip())
        blocks.append("\n".join([*lines, *notes]) + "\n")
    return "\n".join(blocks)


def _marked_text(table: Table) -> list[list[str]]:
    """The best figures in brackets, and room for the marks after each figure, so that the digits line up."""
    cells, room = table.formatted(), max((len(table.mark(*cell)) for cell in table.significant), default=0)
    for row, texts in enumerate(cells[1:]):
        for column in (at for at, (_, spec) in enumerate(table.columns) if spec):
            text = f"[{texts[column]}]" if (row, column) in table.best else f"{texts[column]} "
            texts[column] = text + table.mark(row, column).ljust(room)
    return cells


def _widths(cells: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(_width, column)) for column in zip(*cells, strict=True)]


def to_csv(tables: Sequence[Table]) -> str:
    """Numbers have ten digits. Of several tables, each has its title above it and an empty row below."""
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    for table in tables:
        headings = [heading for heading, _ in table.columns]
        rows: list[list[Cell]] = [[*headings], *map(list, table.rows)]
        if table.is_summary:
            rows[0] += ["best in", "significant in", "signature"]
            for row, cells in enumerate(rows[1:]):
                best = [heading for at, heading in enumerate(headings) if (row, at) in table.best]
                marked = [heading + table.mark(row, at) for at, heading in enumerate(headings) if table.mark(row, at)]
                cells += ["; ".join(best), "; ".join(marked), " ".join(table.signature.splitlines())]
        if len(tables) > 1:
            rows = [[table.title], *rows, []]
        writer.writerows(map(_csv_cell, row) for row in rows)
    return stream.getvalue()


def _csv_cell(cell: Cell) -> Cell:
    return not_a_formula(cell) if isinstance(cell, str) else float(f"{cell:.10g}") if isinstance(cell, float) else cell


def to_markdown(tables: Sequence[Table]) -> str:
    blocks = []
    for table in tables:
        rows = table.marked(markdown, "**{}**", markdown)
        rows.insert(1, ["--:" if spec else ":--" for _, spec in table.columns])
        body = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        footer = "\\\n".join(map(markdown, table.footer()))
        blocks.append("\n\n".join(filter(None, [f"**{markdown(printable(table.title))}**", body, footer])) + "\n")
    return "\n".join(blocks)


def markdown(text: str) -> str:
    """Escape what Markdown would take for markup."""
    return re.sub(r"[\\`*_\[\]<>|~&$#]", r"\\\g<0>", text)


def to_latex(tables: Sequence[Table]) -> str:
    """Plain LaTeX, which needs no package. A summary that is too wide for a page is turned."""
    blocks = []
    for table in tables:
        cells = table.marked(_latex, r"\textbf{{{}}}", lambda marks: f"$^{{{marks}}}$".replace("†", r"\dagger"))
        columns = "".join("r" if spec else "l" for _, spec in table.columns)
        if table.is_summary and len(cells) < len(cells[0]) and sum(_widths(table.formatted())) > 60:
            cells, columns = list(map(list, zip(*cells, strict=True))), "l" + "r" * len(table.rows)
        heading, *rows = (" & ".join(row) + r" \\" for row in cells)
        lines = [r"\begin{table}", r"\centering", rf"\begin{{tabular}}{{{columns}}}", r"\hline", heading, r"\hline"]
        caption = re.sub(r"^Table \d+: ", "", printable(table.title))  # LaTeX numbers its own tables
        lines += [*rows, r"\hline", r"\end{tabular}", rf"\caption{{{_latex(caption)}}}"]
        notes = (_latex(note).replace(r"\textbar{}", r"\textbar\allowbreak{}") for note in table.footer())
        lines += [rf"{{\raggedright\footnotesize {note}\par}}" for note in notes]
        blocks.append("\n".join([*lines, r"\end{table}"]) + "\n")
    return "\n".join(blocks)


def to_html(tables: Sequence[Table]) -> str:
    """For a notebook."""
    blocks = []
    for table in tables:
        headings, *rows = table.marked(_html, "<b>{}</b>", str)
        styles = [f'style="text-align:{"right" if spec else "left"}"' for _, spec in table.columns]
        lines = [
            "".join(f"<{tag} {style}>{cell}</{tag}>" for cell, style in zip(cells, styles, strict=True))
            for tag, cells in [("th", headings), *(("td", row) for row in rows)]
        ]
        blocks.append(f"<table><caption>{_html(table.title)}</caption><tr>{'</tr><tr>'.join(lines)}</tr></table>")
        blocks += [f"<p><small>{_html(note)}</small></p>" for note in table.footer()]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'  # or $...$ would be typeset


def _html(text: str) -> str:
    return html.escape(printable(text))


def _format(cell: Cell, spec: str) -> str:
    if cell is None:
        return ""
    if isinstance(cell, str):
        return cell
    if spec == P_VALUE and cell < 0.001:
        return "<0.001"
    return format(cell if float(format(cell, spec)) else abs(cell), spec)  # never -0.00


def _width(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def not_a_formula(text: str) -> str:
    """A leading apostrophe makes a spreadsheet take the cell as text."""
    text = printable(text)
    return f"'{text}" if len(text) > 1 and text.lstrip().startswith(("=", "+", "-", "@")) else text


_LATEX = str.maketrans(
    {
        **{char: f"\\{char}" for char in "&%$#_{}"},
        **{char: f"{{{char}}}" for char in "[]*"},  # after \\ these would be read as its arguments
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "†": r"\dag{}",
        "\ufffd": "?",
    }
)


def _latex(text: str) -> str:
    return re.sub(r"([-',])(?=\1)", r"\1{}", text.translate(_LATEX))  # no ligatures
