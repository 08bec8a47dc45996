"""Table 8: how often each system translates an ambiguous pronoun as the reference does, by class."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from ctx_fairseq.analysis.inputs.corpus import EvaluationSet
from ctx_fairseq.analysis.inputs.systems import System
from ctx_fairseq.analysis.significance import ALPHA, Runs, chi_square, difference, mcnemar
from ctx_fairseq.analysis.tabular import P_VALUE, Cell, Table

from .measure import Figure, Measure
from .pronoun_rules import PronounRules

ALL = "all"
_FEWEST = 10  # occurrences that a pronoun needs to join the summary table


@dataclass(frozen=True)
class Judgement:
    """One occurrence, and whether each system's first run has it right. Without a class, that is None."""

    unit: int
    line: int
    span: tuple[int, int]
    label: str | None
    right: dict[str, bool | None]

    @property
    def systems_differ(self) -> bool:
        return len(set(self.right.values())) > 1


@dataclass(frozen=True)
class PairedTest:
    """A system against the first, in one class. The counts and their tests compare the first run of each."""

    only_baseline: int
    only_system: int
    chi_square: float
    chi_square_p: float
    mcnemar_p: float
    runs_p: float | None = None  # over all runs, where either system has several
    interval: tuple[float, float] | None = None  # of the difference in accuracy, at 95%
    detectable: float | None = None  # the smallest true difference that this class would show four times in five


@dataclass(frozen=True)
class ClassResult:
    label: str
    occurrences: int
    accuracy: dict[str, float | None]  # in percent, as the mean over a system's runs
    tests: dict[str, PairedTest]
    accuracy_sd: dict[str, float | None] = field(default_factory=dict)  # between the runs


@dataclass(frozen=True)
class PronounResults:
    pronoun: str
    systems: list[str]
    judgements: list[Judgement]
    classes: list[ClassResult]  # the last is all classes together
    has_runs: bool  # whether any system has several
    runs: dict[str, Runs]  # of all classes together

    @property
    def unclassified(self) -> int:
        return sum(judgement.label is None for judgement in self.judgements)

    @property
    def lines(self) -> int:
        return len({judgement.line for judgement in self.judgements})

    @property
    def differing_lines(self) -> list[int]:
        return sorted({judgement.line for judgement in self.judgements if judgement.systems_differ})

    def to_json(self) -> dict[str, Any]:
        return {
            "pronoun": self.pronoun,
            "occurrences": len(self.judgements),
            "lines": self.lines,
            "unclassified": self.unclassified,
            "classes": [asdict(result) for result in self.classes],
            "differing_lines": self.differing_lines,
            "judgements": [vars(judgement) for judgement in self.judgements],
        }


class Pronouns(Measure):
    """The results of each set of pronoun rules. It takes both the source and the reference."""

    name, other_tables, heading = "8", ("8-tests", "8-lines"), "Pronouns"
    needs = "Table 8 needs a pronoun that the rules know in the source, and its tests need two systems"

    def compute(self) -> list[PronounResults]:
        if self.corpus.sources is None or self.corpus.references is None:
            return []
        return list(map(self._judge, self.inputs.rules))

    def _judge(self, rules: PronounRules) -> PronounResults:
        judgements, verdicts = _judgements(self.corpus, self.systems, rules)
        has_runs = any(system.reruns for system in self.systems)
        classes, runs = [], {}
        for label, members in [*((label, [label]) for label in rules.classes), (ALL, rules.classes)]:
            chosen = [i for i, judgement in enumerate(judgements) if judgement.label in members]
            outcomes = {name: right[chosen] for name, right in verdicts.items()}
            runs = {
                name: Runs(np.stack([right.T, np.ones_like(right.T)], 2).astype(int), samples=self.samples)
                for name, right in outcomes.items()
            }
            if chosen:
                runs = dict(self.by_document(runs, [judgements[i].unit for i in chosen]))
            classes.append(_class_result(label, outcomes, runs, has_runs))
        return PronounResults(rules.name, list(verdicts), judgements, classes, has_runs, runs)

    def table(self) -> list[Table]:
        found = [results for results in self.result if results.judgements]
        lines = [differing_lines_table(results, self.corpus, self.systems) for results in found]
        return [*pronoun_tables(*found), *lines] if found else []

    def figures(self) -> list[Figure]:
        figures = []
        for found in self.result:
            if (cases := found.classes[-1].occurrences) >= _FEWEST:
                name, lines = found.pronoun, {"rules": found.pronoun}
                figures.append(Figure(name, f'the pronoun "{name}"', "discourse", found.runs, cases, "cases", lines))
        return figures

    def to_json(self) -> dict[str, Any]:
        sets = [results.to_json() for results in self.result]
        return {"pronouns": sets[0] if sets else None, "pronoun_sets": sets}


def _judgements(
    corpus: EvaluationSet, systems: Sequence[System], rules: PronounRules
) -> tuple[list[Judgement], dict[str, np.ndarray]]:
    """Every occurrence in the source, and for each system where it is right: [occurrences, runs]."""
    judgements: list[Judgement] = []
    verdicts: dict[str, list[tuple[bool | None, ...]]] = {system.name: [] for system in systems}  # [occurrence][run]
    for unit, (source, reference) in enumerate(
        zip(corpus.required("sources"), corpus.required("references"), strict=True)
    ):
        if occurrences := rules.classify(source, reference):
            for system in systems:
                by_run = [rules.judge(occurrences, source, reference, run.lines[unit]) for run in system.runs]
                verdicts[system.name] += zip(*by_run, strict=True)
            for occurrence in occurrences:
                right = {name: rows[len(judgements)][0] for name, rows in verdicts.items()}
                judgements.append(Judgement(unit, corpus.line_numbers[unit], occurrence.span, occurrence.label, right))
    return judgements, {s.name: np.array(verdicts[s.name], bool).reshape(-1, len(s.runs)) for s in systems}


def _class_result(label: str, outcomes: dict[str, np.ndarray], runs: dict[str, Runs], has_runs: bool) -> ClassResult:
    """``outcomes`` says where each system is right: [occurrences, runs]."""
    baseline, *others = outcomes
    total = len(outcomes[baseline])
    tests = {}
    for name in others:
        before, after = outcomes[baseline][:, 0], outcomes[name][:, 0]
        lost, gained = int((before & ~after).sum()), int((after & ~before).sum())
        statistic, p = chi_square(int(before.sum()), int(after.sum()), total)
        tests[name] = PairedTest(lost, gained, statistic, p, mcnemar(lost, gained))
        if total and runs[name].samples:
            gain = difference(runs[name], runs[baseline])
            runs_p, interval = gain.p if has_runs else None, (max(gain.low, -100), min(gain.high, 100))
            detectable = gain.detectable(1) if gain.detectable(1) <= 100 else None  # too few cases show no gain at all
            tests[name] = replace(tests[name], runs_p=runs_p, interval=interval, detectable=detectable)
    accuracy = {name: scored.mean if total else None for name, scored in runs.items()}
    return ClassResult(label, total, accuracy, tests, {name: scored.sd for name, scored in runs.items()})


def pronoun_tables(results: PronounResults, *more: PronounResults) -> list[Table]:
    """Table 8 and, for two or more systems, its tests. The results of several sets of rules share the tables."""
    sets, names = [results, *more], results.systems
    keys = [("pronoun", "")] * bool(more) + [("class", "")]
    title = f"Table 8: Correct translations of {', '.join(r.pronoun for r in sets)}, in percent"
    table = Table(("8",), title, [*keys, ("occurrences", "d"), *((name, ".1f") for name in names)], [])
    statistics = [("gained", "d"), ("lost", "d"), ("chi-square", ".2f"), ("p chi-square", P_VALUE)]
    statistics += [("p McNemar", P_VALUE)]
    if results.has_runs:
        statistics = [("difference", "+.1f"), ("sd", ".1f"), ("p", P_VALUE)]
        table.notes.append("Means over the runs. The examples are those of each system's first run.")
    title = f"Tests of the translations of {', '.join(r.pronoun for r in sets)}, against {names[0]}"
    power = [("95% from", "+.1f"), ("to", "+.1f"), ("could find", ".1f")]
    tests = Table(("8-tests",), title, [*keys, ("system", ""), *statistics, *power], [])
    for found in sets:
        for result in found.classes:
            key: list[Cell] = [found.pronoun, result.label] if more else [result.label]
            examples = {"pronoun": result.label, **({"rules": found.pronoun} if more else {})}
            row, first = len(table.rows), len(key) + 1
            table.examples[row] = examples
            table.rows.append([*key, result.occurrences, *result.accuracy.values()])
            table.mark_best((row, first + i) for i in range(len(names)))
            for name in result.tests if result.occurrences else ():
                *cells, p = _test_cells(result, name, results.has_runs)
                if p is not None and p < ALPHA:
                    table.significant.add((row, first + names.index(name)))
                    tests.significant.add((len(tests.rows), len(tests.columns) - len(power) - 1))
                tests.examples[len(tests.rows)] = {**examples, "differ": "pronoun", "system": name}
                test = result.tests[name]
                tests.rows.append([*key, name, *cells, p, *(test.interval or (None, None)), test.detectable])
        about = f"{found.pronoun}: " * bool(more)
        table.notes.append(
            f"{about}{len(found.judgements):,} occurrences on {found.lines:,} lines; "
            f"{found.unclassified:,} could not be classed by the reference and are left out."
        )
        if lines := found.differing_lines:
            shown = ", ".join(map(str, lines[:10])) + (", ..." if len(lines) > 10 else ".")
            who = "first runs" if results.has_runs else "systems"
            tests.notes.append(f"{about}The {who} differ on {len(lines):,} lines: {shown}")
    note = "The interval is that of the difference, in points. Could find: the gain that it would show with 80% power."
    tests.notes.insert(0, note)
    if results.has_runs:
        tests.notes.insert(0, "p counts the variance between runs and between occurrences; sd is between runs.")
    return [table, tests] if tests.rows else [table]


def _test_cells(result: ClassResult, name: str, has_runs: bool) -> list[float | None]:
    """A system's figures in the table of tests. The last is the p-value that decides."""
    t = result.tests[name]
    if not has_runs:
        return [t.only_system, t.only_baseline, t.chi_square, t.chi_square_p, t.mcnemar_p]
    baseline = next(iter(result.accuracy.values()))
    return [(result.accuracy[name] or 0) - (baseline or 0), result.accuracy_sd[name], t.runs_p]


def differing_lines_table(results: PronounResults, corpus: EvaluationSet, systems: Sequence[System]) -> Table:
    """Each occurrence that some systems got right and others wrong, with its lines."""
    columns = [("line", "d"), ("class", ""), ("version", ""), ("verdict", ""), ("text", "")]
    table = Table(("8-lines",), f"Lines on which the systems differ in {results.pronoun}", columns, [])
    sources, references = corpus.required("sources"), corpus.required("references")
    for j in results.judgements:
        if j.systems_differ:
            rows: list[list[Cell]] = [["context", None, sources[j.unit - 1]]] if corpus.depths[j.unit] else []
            rows += [["source", None, sources[j.unit]], ["reference", None, references[j.unit]]]
            rows += [[s.name, "right" if j.right[s.name] else "wrong", s.lines[j.unit]] for s in systems]
            table.rows.extend([j.line, j.label, *row] for row in rows)
    return table
