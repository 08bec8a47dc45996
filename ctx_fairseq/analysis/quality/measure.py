"""What a measure is: the `Inputs` that it reads, the base class `Measure`, and the table that most measures share."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ctx_fairseq.analysis.context_use.contrastive import ContrastiveRun
from ctx_fairseq.analysis.context_use.cxmi import Cxmi
from ctx_fairseq.analysis.discourse.address import AddressRules
from ctx_fairseq.analysis.inputs.corpus import EvaluationSet
from ctx_fairseq.analysis.inputs.set_outputs import SetOutputs
from ctx_fairseq.analysis.inputs.systems import System
from ctx_fairseq.analysis.significance import (
    ALPHA,
    MIN_DOCUMENTS,
    Runs,
    difference,
    paired_bootstrap_p,
    percentage,
    ratio,
)
from ctx_fairseq.analysis.tabular import P_VALUE, Cell, Table
from ctx_fairseq.data.identity import Budget

from .pronoun_rules import PronounRules

Column = Mapping[str, Runs]  # one figure for each system, by name, the baseline first
# What a figure is about: overall quality, the things that context decides, or the ranking of given translations.
Part = Literal["quality", "discourse", "ranking"]


@dataclass(frozen=True)
class Inputs:
    """All that `evaluate` has read. The first system is the baseline. The mappings are by system, and then by run.

    A system's outputs without context and with another document's are ``systems`` too, which ``controls`` names. If
    there are only test ``sets``, the corpus has no units and the systems have no lines.
    """

    corpus: EvaluationSet
    systems: Sequence[System]
    rules: Sequence[PronounRules]
    samples: int  # of the bootstrap
    _: KW_ONLY
    address_rules: AddressRules | None = None
    controls: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # then by "none" and "shuffled"
    sets: Mapping[str, SetOutputs] = field(default_factory=dict)  # by the set's name
    cxmi: Mapping[str, Sequence[Cxmi]] = field(default_factory=dict)
    contrastive: Mapping[str, Sequence[ContrastiveRun]] = field(default_factory=dict)
    line_scores: Mapping[str, Mapping[str, Sequence[np.ndarray]]] = field(default_factory=dict)  # by metric first
    budgets: Mapping[str, Sequence[Budget]] = field(default_factory=dict)
    pairs_in_train: int = 0  # how many of the corpus's pairs the systems were trained on
    problems: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # of an audit's answers, by their kind
    measures: dict[str, "Measure"] = field(default_factory=dict)  # by name, so that one can build on another

    @property
    def compared(self) -> list[System]:
        """The systems that are not another's control."""
        controls = {name for its in self.controls.values() for name in its.values()}
        return [system for system in self.systems if system.name not in controls]

    @property
    def is_tested_by_document(self) -> bool:
        return len(set(self.corpus.docs)) >= MIN_DOCUMENTS


@dataclass(frozen=True)
class Figure:
    """A column of the summary table, on which the verdict tests the systems. Its tests take ``runs`` item by item."""

    heading: str
    label: str  # what a sentence calls it
    part: Part
    runs: Column
    count: int  # of what it was measured on,
    noun: str  # such as "lines"
    lines: Mapping[str, str] | None = None  # the filters that show them in the report's explorer
    _: KW_ONLY
    lower_is_better: bool = False
    classes: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # untested columns: by class and system
    details: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # more of them
    lines_of: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # like ``lines``, for those columns
    reference: float | None = None  # the reference's own figure
    unranked: Mapping[str, str] = field(default_factory=dict)  # the systems whose figure means nothing, and why
    chance: float | None = None  # what random picks would score

    @property
    def matters(self) -> float:
        """The smallest gain that matters, in points."""
        return 0.5 if self.part == "quality" else 5.0


class Measure:
    """One way to compare systems. A subclass that is listed in `evaluation.MEASURES` shows in `evaluate` and `report`.

    `table`, `figures` and `to_json` need to be overridden only if `compute` gives something other than a `Column` by
    heading, with a row for each line.
    """

    name: str  # what --table calls it
    title: str  # of its table
    part: Part | None = None  # with one, it joins the summary table and the verdict
    other_tables: tuple[str, ...] = ()  # the names of any further tables that `table` gives
    needs = "that table needs --reference"  # the message for --table, if there is no result
    heading: str | None = "Further measures"  # on the report's first tab; None if another tab shows it

    def __init__(self, inputs: Inputs) -> None:
        self.inputs, self.corpus, self.systems = inputs, inputs.corpus, inputs.systems
        self.samples = inputs.samples if len(self.systems) > 1 else 0  # one system has nothing to be tested against

    @cached_property
    def result(self) -> Any:
        return self.compute()

    def compute(self) -> Any:
        """Do the work, which is kept as `result`. That is empty where the measure does not apply."""
        raise NotImplementedError

    def table(self) -> Table | list[Table]:
        """A `result` that is not empty, for people. All formats and the report are made from this."""
        return comparison_table(self.name, self.title, self.result)

    def figures(self) -> list[Figure]:
        """Its columns in the summary table."""
        if self.part is None or not len(self.corpus):
            return []
        columns = {heading: self.by_document(column) for heading, column in self.result.items()}
        return [Figure(name, name, self.part, runs, len(self.corpus), "lines", {}) for name, runs in columns.items()]

    def notes(self) -> list[str]:
        """What a reader of its `figures` should know."""
        return []

    def to_json(self) -> dict[str, Any]:
        """The keys to add to ``evaluate --json``. Under "systems", by name, are those to add to each system's entry."""
        systems: dict[str, dict[str, float | None]] = {}
        for heading, column in self.result.items():
            for name, summary in summarize(column).items():
                systems.setdefault(name, {}).update(summary.to_json(heading.lower().replace(" ", "_")))
        return {"systems": systems}

    def column(self, statistics: Callable[[System], Any], score: Callable[[list[float]], float] = ratio) -> Column:
        """Score each system. ``statistics`` gives a run's row of counts for each test item.

        ``score`` turns the sum of the rows into a figure. By default it divides the first count by the second.
        """
        rows = {system.name: np.array([statistics(run) for run in system.runs]) for system in self.systems}
        return {name: Runs(runs, score, self.samples) for name, runs in rows.items()}

    def by_document(self, column: Column, units: Sequence[int] | None = None) -> Column:
        """With a row for each document, if there are enough. ``units`` has each row's unit, unless all have one row."""
        if not self.inputs.is_tested_by_document:
            return column
        docs = self.corpus.docs if units is None else np.take(self.corpus.docs, units)
        return {name: runs.grouped(docs) for name, runs in column.items()}


@dataclass(frozen=True)
class Summary:
    """A system's mean over its runs. What could not be computed is None."""

    mean: float
    runs: int = 1
    sd: float | None = None  # between the runs
    ci: float | None = None  # half the 95% interval
    p: float | None = None  # against the first system

    def to_json(self, key: str) -> dict[str, float | None]:
        return {key: self.mean, f"{key}_sd": self.sd, f"{key}_ci": self.ci, f"{key}_p": self.p}


def summarize(systems: Column) -> dict[str, Summary]:
    """Test each system against the first. Single runs get sacrebleu's test, except on percentages of cases."""
    baseline = next(iter(systems.values()))
    measure: dict[str, Summary] = {}
    for name, runs in systems.items():
        p = difference(runs, baseline).p if measure and runs.samples else None
        if p is not None and runs.sd is None and baseline.sd is None and runs.score is not percentage:
            p = paired_bootstrap_p(runs.mean - baseline.mean, runs.resampled - baseline.resampled)
        measure[name] = Summary(runs.mean, len(runs.scores), runs.sd, runs.half_interval, p)
    return measure


def comparison_table(
    name: str,
    title: str,
    columns: Mapping[str, Column],
    details: Mapping[tuple[str, str], Mapping[str, Cell]] | None = None,
    own_scale: Container[str] = (),
) -> Table:
    """A row per system: each measure with its spread between runs, the untested ``details``, then the p-values.

    ``details`` has a column's heading and format, and its cells by system. Measures are in percent, except those in
    ``own_scale``, and higher is better.
    """
    measures = {heading: summarize(column) for heading, column in columns.items()}
    first = next(iter(measures.values()))
    table = Table((name,), title, [("system", "")], [[system] for system in first])
    has_runs = any(summary.runs > 1 for summary in first.values())

    def add_column(heading: str, spec: str, cells: Mapping[str, Cell]) -> int:
        table.columns.append((heading, spec))
        for row, system in zip(table.rows, first, strict=True):
            row.append(cells.get(system))
        return len(table.columns) - 1

    if has_runs:
        add_column("runs", "d", {system: summary.runs for system, summary in first.items()})
    places = {}
    for heading, measure in measures.items():
        spec = ".4f" if heading in own_scale else ".2f"
        places[heading] = add_column(heading, spec, {system: summary.mean for system, summary in measure.items()})
        table.mark_best((row, places[heading]) for row in range(len(first)))
        if has_runs:
            add_column(f"sd {heading}", spec, {system: summary.sd for system, summary in measure.items()})
    for (heading, spec), cells in (details or {}).items():
        add_column(heading, spec, cells)
    tested = [heading for heading, measure in measures.items() if any(s.p is not None for s in measure.values())]
    for heading in tested:
        values = {system: summary.p for system, summary in measures[heading].items()}
        column = add_column(f"p {heading}", P_VALUE, values)
        for row, system in enumerate(first):
            if (p := values.get(system)) is not None and p < ALPHA:
                table.significant.update([(row, places[heading]), (row, column)])
    if has_runs:
        table.notes.append("Means over the runs; sd is the standard deviation between them.")
    if tested:
        table.notes.append(_test_note({system: summary.runs for system, summary in first.items()}))
    return table


def _test_note(runs: dict[str, int]) -> str:
    baseline, *_ = runs
    single = [name for name, count in runs.items() if count == 1]
    if len(single) == len(runs):
        return f"p: against {baseline}, for these outputs only, and not corrected for the number of tests."
    note = f"p: against {baseline}, counting the variance between runs and between test items."
    return note + (f" Seed variance is unknown for {', '.join(single)}, with one run." if single else "")
