"""The table of the two consistency measures, which need no reference: switches of address, and changed terms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ctx_fairseq.analysis.quality.measure import Figure, Measure
from ctx_fairseq.analysis.significance import Runs
from ctx_fairseq.analysis.tabular import Table

from .address import address_switches, why_unranked
from .consistency import Consistency, evasion
from .terms import Terms

_FEWEST = 10  # chances that some output must have
_PASSAGE = 20  # lines. Neighbouring faults hang together, so where documents are few, passages are resampled
_FAULTS = {"address": "switches of the form of address", "terms": "repeated terms that change"}
_KEEPING = {"address": "keeping the address", "terms": "keeping terms"}  # what a gain is a gain in


@dataclass(frozen=True)
class Rates:
    """One measure's result for each run of each system, and for the reference."""

    systems: dict[str, list[Consistency]]
    reference: Consistency | None
    unranked: dict[str, str]  # the systems that dodge the measure, and how


class Steadiness(Measure):
    """How often each system changes what should stay the same within a document."""

    name, title, heading = "consistency", "Changes within a document, in percent of the chances", "Consistency"
    needs = "that table needs a --source whose documents address someone, or repeat a term"

    def compute(self) -> dict[str, Rates]:
        corpus, sources, found = self.corpus, self.corpus.sources, {}
        if not sources:
            return {}
        if rules := self.inputs.address_rules:
            speakers = corpus.of_units(corpus.speakers)
            found["address"] = self._rates(
                lambda lines: address_switches(rules, lines, corpus.docs, sources, speakers),
                lambda result, reference, _: why_unranked(result, reference),
            )
        terms = Terms(sources, corpus.docs, corpus.languages.source)
        found["terms"] = self._rates(terms.changes, lambda _, __, lines: evasion(lines, sources))
        return {name: rates for name, rates in found.items() if self._chances(rates) >= _FEWEST}

    def _rates(self, measure: Callable[[Sequence[str]], Any], dodges: Callable[..., str | None]) -> Rates:
        rates = Rates({}, measure(self.corpus.references) if self.corpus.references else None, {})
        for system in self.systems:
            for run in system.runs:
                rates.systems.setdefault(system.name, []).append(result := measure(run.lines))
                if reason := dodges(result, rates.reference, run.lines):
                    rates.unranked[system.name] = reason
        return rates

    @staticmethod
    def _chances(rates: Rates) -> int:
        return max(int(run.counts[:, 1].sum()) for runs in rates.systems.values() for run in runs)

    def figures(self) -> list[Figure]:
        by_passage = np.cumsum(np.array(self.corpus.depths) % _PASSAGE == 0)
        groups, figures = self.corpus.docs if self.inputs.is_tested_by_document else by_passage, []
        for heading, rates in self.result.items():
            counts = {name: np.array([run.counts for run in runs]) for name, runs in rates.systems.items()}
            used = np.concatenate(list(counts.values()))[..., 1].any(axis=0)
            runs = {
                n: Runs(its[:, used], samples=self.samples).grouped(np.array(groups)[used]) for n, its in counts.items()
            }
            rate = rates.reference and rates.reference.rate
            figure = Figure(
                heading, _KEEPING[heading], "discourse", runs, self._chances(rates), "chances", {"fault": heading}
            )
            reference = None if rate is None else 100 * rate
            figures.append(replace(figure, lower_is_better=True, reference=reference, unranked=rates.unranked))
        return figures

    def notes(self) -> list[str]:
        if not self.result:
            return []
        meanings = "; ".join(f"{heading}: {_FAULTS[heading]}" for heading in self.result)
        notes = [f"{meanings}. Lower is better."]
        for heading, rates in self.result.items():
            if reasons := ", ".join(f"{name} ({reason})" for name, reason in rates.unranked.items()):
                notes.append(f"Not ranked on {heading}: {reasons}.")
        return notes

    def table(self) -> Table:
        columns = [("measure", ""), ("system", ""), ("chances", ".0f"), ("faults", ".0f"), ("rate", ".1f")]
        table = Table((self.name,), self.title, columns, [], self.notes())
        for heading, rates in self.result.items():
            for name, runs in [*rates.systems.items(), *[("reference", [rates.reference])] * bool(rates.reference)]:
                whose = {"system": name} if runs is rates.systems.get(name) else {"in": "reference"}
                table.examples[len(table.rows)] = {"fault": heading, **whose}
                table.rows.append([heading, name, *_totals(runs).values()])
        return table

    def to_json(self) -> dict[str, Any]:
        return {
            "consistency": {
                heading: {
                    "systems": {
                        n: {**_totals(runs), "unranked": rates.unranked.get(n)} for n, runs in rates.systems.items()
                    },
                    "reference": rates.reference and _totals([rates.reference]),
                }
                for heading, rates in self.result.items()
            }
        }


def _totals(runs: Sequence[Consistency]) -> dict[str, float | None]:
    """Means over the runs."""
    faults, chances = np.mean([run.counts.sum(axis=0) for run in runs], axis=0).tolist()
    return {"chances": chances, "faults": faults, "rate": 100 * faults / chances if chances else None}
