"""Table 4, window BLEU: the scores of Table 1 over pairs of neighbouring lines. Also BLEU over whole documents."""

import itertools
from collections.abc import Sequence
from typing import Any

from ctx_fairseq.analysis.inputs.corpus import EvaluationSet
from ctx_fairseq.analysis.inputs.systems import System
from ctx_fairseq.analysis.significance import MIN_DOCUMENTS
from ctx_fairseq.analysis.tabular import Table
from ctx_fairseq.data.dump import Record

from .measure import Column, Figure, Measure, comparison_table
from .metrics import Bleu
from .table1_scores import ScoredRuns, Scores


def joined_windows(lines: Sequence[str], corpus: EvaluationSet) -> list[str]:
    """Each line joined to the end of the previous one. The first line of a document stands alone."""
    return [
        f"{lines[i - 1]} {line}".strip() if depth else line
        for i, (line, depth) in enumerate(zip(lines, corpus.depths, strict=True))
    ]


def system_windows(system: System, corpus: EvaluationSet) -> list[str]:
    """A system's own two-unit output where its dump has one, otherwise its joined lines."""
    windows = joined_windows(system.lines, corpus)
    if system.records and writes_two_units(system.records):
        for i, record in enumerate(system.records):
            if record.window_text is not None and bool(record.source_depth) == bool(corpus.depths[i]):
                windows[i] = record.window_text
    return windows


def writes_two_units(records: Sequence[Record]) -> bool:
    """Whether a dump's windows have two units, both of the system's making: forced references must not be scored."""
    window = records[0].target_window or 1 + max(record.source_depth for record in records)
    return window == 2 and any(r.window_text is not None and r.target_context != "reference" for r in records)


def _has_whole_outputs(system: System) -> bool:
    """Whether every run generated two-unit windows itself. Joined lines score differently, so never mix the two."""
    return all(run.records and writes_two_units(run.records) for run in system.runs)


class WindowScores(Scores):
    """BLEU and chrF3 on two-unit windows. The windows overlap, so there is no significance test."""

    name, title = "4", "Table 4: BLEU and chrF3 on windows of two units, in percent"

    def compute(self) -> dict[str, ScoredRuns]:
        self.samples, windows = 0, {}
        for system in self.systems if self.corpus.references else ():
            if _has_whole_outputs(system):
                windows[system.name] = [system_windows(run, self.corpus) for run in system.runs]
            else:
                windows[system.name] = [joined_windows(run.lines, self.corpus) for run in system.runs]
        return self.score(windows)

    def references(self) -> list[list[str]]:
        return [joined_windows(lines, self.corpus) for lines in super().references()]

    def figures(self) -> list[Figure]:
        return []

    def outside(self) -> dict[str, Column]:
        return {}

    def table(self) -> Table:
        table, whole = super().table(), ", ".join(s.name for s in self.systems if _has_whole_outputs(s))
        table.notes[:] = [f"Whole outputs for {whole}; joined lines otherwise." if whole else "Joined lines."]
        return table

    def to_json(self) -> dict[str, Any]:
        systems = super().to_json().get("systems", {})
        for name, scores in systems.items():
            systems[name] = {"window": {key: value for key, value in scores.items() if value not in (None, {})}}
        return {"systems": systems}


class DocumentBleu(Measure):
    """Document-level BLEU (Liu et al., 2020): each document is scored as one line, so words may move between lines."""

    name, title, heading = "documents", "Document-level BLEU, in percent", Scores.heading

    def compute(self) -> dict[str, Column]:
        def documents(lines: Sequence[str]) -> list[str]:
            groups = itertools.groupby(zip(self.corpus.docs, lines, strict=True), key=lambda pair: pair[0])
            return [" ".join(line for _, line in group) for _, group in groups]

        if not self.corpus.references:
            return {}
        bleu = Bleu(list(map(documents, self.corpus.all_references)), self.corpus.languages.target)
        self.samples *= self.inputs.is_tested_by_document
        return {"document BLEU": self.column(lambda run: bleu.statistics(documents(run.lines)), bleu.score)}

    def table(self) -> Table:
        table, count = comparison_table(self.name, self.title, self.result), self.corpus.docs[-1] + 1
        note = f"Each document is scored as one line; there {'is one' if count == 1 else f'are {count:,}'}."
        table.notes.append(note + f" A test needs {MIN_DOCUMENTS}." * (count < MIN_DOCUMENTS and len(self.systems) > 1))
        return table
