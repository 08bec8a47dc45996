"""The list of measures, and `Evaluation`, which gathers their tables and their JSON and adds the verdict."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, cast

from ctx_preprocessing.errors import InputError

from .audit.answers import PROBLEMS
from .comparisons import Comparison, compare
from .context_use.controls import CONTROLS
from .context_use.cxmi import mean_cxmi
from .inputs.systems import System
from .quality.budgets import inequality
from .quality.measure import Figure, Inputs, Measure
from .quality.table1_scores import Scores
from .summary import summary_table
from .tabular import Table, markdown, printable, to_html, to_markdown, to_text
from .verdict import HEADING, Evidence, Verdict, reach_verdict

# In the order in which they are shown. To add one, write a subclass of `Measure`, and list it here.
_LISTED = [
    "quality.table1_scores:Scores",
    "quality.table4_window_scores:WindowScores",
    "quality.table4_window_scores:DocumentBleu",
    "quality.table8_pronouns:Pronouns",
    "quality.repetition:Repetition",
    "discourse.steadiness:Steadiness",
    "discourse.sets:Sets",
    "quality.controls:ShuffledContext",
    "quality.controls:ContrastiveSets",
    "quality.budgets:Training",
]
MEASURES: list[type[Measure]] = [resolve_name(f"{__package__}.{name}") for name in _LISTED]
# The paper's tables have a name as well as their number.
NUMBERS = {"scores": "1", "windows": "4", "pronouns": "8", "pronoun-tests": "8-tests", "pronoun-lines": "8-lines"}
_FEWEST_LINES = 20  # that have to be the same with context and without, to show that it is ignored


def table_names() -> list[str]:
    """All that ``--table`` can ask for."""
    own = [name for measure in MEASURES for name in (measure.name, *measure.other_tables)]
    return ["summary", "verdict", "all", *NUMBERS, *own]


@dataclass(frozen=True, repr=False)
class Evaluation(Inputs):
    """What `evaluate` and `audit` return. Each measure is computed when it is first asked for."""

    def __post_init__(self) -> None:
        for name, runs in self.cxmi.items():
            for run in runs:
                run.check(name, self.corpus)
        self.measures.update({measure.name: measure(self) for measure in MEASURES})

    def tables(self, names: Sequence[str] | None = None) -> list[Table]:
        """Those of the named tables that apply; see `table_names`. By default that is the summary."""
        wanted = {NUMBERS.get(name, name) for name in names or ["summary"]}
        if "all" in wanted:
            wanted |= set(table_names()) - {"8-lines", "verdict"}
        tables = [self.summary] if "summary" in wanted and self.figures else []
        for measure in self.measures.values():
            if {measure.name, *measure.other_tables} & wanted and measure.result:
                tables += found if isinstance(found := measure.table(), list) else [found]
        if "verdict" in wanted and self.verdict:
            tables.append(self.verdict.table())
        return [table for table in tables if table.names[0] in wanted]

    def required_tables(self, names: Sequence[str] | None = None) -> list[Table]:
        """Like `tables`, but if none applies, an InputError says what is missing."""
        if tables := self.tables(names):
            return tables
        wanted = {NUMBERS.get(name, name) for name in names or ()}
        otherwise = "the verdict needs --bootstrap above 0" if self.figures else "give a --reference or a --set"
        reason = next((m.needs for m in MEASURES if {m.name, *m.other_tables} & wanted), otherwise)
        raise InputError(f"nothing to show: {reason}. {' '.join(self.notes)}")

    def to_text(self, names: Sequence[str] | None = None, as_markdown: bool = False) -> str:
        """The tables, the notes, and last the verdict, which reads better as sentences than as a table."""
        tables = [table for table in self.required_tables(names) if table.names != ("verdict",)]
        blocks, paragraphs = [(to_markdown if as_markdown else to_text)([table]) for table in tables], [self.notes]
        if self.verdict and {"verdict", "all"} & set(names or ["all"]):
            paragraphs.append([HEADING, *(self.verdict.sentences if names == ["verdict"] else self.verdict.summary)])
        for lines in filter(None, paragraphs):
            shown = map(printable, lines)
            blocks.append(("\n\n".join(map(markdown, shown)) if as_markdown else "\n".join(shown)) + "\n")
        return "\n".join(blocks)

    def to_json(self) -> dict[str, Any]:
        """What `ctx-fairseq evaluate --json` prints."""
        systems = {system.name: {"name": system.name} for system in self.systems}
        listed = {*CONTROLS, *(system.name for system in self.compared)}
        data = {"units": len(self.corpus), "pair": str(self.corpus.languages), "notes": self.notes}
        data |= {"pairs_in_train": self.pairs_in_train, "systems": [s for n, s in systems.items() if n in listed]}
        data["controls"] = [entry for name, entry in systems.items() if name not in listed]
        for measure in self.measures.values():
            keys = measure.to_json()
            for name, entry in keys.pop("systems", {}).items():
                systems[name] |= entry
            data |= keys
        data["problems"] = self.problems
        data["comparisons"] = [comparison.to_json() for comparison in self.comparisons]
        data["verdict"] = self.verdict.to_json() if self.verdict else None
        return json.loads(json.dumps(data))  # with lists for tuples and text for keys

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return f"<Evaluation of {', '.join(system.name for system in self.systems)}>"

    def _repr_html_(self) -> str | None:
        return to_html(self.tables(["summary", "verdict"])) if self.figures else None

    @cached_property
    def figures(self) -> list[Figure]:
        return [figure for measure in self.measures.values() for figure in measure.figures()]

    @cached_property
    def summary(self) -> Table:
        table = summary_table(self, self.figures, self.comparisons)
        table.notes.extend(note for measure in self.measures.values() for note in measure.notes())
        signatures = cast(Scores, self.measures[Scores.name]).signatures()
        return replace(table, signature="\n".join(f"{name}: {text}" for name, text in signatures.items()))

    @cached_property
    def comparisons(self) -> list[Comparison]:
        if not self.samples:
            return []
        first, *others = self._evidence
        baselines = {first.name: None, **{one.name: None if one.unequal else first.name for one in others}}
        gains = {name: mean_cxmi(runs, self.samples) for name, runs in self.cxmi.items() if runs[0].context != "1+1"}
        cxmi = {name: {control: its[control] for control in CONTROLS} for name, its in gains.items()}
        return compare(self.figures, baselines, {one.name: one.controls for one in self._evidence}, cxmi)

    @cached_property
    def verdict(self) -> Verdict | None:
        """None if there is nothing to go by, or without the bootstrap samples that the tests need."""
        return (
            reach_verdict(self._evidence, self.comparisons)
            if self.samples and (self.figures or self.controls)
            else None
        )

    @property
    def notes(self) -> list[str]:
        """What a reader should know about the inputs, and about the choices that were made."""
        notes = [self.corpus.languages.note] if len(self.corpus) else []
        if self.corpus.sources and self.corpus.references and not self.rules:
            notes.append(f"No pronoun rules fit {self.corpus.languages}, so there is no Table 8; see --pronoun-rules.")
        if self.pairs_in_train:
            notes.append(f"{self.pairs_in_train:,} of {len(self.corpus):,} test pairs are also in train.")
        for name, counts in self.problems.items():
            if listed := [f"{counts[kind]:,} {words}" for kind, words in PROBLEMS.items() if counts.get(kind)]:
                notes.append(f"Of the {len(self._outputs(name)):,} answers under {name}: {', '.join(listed)}.")
        empty = {s.name: self._outputs(s.name).count("") for s in self.systems if s.name not in self.problems}
        if any(empty.values()):
            notes.append(f"Empty translations: {', '.join(f'{n:,} in {name}' for name, n in empty.items() if n)}.")
        return notes

    def _outputs(self, name: str, units: Sequence[int] | None = None) -> list[str]:
        """All that a system wrote, in all its runs: for these units of the corpus, and for the sets' items."""
        runs = [run.lines for system in self.systems if system.name == name for run in system.runs]
        lines = [run[unit] for run in runs for unit in (range(len(run)) if units is None else units)]
        return [*lines, *(line for its in self.sets.values() for run in its.runs.get(name, ()) for line, _ in run)]

    @cached_property
    def _evidence(self) -> list[Evidence]:
        return [self._evidence_on(system, self.compared[0].name) for system in self.compared]

    def _evidence_on(self, system: System, baseline: str) -> Evidence:
        name, controls = system.name, dict(self.controls.get(system.name, {}))
        unequal = inequality(self.budgets.get(name, ()), self.budgets.get(baseline, ()))
        if controls and name != baseline and not unequal:
            controls = {"none": baseline, **controls}
        with_context = [unit for unit, depth in enumerate(self.corpus.depths) if depth]
        own = self._outputs(name, with_context) if "none" in controls else []
        is_same = len(own) >= _FEWEST_LINES * len(system.runs) and own == self._outputs(controls["none"], with_context)
        outputs = [self._outputs(one) for one in (name, *controls.values())]
        return Evidence(
            name=name,
            runs=len(system.runs),
            is_trained_here=system.records is not None or name in self.budgets,
            controls=controls,
            reads_context=system.records is None or any(record.reads_context for record in system.records),
            same_without_context=is_same * len(own) // len(system.runs),
            is_mostly_empty=any(2 * lines.count("") > len(lines) for lines in outputs),
            cxmi_runs=len(self.cxmi.get(name, ())),
            fallen_back=sum(run.has_fallen_back for run in system.runs),
            unequal=unequal,
        )
