"""Measures of whether a system uses its context: translations with shuffled context, and contrastive sets."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ctx_fairseq.analysis.context_use.contrastive import ContrastiveRun
from ctx_fairseq.analysis.context_use.contrastive_sets import set_name
from ctx_fairseq.analysis.significance import ALPHA, Difference, Runs, own_difference
from ctx_fairseq.analysis.tabular import P_VALUE, Table
from ctx_preprocessing.errors import InputError

from .measure import Figure, Measure, comparison_table
from .table1_scores import Scores


class ShuffledContext(Measure):
    """The points of BLEU and chrF3 that each system loses with another document's context.

    This compares each trained model with itself. One that ignores its context shows no difference whatever its seed,
    so only the test items vary.
    """

    name, title, heading = "shuffled", "Points lost with another document's context", None
    needs = "that table needs --reference, --shuffled, and --bootstrap above 0"

    def compute(self) -> dict[str, list[Difference]]:
        figures = self.inputs.measures[Scores.name].figures() if self.samples else []
        return {
            name: [own_difference(figure.runs[name], figure.runs[its["shuffled"]]) for figure in figures]
            for name, its in self.inputs.controls.items()
            if figures and its.get("shuffled") in figures[0].runs
        }

    def table(self) -> Table:
        columns = [("BLEU lost", ".2f"), ("chrF3 lost", ".2f"), ("p BLEU", P_VALUE), ("p chrF3", P_VALUE)]
        table = Table((self.name,), self.title, [("system", ""), *columns], [])
        for row, (name, (bleu, chrf3)) in enumerate(self.result.items()):
            table.examples[row] = {"system": name, "differ": "context"}
            table.rows.append([name, bleu.value, chrf3.value, bleu.p, chrf3.p])
            for column, metric in enumerate((bleu, chrf3), 1):
                if metric.p < ALPHA:
                    table.significant.update([(row, column), (row, column + 2)])
        table.notes.append("Each model against itself, as the mean over its runs. p is not corrected.")
        return table

    def to_json(self) -> dict[str, Any]:
        return {}  # the verdict has the figures


@dataclass(frozen=True)
class ContrastiveAccuracy:
    """The systems that were scored on one set, in percent."""

    items: int
    chance: float
    systems: dict[str, Runs]


class ContrastiveSets(Measure):
    """The systems' accuracy on each contrastive set. Several results of one system on a set count as its runs."""

    name, title, heading = "contrastive", "Contrastive accuracy, in percent", None
    needs = "that table needs --contrastive"

    def compute(self) -> dict[str, ContrastiveAccuracy]:
        sets: dict[str, dict[str, list[ContrastiveRun]]] = defaultdict(lambda: defaultdict(list))
        for system in self.systems:
            for run in self.inputs.contrastive.get(system.name, ()):
                sets[run.set][system.name].append(run)
        return {name: _accuracy(name, by_system, self.inputs.samples) for name, by_system in sets.items()}

    def table(self) -> list[Table]:
        tables = []
        for name, result in self.result.items():
            tables.append(comparison_table(self.name, f"{self.title}: {name}", {"accuracy": result.systems}))
            tables[-1].notes.insert(0, f"{result.items:,} items; a random pick scores {result.chance:.1f}.")
        return tables

    def figures(self) -> list[Figure]:
        return [
            Figure(f"{set_name(name)}, ranked", name, "ranking", its.systems, its.items, "items", chance=its.chance)
            for name, its in self.result.items()
        ]

    def to_json(self) -> dict[str, Any]:
        return {}  # the verdict has the figures


def _accuracy(name: str, systems: Mapping[str, Sequence[ContrastiveRun]], samples: int) -> ContrastiveAccuracy:
    def mistakes(run: ContrastiveRun) -> list[tuple[int, int]]:
        """Each id with its count so far, which tells apart the items that share it."""
        return [(id, n) for id, count in Counter(run.wrong).items() for n in range(count)]

    first, *_ = runs = [run for own in systems.values() for run in own]
    places = {item: i for i, item in enumerate(sorted({item for run in runs for item in mistakes(run)}))}
    if len(places) > first.items or any(not len(run.wrong) <= run.items == first.items for run in runs):
        raise InputError(f"the contrastive results named {name} do not all have the same items")

    def outcomes(run: ContrastiveRun) -> np.ndarray:
        """[items, (right, 1)], with each item in the same row for every run."""
        rows = np.ones((run.items, 2))
        rows[[places[item] for item in mistakes(run)], 0] = 0
        return rows

    scored = {system: Runs(np.array(list(map(outcomes, own))), samples=samples) for system, own in systems.items()}
    return ContrastiveAccuracy(first.items, 100 * first.chance, scored)
