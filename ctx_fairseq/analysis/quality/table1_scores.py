"""Table 1: sacrebleu's BLEU and chrF3, chrF's precision and recall, and the tests against the baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ctx_fairseq.analysis.significance import Runs, ratio
from ctx_fairseq.analysis.tabular import Table
from ctx_preprocessing.progress import progress

from .measure import Column, Figure, Measure, comparison_table, summarize
from .metrics import Bleu, Chrf3, Metric


@dataclass(frozen=True)
class ScoredRuns:
    """One system's runs, scored and ready to be tested against another's."""

    bleu: Runs
    chrf3: Runs
    precision: float
    recall: float
    length_ratio: float


class Scores(Measure):
    """BLEU and chrF3 of each system, in percent. Outside metrics, which come as scores per line, share the table."""

    name, title, heading = "1", "Table 1: BLEU and chrF3, in percent", "Translation quality"

    def compute(self) -> dict[str, ScoredRuns]:
        outputs = {system.name: [run.lines for run in system.runs] for system in self.systems}
        return self.score(outputs) if self.corpus.references else {}

    def references(self) -> list[list[str]]:
        return self.corpus.all_references

    @cached_property
    def metrics(self) -> tuple[Metric, Metric]:
        return Bleu(self.references(), self.corpus.languages.target), Chrf3(self.references())

    def score(self, systems: Mapping[str, Sequence[Sequence[str]]]) -> dict[str, ScoredRuns]:
        """Score the detokenized lines of each run of each system."""
        scored = {}
        for name, runs in progress(systems.items(), "scoring", "systems"):
            bleu, chrf3 = (np.array([metric.statistics(lines) for lines in runs]) for metric in self.metrics)
            precision, recall = np.mean([_precision_and_recall(run.sum(axis=0)) for run in chrf3], axis=0).tolist()
            scored[name] = ScoredRuns(
                Runs(bleu, self.metrics[0].score, self.samples),
                Runs(chrf3, self.metrics[1].score, self.samples),
                precision,
                recall,
                ratio(np.sum(bleu, axis=(0, 1)).tolist()),  # BLEU's first counts are the two lengths
            )
        return scored

    @property
    def columns(self) -> dict[str, Column]:
        return {"BLEU": self._each("bleu"), "chrF3": self._each("chrf3")}

    def outside(self) -> dict[str, Column]:
        """The outside metrics. There is a test only where the baseline has scores too."""
        columns: dict[str, Column] = {}
        for metric, given in self.inputs.line_scores.items():
            samples = self.inputs.samples if self.systems[0].name in given and len(given) > 1 else 0
            sums = {name: [np.column_stack([run, np.ones(len(run))]) for run in runs] for name, runs in given.items()}
            columns[metric] = {name: Runs(np.array(sums[name]), ratio, samples) for name in self.result if name in sums}
        return columns

    def table(self) -> Table:
        formats = {"precision": ".2f", "recall": ".2f", "length ratio": ".3f"}
        details = {(heading, spec): self._each(heading.replace(" ", "_")) for heading, spec in formats.items()}
        outside = self.outside()
        table = comparison_table(self.name, self.title, self.columns | outside, details, own_scale=outside)
        for row, name in enumerate(self.result):
            table.examples[row] = {"system": name, "differ": "text" if len(self.result) > 1 else ""}
        if outside:
            table.notes.append(f"{', '.join(outside)}: the mean of the given scores per line, on their own scale.")
        table.notes.extend(f"{name}: {signature}" for name, signature in self.signatures().items())
        return table

    def figures(self) -> list[Figure]:
        lines = {"differ": "text" if len(self.systems) > 1 else ""}
        columns = {heading: self.by_document(column) for heading, column in self.columns.items() if column}
        return [Figure(name, name, "quality", runs, len(self.corpus), "lines", lines) for name, runs in columns.items()]

    def signatures(self) -> dict[str, str]:
        """sacrebleu's record of each metric's settings."""
        metrics = zip(self.columns, self.metrics, strict=True) if self.result else ()
        return {name: metric.signature(self.samples) for name, metric in metrics}

    def to_json(self) -> dict[str, Any]:
        if not self.result:
            return {}
        bleu, chrf3 = map(summarize, self.columns.values())
        outside = {metric: summarize(column) for metric, column in self.outside().items()}
        systems = {
            name: {
                **vars(scored),
                **bleu[name].to_json("bleu"),
                **chrf3[name].to_json("chrf3"),
                "runs": bleu[name].runs,
                "metrics": {metric: asdict(found[name]) for metric, found in outside.items() if name in found},
            }
            for name, scored in self.result.items()
        }
        return {"systems": systems, "signatures": {name.lower(): text for name, text in self.signatures().items()}}

    def _each(self, figure: str) -> dict[str, Any]:
        return {name: getattr(scored, figure) for name, scored in self.result.items()}


def _precision_and_recall(chrf_totals: np.ndarray) -> np.ndarray:
    """chrF's precision P and recall R in percent, each averaged over n-gram orders; chrF3 = 10PR / (9P + R)."""
    orders = chrf_totals.reshape(-1, 3)  # n-grams of the output, of the reference, of both
    orders = orders[(orders[:, :2] > 0).all(axis=1)]
    return 100 * (orders[:, 2:] / orders[:, :2]).sum(axis=0) / max(len(orders), 1)
