"""One HTML file that works offline: the tables, the plots and the explorer. Its fixed parts are in static/."""

import base64
import html
import io
import json
from collections.abc import Sequence
from pathlib import Path
from string import Template
from urllib.parse import urlencode

from matplotlib import rc_context
from matplotlib.figure import Figure

from ctx_preprocessing.errors import InputError

from ..attention.statistics import attention_statistics
from ..attention.summary import totals_table, word_tables
from ..context_use.cxmi_results import Cxmi, cxmi_table, word_gains_table
from ..inputs.systems import System
from ..quality.evaluation import Evaluation
from ..tabular import Table, printable
from . import plots
from .explorer import explorer_data

TITLE = "Translation with context"
_PAGE = Path(__file__).with_name("static")


def build_report(
    evaluation: Evaluation, cxmi: dict[str, Cxmi] | None = None, title: str = TITLE, min_freq: int = 5, top: int = 10
) -> str:
    """The page. It has the parts that its inputs allow: references give scores, and dumps give attention."""
    corpus, systems, cxmi = evaluation.corpus, evaluation.systems, cxmi or {}
    names = [system.name for system in systems]
    for name, result in cxmi.items():
        if not len(corpus) == len(result.reference) == len(result.output or result.reference):
            units = len(result.reference)
            raise InputError(f"the CXMI of {name} has {units} units, but {corpus.name} has {len(corpus)}")
    cxmi = {name: cxmi[name] for name in names if name in cxmi and cxmi[name].context != "1+1"}
    colours = plots.system_colours(names)
    sections = {
        "scores": ("Scores", _scores(evaluation, colours)),
        "attention": ("Attention", _attention(systems, colours, min_freq, top)),
        "cxmi": ("Use of context", _use_of_context(cxmi, colours, min_freq, top)),
    }
    sections = {key: section for key, section in sections.items() if section[1]}
    counts = {"system": len(systems), "unit": len(corpus), "document": corpus.docs[-1] + 1}
    data = {**explorer_data(corpus, systems, evaluation.pronouns, cxmi), "colours": list(colours.values())}
    return Template(_read("report.html")).substitute(
        title=_text(title),
        summary=" · ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items()),
        links="".join(f'<a href="#{key}">{heading}</a>' for key, (heading, _) in sections.items()),
        sections="".join(f'<section id="{key}" hidden>{body}</section>' for key, (_, body) in sections.items()),
        style=_read("report.css"),
        data=json.dumps(data, separators=(",", ":")).replace("<", r"\u003c"),  # no text can end the script element
        script="\n".join(map(_read, ("units.js", "inspector.js", "explorer.js"))),
    )


def _scores(evaluation: Evaluation, colours: dict[str, str]) -> str:
    if evaluation.corpus.references is None:
        return ""
    caption = "Table 1's scores" + (", with 95% intervals" if evaluation.samples and len(colours) > 1 else "")
    plot = _image(plots.scores_plot(evaluation.units, colours), caption)
    units, windows = map(_table, evaluation.tables(["1", "4"]))
    body = _group("Translation quality", units, plot, windows)
    if evaluation.pronouns and (tables := evaluation.tables(["8", "8-tests"])):
        plot = _image(plots.pronoun_plot(evaluation.pronouns, colours), "Table 8's accuracy by class")
        body += _group("Pronouns", _table(tables[0]), plot, *map(_table, tables[1:]))
    return body


def _attention(systems: Sequence[System], colours: dict[str, str], min_freq: int, top: int) -> str:
    with_context = {
        system.name: attention_statistics(system.records)
        for system in systems
        if system.records and any(record.source_depth for record in system.records)
    }
    if not with_context:
        return ""
    totals = totals_table(with_context)
    if others := [system.name for system in systems if system.records and system.name not in with_context]:
        totals.notes.append(f"No context to measure in {', '.join(others)}.")
    plot = _image(plots.position_plot(with_context, colours), "External attention by position")
    body = _group("Where attention goes", _table(totals), plot)
    for name, statistics in with_context.items():
        body += _group(name, *(_table(table, system=name) for table in word_tables(statistics, min_freq, top)))
    return body


def _use_of_context(cxmi: dict[str, Cxmi], colours: dict[str, str], min_freq: int, top: int) -> str:
    if not cxmi:
        return ""
    plot = _image(plots.cxmi_plot(cxmi, colours), "CXMI, in nats per token, with 95% intervals")
    body = _group("What true context is worth", _table(cxmi_table(cxmi)), plot)
    words = [_table(word_gains_table(name, result, min_freq, top), system=name) for name, result in cxmi.items()]
    return body + _group("By word", *words)


def _group(heading: str, *cards: str) -> str:
    return f'<h2>{_text(heading)}</h2><div class="cards">{"".join(cards)}</div>\n'


def _table(table: Table, **filters: str) -> str:
    """A row's first cell of text links to its examples, under ``filters`` and its own."""
    headings, *rows = ([_text(cell) for cell in row] for row in table.formatted())
    kinds = [' class="number"' if spec else "" for _, spec in table.columns]
    head = "".join(f'<th scope="col"{kind}>{cell}</th>' for cell, kind in zip(headings, kinds, strict=True))
    body = []
    for number, row in enumerate(rows):
        if number in table.examples:
            query, first = urlencode({**filters, **table.examples[number]}, errors="replace"), kinds.index("")
            row[first] = f'<a href="#explorer?{html.escape(query)}">{row[first]}</a>'
        body.append("".join(f"<td{kind}>{cell}</td>" for cell, kind in zip(row, kinds, strict=True)))
    notes = "".join(f'<p class="note">{_text(note)}</p>' for note in table.notes)
    lines = "".join(f"<tr>{row}</tr>" for row in body)
    return f'<div class="card"><h3>{_text(table.title)}</h3><table><thead><tr>{head}<tbody>{lines}</table>{notes}</div>'


def _image(figure: Figure, caption: str) -> str:
    stream = io.BytesIO()
    with rc_context({"svg.hashsalt": "report"}):  # the same input gives the same file
        figure.savefig(stream, format="svg", metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(stream.getvalue()).decode()}"
    return f'<div class="card"><h3>{_text(caption)}</h3><img alt="{_text(caption)}" src="{source}"></div>'


def _text(text: str) -> str:
    return html.escape(printable(text))


def _read(name: str) -> str:
    return (_PAGE / name).read_text(encoding="utf-8")
