"""Accuracy on the field's test sets, judged on what a system writes: generative ContraPro, ctxpro and the like."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ctx_fairseq.analysis.inputs.set_outputs import SetOutputs
from ctx_fairseq.analysis.quality.measure import Figure, Measure
from ctx_fairseq.analysis.significance import Runs, wilson_interval
from ctx_fairseq.analysis.tabular import Table
from ctx_preprocessing.errors import InputError

from . import german
from .judging import NEEDS_TARGET_CONTEXT, Judge, Judgement

_MOST_CLASSES = 6  # that the summary shows apart


@dataclass(frozen=True)
class SetResult:
    """``judgements`` has, for each system, the fields of a `Judgement` as [runs, items, 3]."""

    outputs: SetOutputs
    judge: Judge
    judgements: dict[str, np.ndarray]

    @cached_property
    def judged(self) -> list[int]:
        """The items that ask for a word."""
        return [number for number, question in enumerate(self.judge.questions) if question]

    @cached_property
    def groups(self) -> dict[str, dict[str, list[int]]]:
        """The items of each class of German pronoun, and of each of the set's own groups, such as a distance."""
        found: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for number, (item, question) in enumerate(zip(self.judge.items, self.judge.questions, strict=True)):
            for kind, value in {"pronoun": question.pronoun, **item.groups}.items() if question else ():
                if value is not None:
                    found[kind][value].append(number)
        order = {name: at for at, name in enumerate((*german.IT, *german.YOU))}
        return {
            kind: dict(sorted(its.items(), key=lambda g: (order.get(g[0], 9), g[0]))) for kind, its in found.items()
        }

    def scores(self, system: str, items: list[int]) -> dict[str, Any]:
        """In percent, as means over the runs. The interval is Wilson's, for one run on so many items."""
        right, published, by_own_noun = self.judgements[system][:, items].mean(axis=(0, 1)).tolist()
        interval = [100 * end for end in wilson_interval(right * len(items), len(items))]
        percents = {"accuracy": 100 * right, "published_rule": 100 * published, "by_own_noun": 100 * by_own_noun}
        return {"items": len(items), **percents, "interval": interval}


class Sets(Measure):
    """Each system's accuracy on each set, in all and by group."""

    name, title, heading = "sets", "Right in the system's own output, in percent", "Test sets"
    needs = "that table needs --set"

    def compute(self) -> dict[str, SetResult]:
        results = {}
        for name, outputs in self.inputs.sets.items():
            judge, unasked = Judge(outputs.items, self.corpus.languages.base_target), Judgement(False, False, False)
            if not any(judge.questions):
                raise InputError(f"{name}: no word tells its right translations from the wrong ones")
            judgements = {
                system: np.array([[judge.judge(n, *texts) or unasked for n, texts in enumerate(run)] for run in runs])
                for system, runs in outputs.runs.items()
            }
            results[name] = SetResult(outputs, judge, judgements)
        return results

    def figures(self) -> list[Figure]:
        return [self._figure(name, result) for name, result in self.result.items()]

    def _figure(self, name: str, result: SetResult) -> Figure:
        def each(items: list[int], key: str = "accuracy") -> dict[str, float]:
            return {system: result.scores(system, items)[key] for system in result.judgements}

        kind = "pronoun" if "pronoun" in result.groups else "category"
        groups = result.groups.get(kind, {})
        classes = {label: each(items) for label, items in groups.items() if 1 < len(groups) <= _MOST_CLASSES}
        details = {f"distance {value}": each(items) for value, items in result.groups.get("distance", {}).items()}
        details["published rule"] = each(result.judged, "published_rule")
        parts = {label: f"{kind}={label}" for label in classes}
        parts |= {f"distance {value}": f"distance={value}" for value in result.groups.get("distance", ())}
        # An item that a set lists twice was translated once, so its copies are tested as one.
        shared, items, numbers = result.outputs.repeats_share_answers, result.judge.items, dict[object, int]()
        keys = [numbers.setdefault(repr(items[n].window) if shared else n, len(numbers)) for n in result.judged]
        order, runs = np.argsort(keys, kind="stable"), {}
        for system, found in result.judgements.items():
            right = found[:, np.take(result.judged, order), 0]
            statistics = np.stack([right, np.ones_like(right)], axis=2).astype(int)
            runs[system] = Runs(statistics, samples=self.samples).grouped(np.take(keys, order))
        noun = "items" if len(numbers) == len(keys) else "distinct items"
        return Figure(
            name,
            name,
            "discourse",
            runs,
            len(numbers),
            noun,
            {"set": name},
            classes=classes,
            details=details,
            lines_of={heading: {"set": name, "group": group} for heading, group in parts.items()},
        )

    def table(self) -> list[Table]:
        tables = []
        for name, result in self.result.items():
            numbers = [(heading, ".1f") for heading in ("accuracy", "95% from", "to", "published rule")]
            columns = [("by", ""), ("group", ""), ("items", "d"), ("system", ""), *numbers]
            table = Table((self.name,), f"{self.title}: {name}", columns, [])
            groups = [(kind, value, items) for kind, its in result.groups.items() for value, items in its.items()]
            for kind, value, items in [("all", "", result.judged), *groups]:
                first, group = len(table.rows), f"{kind}={value}" * bool(value)
                for system in result.judgements:
                    found = result.scores(system, items)
                    table.examples[len(table.rows)] = {"set": name, "group": group, "system": system}
                    cells = found["accuracy"], *found["interval"], found["published_rule"]
                    table.rows.append([kind, value, len(items), system, *cells])
                table.mark_best((row, 4) for row in range(first, len(table.rows)))
            table.notes.append("Published rule: the expected word is among the last sentence's lower-cased words.")
            tables.append(table)
        return tables

    def notes(self) -> list[str]:
        notes = []
        for name, result in self.result.items():
            if count := len(result.judge.items) - len(result.judged):
                why = "as no one word tells the right translation from the wrong ones"
                notes.append(f"{name}: {count:,} items are left out, {why}.")
            runs = [run for its in result.outputs.runs.values() for run in its]
            if (twins := result.judge.twins()) and all(run[a][0] == run[b][0] for run in runs for a, b in twins):
                notes.append(f"{name}: {NEEDS_TARGET_CONTEXT}.")
        return notes

    def to_json(self) -> dict[str, Any]:
        def entry(result: SetResult, system: str) -> dict[str, Any]:
            groups = {
                kind: {value: result.scores(system, items) for value, items in its.items()}
                for kind, its in result.groups.items()
            }
            return {**result.scores(system, result.judged), "groups": groups}

        return {
            "sets": {
                name: {"items": len(result.judged), "systems": {s: entry(result, s) for s in result.judgements}}
                for name, result in self.result.items()
            }
        }
