"""A table as data, and its rendering as text, CSV, Markdown, LaTeX and HTML. Each format escapes the cells."""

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
_PAGE, _SMALL_PAGE = 58, 80  # characters in a line of a paper, at its normal size and at that of footnotes
_PAGE_ROWS = 36
_SENTENCE = 30  # characters, above which LaTeX wraps a column of text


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
    cell_examples: dict[tuple[int, int], Mapping[str, str]] = field(default_factory=dict)  # likewise, for one figure
    minor_rows: set[int] = field(default_factory=set)  # those of a system's controls
    minor_columns: set[int] = field(default_factory=set)  # those that break down the figure before them
    signature: str = ""  # of the metrics
    is_summary: bool = False  # it has no columns of p, so plain text and CSV show its marks, and its notes explain them

    @property
    def caption(self) -> str:
        """The title without the number that the table has in the 2017 paper."""
        return re.sub(r"^Table \d+: ", "", printable(self.title))

    def is_turned(self, room: int) -> bool:
        """Whether to show the systems as columns, because a summary is wider than ``room`` characters."""
        width = sum(_widths(self.formatted())) + 2 * len(self.columns)
        return self.is_summary and len(self.rows) + 1 < len(self.columns) and width > room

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
            if table.is_turned(_SCREEN - sum(_widths(cells)) + sum(_widths(table.formatted()))):  # less the marks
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
        blocks.append("\n\n".join(filter(None, [f"**{markdown(table.caption)}**", body, footer])) + "\n")
    return "\n".join(blocks)


def markdown(text: str) -> str:
    """Escape what Markdown would take for markup."""
    return re.sub(r"[\\`*_\[\]<>|~&$#]", r"\\\g<0>", text)


def to_latex(tables: Sequence[Table]) -> str:
    """Plain LaTeX, which needs no package. A table that is too long for a page is continued in further ones."""
    blocks = []
    for table in tables:
        opening, (heading, *rows) = _latex_layout(table)
        notes = (_latex(note).replace(r"\textbar{}", r"\textbar\allowbreak{}") for note in table.footer())
        footer = [rf"{{\raggedright\footnotesize {note}\par}}" for note in notes]
        height = 1 + max(_widths(table.formatted())) // (2 * _SENTENCE)  # of a row whose text is wrapped, in lines
        starts = range(0, len(rows) or 1, max(_PAGE_ROWS // height, 1))
        for start in starts:
            lines = [*opening, r"\hline", heading, r"\hline", *rows[start : start + starts.step], r"\hline"]
            lines += [r"\end{tabular}", rf"\caption{{{_latex(table.caption)}{' (continued)' * bool(start)}}}"]
            lines += footer * (start == starts[-1])
            lines = [r"\begin{table}", r"\centering", *_stand_ins("".join(lines)), *lines, r"\end{table}"]
            blocks.append("\n".join(lines) + "\n")
    return "\n".join(blocks)


def _latex_layout(table: Table) -> tuple[list[str], list[str]]:
    """The lines that open a tabular, and its rows. A wide one is set smaller, with long texts and headings wrapped."""
    cells = table.marked(_latex, r"\textbf{{{}}}", lambda marks: f"$^{{{marks}}}$".replace("†", r"\dagger"))
    texts, kinds = table.formatted(), ["r" if spec else "l" for _, spec in table.columns]
    if table.is_turned(_SMALL_PAGE):
        cells, texts = ([list(column) for column in zip(*grid, strict=True)] for grid in (cells, texts))
        kinds = ["l", *"r" * len(table.rows)]
    widths, opening = _widths(texts), []
    if (width := sum(widths) + 2 * len(widths)) > _PAGE:
        long = [at for at, kind in enumerate(kinds) if kind == "l" and widths[at] > _SENTENCE]
        room = max(0.92 - (width - sum(widths[at] for at in long)) / 100, 0.25)  # of the line, for the long columns
        for at in long:
            kinds[at] = rf"p{{{room * widths[at] ** 0.5 / sum(widths[one] ** 0.5 for one in long):.2f}\linewidth}}"
        cells[0] = [_stacked(cell, kind) if kind == "r" else cell for cell, kind in zip(cells[0], kinds, strict=True)]
        opening.append((r"\scriptsize" if width > _SMALL_PAGE else r"\footnotesize") + r"\setlength{\tabcolsep}{3pt}")
    return [*opening, rf"\begin{{tabular}}{{{''.join(kinds)}}}"], [" & ".join(row) + r" \\" for row in cells]


def _stacked(heading: str, alignment: str) -> str:
    """A heading with each of its words on a line of its own."""
    return rf"\shortstack[{alignment}]{{{heading}}}".replace(" ", r"\\") if " " in heading else heading


def _stand_ins(text: str) -> list[str]:
    """pdflatex stops at a character that no loaded package defines. These lines let it print the code instead."""
    define = r"\expandafter\providecommand\csname u8:\detokenize{{{}}}\endcsname{{[U+{:04X}]}}"
    lines = [define.format(char, ord(char)) for char in sorted(set(text)) if char > "ÿ"]
    return ["% For pdflatex, if no package provides these characters:", *lines] if lines else []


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


# What LaTeX's default font encoding lacks.
_IN_T1 = {'"': "textquotedbl", "„": "quotedblbase", "‚": "quotesinglbase", "«": "guillemotleft", "»": "guillemotright"}
_IN_T1 |= {"‹": "guilsinglleft", "›": "guilsinglright", "Ð": "DH", "ð": "dh", "Þ": "TH", "þ": "th", "Đ": "DJ"}
_IN_T1 |= {"đ": "dj", "Ŋ": "NG", "ŋ": "ng", "˛": "k{}"}
_IN_T1 |= {char: f"k{{{unicodedata.normalize('NFD', char)[0]}}}" for char in "ĄąĘęĮįǪǫŲų"}
_LATEX = str.maketrans(
    {
        **{char: rf"{{\fontencoding{{T1}}\selectfont\{command}}}" for char, command in _IN_T1.items()},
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
