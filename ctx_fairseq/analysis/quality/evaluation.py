"""All that `ctx-fairseq evaluate` shows: Tables 1, 4 and 8."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from ..inputs.corpus import EvaluationSet
from ..inputs.systems import System
from ..tabular import Table
from .pronoun_rules import PronounRules
from .table1_scores import Comparison, score_systems, scores_table
from .table4_window_scores import score_windows, window_scores_table
from .table8_pronouns import PronounResults, differing_lines_table, judge_pronouns, pronoun_tables


@dataclass(frozen=True)
class Evaluation:
    """Systems against a corpus's references. Each part is computed when it is first asked for."""

    corpus: EvaluationSet
    systems: Sequence[System]
    rules: PronounRules | None = None
    samples: int = 1000

    @cached_property
    def units(self) -> Comparison:
        return score_systems(self.corpus.required("references"), {s.name: s.lines for s in self.systems}, self.samples)

    @cached_property
    def windows(self) -> Comparison:
        return score_windows(self.corpus, self.systems)

    @cached_property
    def pronouns(self) -> PronounResults | None:
        """None for a corpus that lacks a side."""
        if self.corpus.sources is None or self.corpus.references is None:
            return None
        return judge_pronouns(self.corpus, self.systems, self.rules)

    def tables(self, names: Sequence[str] = ("1", "4", "8", "8-tests")) -> list[Table]:
        """Those of the named tables that apply. "8-lines" lists the lines on which the systems differ."""
        tables = []
        if "1" in names:
            tables.append(scores_table(self.units))
        if "4" in names:
            tables.append(window_scores_table(self.windows, self.systems))
        if self.pronouns and self.pronouns.judgements:
            tables += [*pronoun_tables(self.pronouns), differing_lines_table(self.pronouns, self.corpus, self.systems)]
        return [table for table in tables if table.names[0] in names]

    def to_json(self) -> dict[str, Any]:
        systems = []
        for name, scores in self.units.systems.items():
            window = {key: value for key, value in asdict(self.windows.systems[name]).items() if value is not None}
            systems.append({"name": name, **asdict(scores), "window": window})
        return {
            "units": len(self.corpus),
            "systems": systems,
            "signatures": self.units.signatures,
            "pronouns": self.pronouns.to_json() if self.pronouns else None,
        }
