"""Table 8: how often each system translates an ambiguous pronoun as the reference does, by class."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ..inputs.corpus import EvaluationSet
from ..inputs.systems import System
from ..significance import chi_square, mcnemar
from ..tabular import Cell, Table
from .pronoun_rules import PronounRules

ALL = "all"


@dataclass(frozen=True)
class Judgement:
    """One occurrence. Without a class, its ``label`` and its verdicts are None."""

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
    """A system against the first, in one class."""

    only_baseline: int
    only_system: int
    chi_square: float
    chi_square_p: float
    mcnemar_p: float


@dataclass(frozen=True)
class ClassResult:
    label: str
    occurrences: int
    accuracy: dict[str, float | None]  # in percent
    tests: dict[str, PairedTest]


@dataclass(frozen=True)
class PronounResults:
    pronoun: str
    systems: list[str]
    judgements: list[Judgement]
    classes: list[ClassResult]  # the last is all classes together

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
            "judgements": [asdict(judgement) for judgement in self.judgements],
        }


def judge_pronouns(
    corpus: EvaluationSet, systems: Sequence[System], rules: PronounRules | None = None
) -> PronounResults:
    rules = rules or PronounRules()
    judgements = []
    for unit, (source, reference) in enumerate(
        zip(corpus.required("sources"), corpus.required("references"), strict=True)
    ):
        if occurrences := rules.classify(source, reference):
            verdicts = {s.name: rules.judge(occurrences, source, reference, s.lines[unit]) for s in systems}
            for i, occurrence in enumerate(occurrences):
                right = {name: verdict[i] for name, verdict in verdicts.items()}
                judgements.append(Judgement(unit, corpus.line_numbers[unit], occurrence.span, occurrence.label, right))
    names = [system.name for system in systems]
    classes = [_class_result(label, [j for j in judgements if j.label == label], names) for label in rules.classes]
    classes.append(_class_result(ALL, [j for j in judgements if j.label is not None], names))
    return PronounResults(rules.name, names, judgements, classes)


def _class_result(label: str, judgements: list[Judgement], names: list[str]) -> ClassResult:
    total = len(judgements)
    right = {name: {i for i, judgement in enumerate(judgements) if judgement.right[name]} for name in names}
    tests = {}
    for name in names[1:]:
        baseline, system = right[names[0]], right[name]
        lost, gained = len(baseline - system), len(system - baseline)
        tests[name] = PairedTest(lost, gained, *chi_square(len(baseline), len(system), total), mcnemar(lost, gained))
    return ClassResult(label, total, {name: 100 * len(right[name]) / total if total else None for name in names}, tests)


def pronoun_tables(results: PronounResults) -> list[Table]:
    """Table 8 and, for two or more systems, its tests."""
    columns = [("class", ""), ("occurrences", "d"), *((name, ".1f") for name in results.systems)]
    table = Table(("8",), f"Table 8: Correct translations of {results.pronoun}, in percent", columns, [])
    counts = [("class", ""), ("system", ""), ("gained", "d"), ("lost", "d")]
    statistics = [("chi-square", ".2f"), ("p chi-square", ".3f"), ("p McNemar", ".3f")]
    tests = Table(("8-tests",), f"Tests of Table 8, against {results.systems[0]}", counts + statistics, [])
    for result in results.classes:
        table.examples[len(table.rows)] = {"pronoun": result.label}
        table.rows.append([result.label, result.occurrences, *result.accuracy.values()])
        for name, t in result.tests.items() if result.occurrences else ():
            tests.examples[len(tests.rows)] = {"pronoun": result.label, "differ": "pronoun", "system": name}
            tests.rows.append(
                [result.label, name, t.only_system, t.only_baseline, t.chi_square, t.chi_square_p, t.mcnemar_p]
            )
    table.notes.append(
        f"{len(results.judgements):,} occurrences on {results.lines:,} lines; "
        f"{results.unclassified:,} could not be classed by the reference and are left out."
    )
    if lines := results.differing_lines:
        shown = ", ".join(map(str, lines[:10])) + (", ..." if len(lines) > 10 else ".")
        tests.notes.append(f"The systems differ on {len(lines):,} lines: {shown}")
    return [table, tests] if tests.rows else [table]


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
