"""Verdicts, tables and plots as cards of HTML, with links that save them. All text is escaped here."""

import base64
import html
import io
import itertools
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from matplotlib import rc_context
from matplotlib.figure import Figure

from ctx_fairseq.analysis.tabular import Table, printable, to_csv, to_latex, to_markdown
from ctx_fairseq.analysis.verdict import HEADING, PARTS, SystemVerdict, Verdict

# By column heading. A tuple is for headings that share an explanation, which is listed under the first.
_TERMS: dict[tuple[str, ...], str] = {
    ("N+M",): "In a system's name, the lines that it reads and writes at once, the current one last. 2+1 also reads "
    "the line before, and 2+2 translates that line too.",
    ("BLEU",): "Overlap with the reference in sequences of 1 to 4 words, from 0 to 100. Higher is better.",
    ("chrF3",): "Overlap with the reference in sequences of 1 to 6 characters, from 0 to 100. Higher is better.",
    ("precision",): "The percentage of the translation's character sequences that the reference has.",
    ("recall",): "The percentage of the reference's character sequences that the translation has.",
    ("length ratio",): "The translation's length over the reference's, in words.",
    ("document BLEU",): "BLEU with each document as one line, so that words may match across its lines.",
    ("runs",): "Models that were trained alike but for the random seed.",
    ("sd",): "The standard deviation between a system's runs, in the unit of its figure.",
    ("p",): "How often chance alone would give a difference this large. Below 0.05 is significant.",
    ("points lost", "BLEU lost", "chrF3 lost"): "The score with true context minus that with another document's.",
    ("accuracy",): "The percentage of items that are right. On a contrastive set, the right translation has to be the "
    "likeliest.",
    ("difference",): "The system's accuracy minus the baseline's, in percentage points.",
    ("gained",): "Occurrences that this system gets right and the baseline wrong.",
    ("lost",): "Occurrences that this system gets wrong and the baseline right.",
    ("p chi-square",): "The paper's test, which treats the two systems' results as unrelated.",
    ("p McNemar",): "The test of gained against lost. It is the sharper one, since both systems get the same lines.",
    ("could find",): "The smallest true gain, in percentage points, that so many cases would show four times in five.",
    ("units",): "A unit is one line of the test set. A model's window is the current unit with its context units.",
    ("on context %",): "External attention as a percentage of external plus internal, over all output words.",
    ("external",): "The attention (0 to 1) that an output word gives to source words of other units than its own.",
    ("internal",): "The attention (0 to 1) that an output word gives to source words of its own unit.",
    ("earlier", "earlier %"): "The part of external attention that goes to units before the output word's own.",
    ("later", "later %"): "The part that goes to units after it: a 2+2 model sees the current unit while it "
    "translates the one before, and a model with look-ahead sees the next.",
    ("wrong breaks",): "The number of lines on which the model did not write one part for each unit of its window.",
    ("freq",): "The word's occurrences. A system with target context, such as 2+2, translates each unit again as "
    "context of the next, and its attention tables count both.",
    ("prop.%",): "External as a percentage of external plus internal.",
    ("mean pos.",): "The word's mean position in its unit, from 1.",
    ("peak", "freq ext peak", "proportion"): "A peak is the largest weight on a single source word. Table 7 counts the "
    "occurrences whose external peak beats the internal one, and gives their proportion (0 to 1).",
    ("CXMI",): "Conditional cross-mutual information: how much likelier the model finds the reference with the true "
    "context than with a control, as a mean over tokens. Above 0, the true context helps.",
    ("P-CXMI",): "CXMI for a single word: log p(word with true context) - log p(word with the control).",
    ("nats",): "Differences of natural logarithms of probability: +0.01 is 1% likelier, and +0.69 twice as likely.",
    ("shuffled context",): "The control in which the context comes from another document.",
    ("shuffled source", "shuffled target"): "Shuffled context on one side only; likewise shuffled target.",
    ("no context",): "The control without context. A model that has rarely seen a unit alone does badly under it.",
    ("address",): "How often the form of address, such as du or Sie, switches within a document. Lower is better.",
    ("terms",): "How often a repeated name or term changes its translation within a document. Lower is better.",
    ("published rule",): "The set's own rule, for comparing with papers: the expected word is among the line's "
    "lower-cased words. Ours also tells Sie from sie, and counts an output that offers rival words as wrong.",
}
_ROOM = 100  # characters of a summary that leave room for the verdict beside it
_TOPIC = re.compile(rf"^(?:{'|'.join(PARTS.values())}|Reason|Use of context|Probabilities)(?=[:,]| by )")


def explanation(heading: str) -> str | None:
    return next(iter(explained([heading]).values()), None)


def explained(headings: Iterable[str]) -> dict[str, str]:
    """The terms among ``headings``, with their explanations. "p BLEU" and "sd BLEU" count as "p" and "sd"."""
    known = {name for names in _TERMS for name in names}
    wanted = {heading if heading in known else re.sub(r"^(p|sd) .*", r"\1", heading) for heading in headings}
    return {names[0]: text for names, text in _TERMS.items() if wanted.intersection(names)}


@dataclass(frozen=True)
class Card:
    html: str
    terms: Sequence[str] = ()  # the words in it that the glossary may explain


def escaped(text: str) -> str:
    return html.escape(printable(text))


def paragraph(text: str, kind: str = "note") -> str:
    return f'<p class="{kind}">{escaped(text)}</p>'


def group(heading: str, cards: Sequence[Card], lead: str = "", terms: Sequence[str] = ()) -> str:
    """A heading, the HTML in ``lead``, the cards, and what their terms and ``terms`` mean. Empty without cards."""
    if not cards:
        return ""
    meanings = explained([*terms, *(term for card in cards for term in card.terms)])
    entries = "".join(f"<div><dt>{term}:</dt> <dd>{escaped(text)}</dd></div>" for term, text in meanings.items())
    head, body = f"<h2>{escaped(heading)}</h2>" * bool(heading), "".join(card.html for card in cards)
    return f'{head}{lead}<div class="cards">{body}</div><dl class="terms">{entries}</dl>\n'


def verdict_card(verdict: Verdict | None, notes: Sequence[str]) -> Card:
    """The verdict in short, and the ``notes`` on the inputs."""
    blocks = []
    if verdict is None:
        blocks.append("<p>Nothing was tested (--bootstrap 0), so this report does not say which system is better.</p>")
    elif verdict.uses_context:
        who = "any system" if len(verdict.systems) > 1 else "the system"
        blocks.append(f'<p class="answer">Does {who} use its context? {_badge(verdict.uses_context)}</p>')
    for is_list, lines in itertools.groupby(verdict.summary if verdict else (), lambda line: line.startswith("- ")):
        if is_list:
            blocks.append(f"<ul>{''.join(f'<li>{_sentence(line[2:])}</li>' for line in lines)}</ul>")
        else:
            blocks += [f"<p>{_TOPIC.sub(lambda topic: f'<b>{topic[0]}</b>', _sentence(line))}</p>" for line in lines]
    return Card(f'<div class="card verdict"><h3>{HEADING}</h3>{"".join([*blocks, *map(paragraph, notes)])}</div>')


def findings_card(verdict: SystemVerdict) -> Card:
    """The questions that the verdict on one system rests on."""
    items = "".join(
        f'<li>{escaped(one.question)} {_badge(one.answer)}<p class="note">{_sentence(one.evidence)}</p></li>'
        for one in verdict.findings
    )
    return Card(f'<div class="card findings"><h3>{escaped(verdict.name)}</h3><ul>{items}</ul></div>')


def _badge(answer: str) -> str:
    return f'<b class="badge {answer}">{answer}</b>'


def _sentence(text: str) -> str:
    return re.sub(r"`(ctx-fairseq \w+)`", r"<code>\1</code>", escaped(text))


def table_card(table: Table, filters: Mapping[str, str] | None = None, terms: Sequence[str] = ()) -> Card:
    """A row or a figure that has examples links to the explorer, with its own filters and ``filters``."""
    headings, *rows = table.formatted()
    grid = [[_heading(table, column, text) for column, text in enumerate(headings)]]
    for row, texts in enumerate(rows):
        grid.append([_cell(table, row, column, text, filters or {}) for column, text in enumerate(texts)])
    if is_turned := table.is_turned(_ROOM):
        grid = [[cell.replace('scope="col"', 'scope="row"') for cell in column] for column in zip(*grid, strict=True)]
    head, *body = (f"<tr>{''.join(cells)}</tr>" for cells in grid)
    content = f'<div class="scroller"><table><thead>{head}<tbody>{"".join(body)}</table></div>'
    if table.is_summary:
        content += "".join(map(paragraph, table.footer()))
    else:
        content += _key_to_marks(table) + "".join(map(paragraph, table.notes))
    links = {
        label: _save_link(table.caption, extension, _data_url(media_type, write([table]).encode()))
        for label, extension, media_type, write in (
            ("CSV", "csv", "text/csv", to_csv),
            ("Markdown", "md", "text/markdown", to_markdown),
            ("LaTeX", "tex", "application/x-tex", to_latex),
        )
    }
    kind = " summary" * table.is_summary + " turned" * is_turned
    return Card(_card(table.title, content, links, kind), [*headings, *terms])


def plot_card(figure: Figure, caption: str) -> Card:
    stream = io.BytesIO()
    # The salt makes the same input give the same file. Text stays text, so the viewer's fonts draw any script.
    with rc_context({"svg.hashsalt": "report", "svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(stream, format="svg", metadata={"Date": None})
    url = _data_url("image/svg+xml", stream.getvalue())
    return Card(_card(caption, f'<img alt="{escaped(caption)}" src="{url}">', {"SVG": _save_link(caption, "svg", url)}))


def _heading(table: Table, column: int, text: str) -> str:
    title = f' title="{escaped(meaning)}"' if (meaning := explanation(text)) else ""
    classes = _classes(number=table.columns[column][1], minor=column in table.minor_columns)
    return f'<th scope="col"{classes}{title}>{escaped(text)}</th>'


def _cell(table: Table, row: int, column: int, text: str, filters: Mapping[str, str]) -> str:
    """A row's examples are linked from its first cell of text."""
    specs, place, text = [spec for _, spec in table.columns], (row, column), escaped(text)
    examples = table.cell_examples.get(place, table.examples.get(row) if column == specs.index("") else None)
    if examples is not None:
        text = f'<a href="#explorer?{html.escape(urlencode({**filters, **examples}, errors="replace"))}">{text}</a>'
    if table.is_summary and specs[column]:
        text += f'<span class="marks">{table.mark(*place)}</span>'
    classes = _classes(
        number=specs[column],
        best=place in table.best,
        significant=place in table.significant,
        minor=row in table.minor_rows or column in table.minor_columns,
    )
    return f"<td{classes}>{text}</td>"


def _classes(**applies: object) -> str:
    names = " ".join(name for name in applies if applies[name])
    return f' class="{names}"' if names else ""


def _key_to_marks(table: Table) -> str:
    keys = ['<span class="best">Bold</span>: the best.'] * bool(table.best)
    keys += ['<span class="significant">Shaded</span>: a significant difference, up or down.'] * bool(table.significant)
    return f'<p class="note">{" ".join(keys)}</p>' * bool(keys)


def _card(title: str, content: str, links: dict[str, str], kind: str = "") -> str:
    save = " ".join(f"<a {attributes}>{label}</a>" for label, attributes in links.items())
    return f'<div class="card{kind}"><h3>{escaped(title)}</h3>{content}<span class="save">Save {save}</span></div>'


def _save_link(title: str, extension: str, url: str) -> str:
    """The attributes of a link that saves ``url`` as a file named after ``title``."""
    name = "-".join(re.findall(r"[\w+]+", title.lower()))[-120:]  # the end has the system's name
    return f'download="{name}.{extension}" href="{url}"'


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
