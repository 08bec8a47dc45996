"""One HTML file that works offline: the tables, the plots and the explorer. Its fixed parts are in static/."""

import json
from collections.abc import Sequence
from pathlib import Path
from string import Template

from ctx_preprocessing.errors import InputError

from ..attention.statistics import attention_statistics
from ..attention.summary import totals_table, word_tables
from ..context_use.cxmi_results import Cxmi, cxmi_table, word_gains_table
from ..inputs.systems import System
from ..quality.evaluation import Evaluation
from . import plots
from .cards import escaped, group, paragraph, plot_card, table_card
from .explorer import explorer_data

TITLE = "Translation with context"
_PAGE = Path(__file__).with_name("static")
# They are joined into one script, in which each uses the names of those before it.
_SCRIPTS = ("data", "words", "filters", "counts", "elements", "inspector", "heatmap", "lines", "explorer", "navigation")
_PAPER = paragraph(
    "Tables are numbered as in Tiedemann and Scherrer (2017), “Neural Machine Translation with Extended Context”. "
    "A row with a link leads to its lines in the explorer."
)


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
        title=escaped(title),
        summary=" · ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items()),
        links="".join(f'<a href="#{key}">{heading}</a>' for key, (heading, _) in sections.items()),
        sections="".join(f'<section id="{key}" hidden>{body}</section>' for key, (_, body) in sections.items()),
        style=_read("report.css"),
        data=json.dumps(data, separators=(",", ":")).replace("<", r"\u003c"),  # no text can end the script element
        script="\n".join(_read(f"{name}.js") for name in _SCRIPTS),
    )


def _scores(evaluation: Evaluation, colours: dict[str, str]) -> str:
    if evaluation.corpus.references is None:
        return ""
    caption = "Table 1's scores" + (", with 95% intervals" if evaluation.samples and len(colours) > 1 else "")
    plot = plot_card(plots.scores_plot(evaluation.units, colours), caption)
    units, windows = map(table_card, evaluation.tables(["1", "4"]))
    body = _PAPER + group("Translation quality", [units, plot, windows])
    if evaluation.pronouns and (tables := evaluation.tables(["8", "8-tests"])):
        plot = plot_card(plots.pronoun_plot(evaluation.pronouns, colours), "Table 8's accuracy by class")
        body += group("Pronouns", [table_card(tables[0]), plot, *map(table_card, tables[1:])])
    return body


def _attention(systems: Sequence[System], colours: dict[str, str], min_freq: int, top: int) -> str:
    with_context = {
        system.name: attention_statistics(system.records)
        for system in systems
        if system.records and any(record.has_context for record in system.records)
    }
    if not with_context:
        return ""
    totals = totals_table(with_context)
    if others := [system.name for system in systems if system.records and system.name not in with_context]:
        totals.notes.append(f"No context to measure in {', '.join(others)}.")
    plot = plot_card(plots.position_plot(with_context, colours), "External attention by position")
    body = _PAPER + group("Where attention goes", [table_card(totals), plot], ["external", "internal"])
    for name, statistics in with_context.items():
        body += group(name, [table_card(table, {"system": name}) for table in word_tables(statistics, min_freq, top)])
    return body


def _use_of_context(cxmi: dict[str, Cxmi], colours: dict[str, str], min_freq: int, top: int) -> str:
    if not cxmi:
        return ""
    plot = plot_card(plots.cxmi_plot(cxmi, colours), "CXMI, in nats per token, with 95% intervals")
    terms = ["nats", "shuffled context", "no context"]
    body = group("What true context is worth", [table_card(cxmi_table(cxmi)), plot], terms)
    words = [
        table_card(word_gains_table(name, result, min_freq, top), {"system": name, "in": "reference"})
        for name, result in cxmi.items()
    ]
    return body + group("By word", words, ["P-CXMI", "nats"])


def _read(name: str) -> str:
    return (_PAGE / name).read_text(encoding="utf-8")
