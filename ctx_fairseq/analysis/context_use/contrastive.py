"""Accuracy on a contrastive set: how often the correct translation is likelier than every wrong one."""

import logging
from collections import defaultdict
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from ..significance import wilson_interval
from ..tabular import Table
from .contrastive_sets import ContrastiveSet, Item
from .scoring import Scorer, score_once

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    item: Item
    log_probs: list[float]  # of each candidate's current unit, summed over its tokens

    @property
    def is_right(self) -> bool:
        """A tie is wrong."""
        correct = self.item.correct
        return all(self.log_probs[correct] > other for i, other in enumerate(self.log_probs) if i != correct)


@dataclass(frozen=True)
class Accuracy:
    """Fractions. ``low`` and ``high`` are the 95% interval, and ``chance`` is what a random pick would score."""

    items: int
    accuracy: float
    low: float
    high: float
    chance: float

    @classmethod
    def of(cls, outcomes: list[Outcome]) -> "Accuracy":
        estimate = wilson_interval(sum(outcome.is_right for outcome in outcomes), len(outcomes))
        chance = fmean(1 / len(outcome.log_probs) for outcome in outcomes)
        return cls(len(outcomes), estimate.value, estimate.low, estimate.high, chance)


@dataclass(frozen=True)
class ContrastiveResult:
    name: str
    outcomes: list[Outcome]

    @property
    def total(self) -> Accuracy:
        return Accuracy.of(self.outcomes)

    @property
    def groups(self) -> dict[str, dict[str, Accuracy]]:
        """By category, by antecedent distance, and by whatever else the set tells apart."""
        found: dict[str, dict[str, list[Outcome]]] = defaultdict(lambda: defaultdict(list))
        for outcome in self.outcomes:
            for kind, value in outcome.item.groups.items():
                found[kind][value].append(outcome)
        return {kind: {value: Accuracy.of(group[value]) for value in sorted(group)} for kind, group in found.items()}

    def score_file(self) -> str:
        """What the sets' own evaluators read: a cost per line, lower being better."""
        return "".join(f"{-log_prob!r}\n" for outcome in self.outcomes for log_prob in outcome.log_probs)

    def to_json(self) -> dict[str, Any]:
        groups = {kind: {value: asdict(a) for value, a in group.items()} for kind, group in self.groups.items()}
        wrong = [outcome.item.id for outcome in self.outcomes if not outcome.is_right]
        return {"set": self.name, **asdict(self.total), "groups": groups, "wrong": wrong}

    def table(self) -> Table:
        columns = [("by", ""), ("group", ""), ("items", "d")]
        columns += [(heading, ".1f") for heading in ("accuracy", "95% from", "to", "chance")]
        groups = [(kind, value, a) for kind, group in self.groups.items() for value, a in group.items()]
        table = Table(("contrastive",), f"Contrastive accuracy, in percent: {self.name}", columns, [])
        for kind, value, a in [*groups, ("all", "", self.total)]:
            table.rows.append([kind, value, a.items, *(100 * x for x in (a.accuracy, a.low, a.high, a.chance))])
        return table


def score_set(score: Scorer, size: tuple[int, int], test_set: ContrastiveSet) -> ContrastiveResult:
    """Score every candidate with as much of its context as a model with the window ``size`` reads."""
    items = test_set.items
    if ties := sum(item.candidates.count(item.candidates[item.correct]) > 1 for item in items):
        logger.warning("%d items list their correct translation among the wrong ones; a tie counts as wrong", ties)
    scores = iter(score_once(score, [window.limited(size) for item in items for window in item.candidates]))
    outcomes = [Outcome(item, [float(sum(next(scores).log_probs)) for _ in item.candidates]) for item in items]
    return ContrastiveResult(test_set.name, outcomes)
