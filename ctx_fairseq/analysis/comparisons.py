"""All the tests behind the summary table and the verdict, corrected together for their number."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from .quality.measure import Figure
from .significance import ALPHA, Difference, above_chance, difference, holm, own_difference

# "no" means that the data rule out a gain that matters. "not shown" means that they leave it open.
Answer = Literal["yes", "no", "not shown", "not measured"]
Rival = Literal["baseline", "controls", "chance"]

CXMI = Figure("CXMI", "CXMI", "ranking", {}, 0, "lines")
NATS_THAT_MATTER = 0.001


@dataclass(frozen=True)
class Comparison:
    """One system on one figure, against the baseline, against chance, or against all its controls at once."""

    system: str
    rival: Rival
    figure: Figure
    gains: Mapping[str, Difference]  # by the baseline's name, "chance", "none" or "shuffled"; higher is better
    corrected_p: float = 1.0
    tests: int = 1  # how many were corrected for

    @property
    def p(self) -> float:
        """To beat two controls is one claim, which is as sure as the less sure of its halves."""
        gains = self.gains.values()
        is_one_way = len({gain.value > 0 for gain in gains}) == 1 and all(gain.runs_agree for gain in gains)
        return max(gain.p for gain in gains) if is_one_way else 1.0

    @property
    def gain(self) -> Difference:
        """The smallest of the gains."""
        return min(self.gains.values(), key=lambda gain: gain.value)

    @property
    def is_significant(self) -> bool:
        return self.corrected_p < ALPHA

    @property
    def matters(self) -> float:
        return NATS_THAT_MATTER if self.figure is CXMI else self.figure.matters

    @property
    def answer(self) -> Answer:
        """Whether the system is better."""
        if self.is_significant:
            return "yes" if self.gain.value > 0 else "no"
        return "no" if min(gain.high for gain in self.gains.values()) < self.matters else "not shown"

    @property
    def detectable(self) -> float:
        """About the smallest gain that this test could have found."""
        return max(gain.detectable(self.tests) for gain in self.gains.values())

    @property
    def sought(self) -> float:
        """The gain that a larger test should find: the one that was seen, or else the smallest that matters."""
        return max(self.gain.value, self.matters)

    @property
    def needed(self) -> int:
        """About how many items would find the gain that is `sought`, to two digits."""
        return int(float(f"{self.figure.count * max((self.detectable / self.sought) ** 2, 1.5) + 1:.2g}"))

    def to_json(self) -> dict[str, Any]:
        head = {"system": self.system, "against": self.rival, "measure": self.figure.heading, "answer": self.answer}
        gains = {name: asdict(gain) for name, gain in self.gains.items()}
        return {**head, "gains": gains, "corrected_p": self.corrected_p, "detectable": self.detectable}


def compare(
    figures: Sequence[Figure],
    baselines: Mapping[str, str | None],
    controls: Mapping[str, Mapping[str, str]],
    cxmi: Mapping[str, Mapping[str, Difference]],
) -> list[Comparison]:
    """Test each system of ``baselines`` on each figure: against its baseline if it has one, and its ``controls``."""
    found = [Comparison(name, "controls", CXMI, gains) for name, gains in cxmi.items()]
    for figure in figures:
        runs = {name: its for name, its in figure.runs.items() if name not in figure.unranked and its.samples}
        for name, baseline in ((name, baseline) for name, baseline in baselines.items() if name in runs):
            rivals: dict[Rival, dict[str, Difference]] = {}
            if baseline in runs:
                rivals["baseline"] = {baseline: difference(runs[name], runs[baseline])}
            elif figure.chance is not None and name not in baselines.values():
                rivals["chance"] = {"chance": above_chance(runs[name].mean, figure.chance, figure.count)}
            if (own := controls.get(name)) and figure.part != "ranking" and runs.keys() >= set(own.values()):
                rivals["controls"] = {
                    kind: (difference if other == baseline else own_difference)(runs[name], runs[other])
                    for kind, other in own.items()
                }
            for rival, gains in rivals.items():
                gains = {other: -gain if figure.lower_is_better else gain for other, gain in gains.items()}
                found.append(Comparison(name, rival, figure, gains))
    corrected = holm([one.p for one in found])
    return [replace(one, corrected_p=p, tests=len(found)) for one, p in zip(found, corrected, strict=True)]
