"""Putting together the systems of one evaluation with their controls, from loose files and from audits' folders."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ctx_fairseq.analysis.audit.folder import AuditFolder
from ctx_fairseq.analysis.context_use.contrastive import ContrastiveRun
from ctx_fairseq.analysis.context_use.contrastive_sets import read_set
from ctx_fairseq.analysis.context_use.controls import CONDITIONS, CONTROLS
from ctx_fairseq.analysis.context_use.cxmi import Cxmi
from ctx_preprocessing.documents import Documents, Text
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath, read_lines

from .corpus import EvaluationSet, find_languages, read_corpus
from .set_outputs import SetOutputs
from .systems import System, load_runs


@dataclass
class Gathering:
    """The fields are those of `Inputs`. With ``only_set``, a system's files are its outputs on that set."""

    corpus: EvaluationSet
    encoding: str = "utf-8"
    systems: dict[str, System] = field(default_factory=dict)
    controls: dict[str, dict[str, str]] = field(default_factory=dict)
    sets: dict[str, SetOutputs] = field(default_factory=dict)
    cxmi: dict[str, list[Cxmi]] = field(default_factory=dict)
    contrastive: dict[str, list[ContrastiveRun]] = field(default_factory=dict)
    problems: dict[str, Counter[str]] = field(default_factory=dict)
    only_set: SetOutputs | None = None

    @classmethod
    def of_audit(cls, path: StrPath, pair: str | None) -> "Gathering":
        """With the documents of this audit, if it has any, but no systems yet."""
        folder = AuditFolder(path)
        record, corpus = folder.read_record(), EvaluationSet([])
        if record.references is not None:
            references = folder.references(record.references)
            corpus = read_corpus(references[0] if references else None, Documents.read(folder.source))
            corpus = corpus.with_references(references[1:])
        return cls(replace(corpus, languages=find_languages(pair or record.pair)))

    def ordered(self) -> list[System]:
        """Each system, followed by its controls."""
        controls = {name for its in self.controls.values() for name in its.values()}
        own = ([name, *self.controls.get(name, {}).values()] for name in self.systems if name not in controls)
        return [self.systems[name] for names in own for name in names if name in self.systems]

    def add(self, name: str, runs: Sequence[Text]) -> None:
        if self.only_set is None:
            self.systems[name] = load_runs(name, runs, self.corpus, self.encoding)
            return
        for text in runs:
            self.only_set.add(name, text, self.encoding)
        self.systems[name] = _system(name, [[]] * len(runs))

    def add_control(self, system: str, kind: str, runs: Sequence[Text]) -> None:
        self.add(name := self._control_name(system, kind), runs)
        if (count := len(self.systems[name].runs)) != (own := len(self.systems[system].runs)):
            raise InputError(
                f"{system} has {own} runs, but {count} with {CONTROLS[kind]}; give one file per run, in the same order"
            )

    def add_audits(self, system: str, paths: Sequence[StrPath]) -> None:
        """A folder for each run. A system that has outputs on the documents already keeps those."""
        folders = list(map(AuditFolder, paths))
        records, is_new = [folder.read_record() for folder in folders], system not in self.systems
        if not is_new and len(folders) != len(self.systems[system].runs):
            raise InputError(f"{system} has {len(self.systems[system].runs)} runs, but {len(folders)} audits")
        for folder, record in zip(folders, records, strict=True):
            if not record.is_finished:
                raise InputError(f"{folder.path}: this audit is not finished; run it again to resume")
            if record.sets != records[0].sets:
                raise InputError(f"{folder.path} has other sets than {folders[0].path}")
            if is_new and len(self.corpus) and (record.references is None or not self._has_same_documents(folder)):
                raise InputError(f"{folder.path} is not an audit on the documents of {self.corpus.name}")
            if is_new and len(self.corpus) and folder.has_scores(record, folder.cxmi):
                self.cxmi.setdefault(system, []).append(Cxmi.load(folder.cxmi))
            rankings = (path for name in record.sets if folder.has_scores(record, path := folder.ranking(name)))
            self.contrastive.setdefault(system, []).extend(map(ContrastiveRun.of, rankings))
        has_controls = system == "true" or records[0].context != "1+1"
        for condition in CONDITIONS if has_controls else ["true"]:
            name = system if condition == "true" else self._control_name(system, condition)
            if is_new:
                self.systems[name] = _system(name, [self._lines(folder.outputs(condition)) for folder in folders])
            self.problems[name] = sum((Counter(record.problems.get(condition)) for record in records), Counter())
            for folder, set_name in ((folder, set_name) for folder in folders for set_name in records[0].sets):
                self._set_of(folder, set_name).add(name, folder.outputs(condition, set_name))

    def _control_name(self, system: str, kind: str) -> str:
        name = kind if system == "true" else f"{system}, {CONTROLS[kind]}"
        if name in self.systems:
            raise InputError(f"{system} is given two outputs with {CONTROLS[kind]}")
        return self.controls.setdefault(system, {}).setdefault(kind, name)

    def _has_same_documents(self, folder: AuditFolder) -> bool:
        return read_corpus(None, folder.source).sources == self.corpus.sources

    def _lines(self, path: Path) -> list[str]:
        """An audit's outputs are in step by construction, even those of a system that copies the line before."""
        if not len(self.corpus):
            return []
        lines, rows = list(read_lines(path)), [unit + doc for unit, doc in enumerate(self.corpus.docs)]
        if len(lines) != rows[-1] + 1:
            raise InputError(f"{path}: has {len(lines):,} lines, not {rows[-1] + 1:,}; run the audit again to mend it")
        return [lines[row] for row in rows]

    def _set_of(self, folder: AuditFolder, name: str) -> SetOutputs:
        items = read_set(folder.items(name)).items
        if self.sets.setdefault(name, SetOutputs(name, items, repeats_share_answers=True)).items != items:
            raise InputError(f"{folder.path} has other items of {name} than the audits before it; mind --limit")
        return self.sets[name]


def _system(name: str, runs: Sequence[list[str]]) -> System:
    first, *others = (System(name, name, lines) for lines in runs)
    return replace(first, reruns=tuple(others))
