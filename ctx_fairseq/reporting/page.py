"""The report as one offline HTML file: verdict, tables, plots and explorer. Its scripts and styles are in static/."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from string import Template

from ctx_fairseq.analysis.attention.statistics import attention_statistics, totals_table
from ctx_fairseq.analysis.attention.tables2_3_5_6_7_word_attention import pronouns_of, word_tables
from ctx_fairseq.analysis.context_use.cxmi import Cxmi, cxmi_table, mean_cxmi, word_gains_table
from ctx_fairseq.analysis.evaluation import Evaluation
from ctx_fairseq.analysis.inputs.systems import System
from ctx_fairseq.analysis.quality.measure import Measure
from ctx_fairseq.analysis.quality.table1_scores import Scores
from ctx_fairseq.analysis.quality.table8_pronouns import Pronouns

from . import plots
from .cards import Card, escaped, findings_card, group, paragraph, plot_card, table_card, verdict_card
from .explorer import explorer_data

_PAPER = (
    "Tables are numbered as in Tiedemann and Scherrer (2017), “Neural Machine Translation with Extended Context”. "
    "A row with a link leads to its lines in the explorer."
)


def results(evaluation: Evaluation, colours: dict[str, str], title: str) -> str:
    """The summary table beside the verdict, and then each measure in detail."""
    if not (evaluation.figures or evaluation.verdict):
        return ""
    first = [verdict_card(evaluation.verdict, evaluation.notes)]
    if evaluation.figures:
        summary = evaluation.summary
        first.insert(0, table_card(summary if title == TITLE else replace(summary, title=f"{title}. {summary.title}")))
    groups: dict[str, list[Card]] = {"Training": []}  # first, since it says whether the comparison is fair
    for measure in evaluation.measures.values():
        if measure.heading:
            cards = groups.setdefault(measure.heading, [])
            cards += [*_tables(evaluation, measure.name), *_plots(measure, colours)]
            cards += _tables(evaluation, *(name for name in measure.other_tables if name != "8-lines"))
    if evaluation.verdict and len(evaluation.compared) > 1:
        groups["The questions behind the verdict"] = list(map(findings_card, evaluation.verdict.systems))
    leads = {Scores.heading: paragraph(_PAPER)}
    terms = ["N+M"] * any(re.search(r"\d\+\d", system.name) for system in evaluation.systems)
    terms += ["p"] * bool(evaluation.verdict) + ["CXMI", "nats"] * bool(cxmi_with_context(evaluation))
    details = "".join(group(name, cards, leads.get(name, "")) for name, cards in groups.items())
    return group("", first, paragraph("Each blue figure leads to its lines.", "note hint"), terms) + details


def _plots(measure: Measure, colours: dict[str, str]) -> list[Card]:
    if type(measure) is Scores and measure.result:
        plot = plots.scores_plot(measure.columns, colours)
        return [plot_card(plot, "BLEU and chrF3" + ", with 95% intervals" * bool(measure.samples))]
    return [
        plot_card(plots.pronoun_plot(found, colours), f"Correct translations of {found.pronoun}, by class")
        for found in (measure.result if isinstance(measure, Pronouns) else ())
        if found.unclassified < len(found.judgements)
    ]


def attention(evaluation: Evaluation, colours: dict[str, str], min_freq: int, top: int) -> str:
    """Where the first run of each system with context looks."""
    dumped = [system for system in evaluation.compared if system.records]
    systems = [system for system in dumped if any(record.has_context for record in system.records or ())]
    if not systems:
        return ""
    statistics = {system.name: attention_statistics(system.records or ()) for system in systems}
    totals = totals_table(statistics)
    if others := [system.name for system in dumped if system.name not in statistics]:
        totals.notes.append(f"No context to measure in {', '.join(others)}.")
    plot = plot_card(plots.position_plot(statistics, colours), "External attention by position")
    lead = _PAPER + " This tab shows the first run of each system." * any(system.reruns for system in systems)
    body = group("Where attention goes", [table_card(totals), plot], paragraph(lead), ["external", "internal"])
    pronouns = pronouns_of(evaluation.corpus.languages)
    for system in systems:
        tables = word_tables(_first_run(system), statistics[system.name], min_freq, top, pronouns)
        body += group(_first_run(system), [table_card(table, {"system": system.name}) for table in tables])
    return body


def use_of_context(evaluation: Evaluation, colours: dict[str, str], min_freq: int, top: int) -> str:
    """The controls: translations with shuffled context, CXMI, and contrastive sets."""
    cxmi = cxmi_with_context(evaluation)
    by_word = [
        table_card(word_gains_table(_first_run(system), cxmi[system.name][0], min_freq, top), {"system": system.name})
        for system in evaluation.compared
        if system.name in cxmi
    ]
    return (
        group("Is the translation worse with the wrong context?", _tables(evaluation, "shuffled"))
        + group("Is the reference likelier with the true context?", _cxmi_cards(cxmi, colours))
        + group("Which words gain from it?", by_word, terms=["P-CXMI", "nats"])
        + group("Is the right translation picked from several?", _tables(evaluation, "contrastive"))
    )


def cxmi_with_context(evaluation: Evaluation) -> dict[str, Sequence[Cxmi]]:
    """The runs' CXMI by system, in the systems' order, except where it is all zero for want of context."""
    given = {system.name: evaluation.cxmi.get(system.name) for system in evaluation.compared}
    return {name: runs for name, runs in given.items() if runs and runs[0].context != "1+1"}


def _cxmi_cards(cxmi: dict[str, Sequence[Cxmi]], colours: dict[str, str]) -> list[Card]:
    if not cxmi:
        return []
    pooled = {name: mean_cxmi(runs) for name, runs in cxmi.items()}
    table = cxmi_table(pooled)
    if any(len(runs) > 1 for runs in cxmi.values()):
        table.notes.append("Means over the runs.")
    plot = plot_card(plots.cxmi_plot(pooled, colours), "CXMI, in nats per token, with 95% intervals")
    return [table_card(table, terms=["nats", "shuffled context", "no context"]), plot]


def _tables(evaluation: Evaluation, *names: str) -> list[Card]:
    """Where a table of systems has no examples of its own, each row leads to its system's lines."""
    tables = evaluation.tables(names) if names else []
    for table in tables:
        if not table.examples and table.columns[0][0] == "system" and table.names[0] not in ("contrastive", "training"):
            table.examples.update({row: {"system": str(cells[0])} for row, cells in enumerate(table.rows)})
    return list(map(table_card, tables))


def _first_run(system: System) -> str:
    return f"{system.name} (run 1 of {len(system.runs)})" if system.reruns else system.name


TITLE = "Translation with context"
_STATIC = Path(__file__).with_name("static")
# They are joined into one script, in this order, and share their names.
_SCRIPTS = ("data", "words", "filters", "counts", "elements", "inspector", "heatmap", "lines", "explorer", "navigation")


def report(evaluation: Evaluation, *, title: str = TITLE, min_freq: int = 5, top: int = 10) -> str:
    """The HTML of the report. It has the tabs that its inputs allow: references give results, and dumps attention.

    Args:
        evaluation: The result of `evaluate`.
        title: Of the page.
        min_freq: The occurrences that a word needs to be listed in a table.
        top: The number of words at the head of such a table.
    """
    corpus, systems = evaluation.corpus, evaluation.compared
    # The plots have the systems that have a colour. A system's controls join them only if it is the only one.
    colours = plots.system_colours([system.name for system in (systems if systems[1:] else evaluation.systems)])
    sections = {
        "scores": ("Results", results(evaluation, colours, title)),
        "attention": ("Attention", attention(evaluation, colours, min_freq, top)),
        "cxmi": ("Use of context", use_of_context(evaluation, colours, min_freq, top)),
    }
    sections = {key: section for key, section in sections.items() if section[1]}
    counts = {"system": len(systems), "unit": len(corpus), "document": len(set(corpus.docs))}
    counts["set item"] = sum(len(outputs.items) for outputs in evaluation.sets.values())
    first_runs = {name: runs[0] for name, runs in cxmi_with_context(evaluation).items()}
    data = explorer_data(evaluation, first_runs, colours)
    return Template(_read("report.html")).substitute(
        title=escaped(title),
        summary=" · ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items() if count),
        links="".join(f'<a href="#{key}">{heading}</a>' for key, (heading, _) in sections.items()),
        sections="".join(f'<section id="{key}">{body}</section>' for key, (_, body) in sections.items()),
        style=_read("report.css"),
        data=json.dumps(data, separators=(",", ":")).replace("<", r"\u003c"),  # no text can end the script element
        script="\n".join(_read(f"{name}.js") for name in _SCRIPTS),
    )


def _read(name: str) -> str:
    return (_STATIC / name).read_text(encoding="utf-8")
