"""The systems' outputs (text, dumps, and an outside metric's scores per line), lined up with a corpus."""

import html
import itertools
import logging
import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from ctx_fairseq.data.dump import MAX_RECORD_CHARS, Record, parse_dump
from ctx_preprocessing.documents import Documents, Text, is_blank, used_lines
from ctx_preprocessing.errors import MAX_LINE_CHARS, InputError
from ctx_preprocessing.files import StrPath, read_lines
from ctx_preprocessing.stored import convert, load_json

from .corpus import EvaluationSet, composed, find_languages, read_corpus, refuse_subtitle_file, refuse_unspaced
from .drift import find_drift

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class System:
    """A system's translations, and its records if they came from a dump. Of several runs, these are the first's."""

    name: str
    path: str
    lines: list[str]
    records: list[Record] | None = None
    reruns: tuple["System", ...] = ()  # the same system, trained with other seeds

    @property
    def runs(self) -> list["System"]:
        return [replace(self, reruns=()), *self.reruns]

    @property
    def has_fallen_back(self) -> bool:
        """Whether every unit that had earlier context was translated again without it, for lack of a break."""
        records = self.records or ()
        return any(record.fallback for record in records) and not any(record.source_depth for record in records)


def load(
    runs: Mapping[str, Sequence[Text]],
    reference: Text | None = None,
    source: Text | None = None,
    encoding: str = "utf-8",
    hyp_encoding: str = "utf-8",
    pair: str | None = None,
) -> tuple[EvaluationSet, list[System]]:
    """Read a corpus, and each system's ``runs``, which are translations or dumps. Each gets one line per unit.

    ``pair``, as in ``"en-de"``, overrides the languages that the dumps or the files' endings give.
    """
    source = None if source is None else Documents.of(source, "source", encoding, speakers=True)
    given = None if reference is None and source is None else read_corpus(reference, source, encoding)
    read = [read_system(text, name, hyp_encoding) for name, texts in runs.items() for text in texts]
    if not read:
        raise InputError("no translations to read; give their files, or --system NAME FILE...")
    dump = next((run for run in read if run.records), None)
    corpus = given or _layout_of(dump or read[0])
    systems = [_joined([align(run, corpus) for run in read if run.name == name]) for name in runs]
    if dump and dump.records and len(dump.records) == len(corpus) and corpus.docs[-1] == 0:
        docs = {row: record.doc for row, record in zip(corpus.rows, dump.records, strict=True)}
        labels = [docs.get(row) for row in range(len(corpus.lines))]  # the files mark no documents, but the dump does
        corpus = replace(corpus, labels=labels)  # type: ignore[call-arg]
    if (stated := find_languages(pair, [run.records[0] for run in read if run.records])).origin:
        corpus = replace(corpus, languages=stated)
    _check_sources([run for system in systems for run in system.runs], corpus, source.name if source else None)
    if corpus.references:
        _warn_if_segmented(corpus.name, corpus.references)
        refuse_unspaced(corpus.name, corpus.references, corpus.languages)
    return corpus, systems


def load_runs(name: str, runs: Sequence[Text], corpus: EvaluationSet, encoding: str = "utf-8") -> System:
    """One more system for a corpus that has been loaded."""
    return _joined([align(read_system(text, name, encoding), corpus) for text in runs])


def _joined(runs: Sequence[System]) -> System:
    """One system from its runs. A text that says what one of the dumps says is that same run, and is dropped."""
    dumped = [list(map(str.strip, run.lines)) for run in runs if run.records]
    runs = [run for run in runs if run.records or list(map(str.strip, run.lines)) not in dumped]
    for run in runs:
        _warn_if_segmented(run.path, run.lines)
    for one, other in itertools.combinations(runs, 2):
        if one.lines == other.lines:
            logger.warning("%s and %s have the same text, so they show no variance between seeds", one.path, other.path)
    return replace(runs[0], reruns=tuple(runs[1:]))


def read_system(path: Text, name: str, encoding: str = "utf-8") -> System:
    """Read translations or a dump, as they stand in the file. A dump is told by its name or by its first line."""
    if not isinstance(path, str | os.PathLike):
        given = Documents.of(path, name)
        return System(name, given.name, composed(given.lines))
    named_as_dump = ".jsonl" in Path(path).name.lower()
    encoding, flag = ("utf-8", None) if named_as_dump else (encoding, "--hyp-encoding")
    lines = read_lines(path, encoding, MAX_RECORD_CHARS, flag=flag)
    head = list(itertools.islice(lines, 1))
    if not named_as_dump and not re.match(r'\s*\{\s*"\w+"\s*:', "".join(head)):
        texts = [*head, *lines]
        for number, text in enumerate(texts, 1):
            if len(text) > MAX_LINE_CHARS:
                raise InputError(f"{path}:{number}: line longer than the limit of {MAX_LINE_CHARS:,} characters")
        refuse_subtitle_file(path, texts)
        return System(name, str(path), composed(texts))
    records = list(parse_dump(itertools.chain(head, lines), path))
    for before, record in itertools.pairwise(records):
        if record.id <= before.id:
            raise InputError(f"{path}:{record.line}: id {record.id} after id {before.id}; a dump is in corpus order")
    for record in records:
        if record.text is None:
            raise InputError(f'{path}:{record.line}: the record has no "text", the finished translation')
    return System(name, str(path), composed(record.text or "" for record in records), records)


def align(system: System, corpus: EvaluationSet) -> System:
    """Keep one line per unit. A text whose lines fall out of step with the reference is refused."""
    if system.records:
        records = _align_records(system, system.records, corpus)
        return replace(system, lines=composed(record.text or "" for record in records), records=records)
    lines, used = system.lines, used_lines(system.lines)
    fitting = [places for places in layouts(corpus) if used <= places[-1] + 1 <= len(lines)]
    places = next((places for places in fitting if not _text_outside(lines, places)), None)
    if places is None:
        places = layouts(corpus)[0]
        if places not in fitting:
            written = [i for i, line in enumerate(lines) if not is_blank(line)]
            error = _mismatch(system, corpus)
            drift = _drift(system, written if len(written) < len(lines) and corpus.docs[-1] else range(used), corpus)
            raise InputError(f"{error}. {drift}") if drift else error
    if drift := _drift(system, places, corpus):
        raise InputError(drift)
    if outside := _text_outside(lines, places):
        logger.warning(
            "%s:%d: has text where %s has a blank line; such lines are boundaries and are not scored",
            system.path,
            outside[0] + 1,
            corpus.name,
        )
    return replace(system, lines=[lines[i] for i in places])


def _drift(system: System, places: Sequence[int], corpus: EvaluationSet) -> str | None:
    """A message that says where the lines at ``places`` fall out of step with the reference, if they do."""
    if not (drift := find_drift([system.lines[i] for i in places], corpus.references or ())):
        return None
    return (
        f"{system.path}:{places[drift.first] + 1}: out of step from here to line {places[drift.last] + 1}: this line "
        f"matches {corpus.name}:{corpus.line_numbers[drift.first + drift.offset]}, not line "
        f"{corpus.line_numbers[drift.first]}; look for {'a lost' if drift.offset > 0 else 'an extra'} line just above"
    )


def layouts(corpus: EvaluationSet) -> list[list[int]]:
    """Where a file may have the units: on the corpus's own lines, with a line between documents, or back to back."""
    by_document = [i + doc for i, doc in enumerate(corpus.docs)]
    return [[number - 1 for number in corpus.line_numbers], by_document, list(range(len(corpus)))]


def _align_records(system: System, records: list[Record], corpus: EvaluationSet) -> list[Record]:
    """One record per unit of the corpus, adding or dropping records where a line is blank on one side only."""
    if len(records) == len(corpus):
        return records
    if corpus.sources and len(records) == sum(not is_blank(source) for source in corpus.sources):
        given = iter(records)  # translate writes no record for a blank source line, although it has a reference
        sources = enumerate(zip(corpus.docs, corpus.sources, strict=True))
        return [Record.empty(unit, doc) if is_blank(source) else next(given) for unit, (doc, source) in sources]
    if corpus.sources is None or corpus.references is None:  # what looks like a boundary may have a record
        for places in layouts(_layout_of(system))[1:]:
            by_line = {place + 1: record for place, record in zip(places, records, strict=True)}
            if by_line.keys() >= set(corpus.line_numbers) and places[-1] + 1 == corpus.line_numbers[-1]:
                return [by_line[number] for number in corpus.line_numbers]
    raise _mismatch(system, corpus)


def _check_sources(runs: Sequence[System], corpus: EvaluationSet, source: StrPath | None) -> None:
    """Refuse a dump that translates another text than the source or, without a source, than the first dump."""
    dumps = [(run.path, run.records) for run in runs if run.records]
    if corpus.sources is not None:
        expected = [(f"{source}:{n}", text) for n, text in zip(corpus.line_numbers, corpus.sources, strict=True)]
    elif dumps:
        expected = [(f"{dumps[0][0]}:{record.line}", record.source_text or "<unk>") for record in dumps[0][1]]
    for path, records in dumps:
        for record, (where, text) in zip(records, expected, strict=True):
            if record.source_text is not None and "<unk>" not in text and not is_rebuilt(record.source_text, text):
                raise InputError(
                    f"{path}:{record.line}: translates {record.source_text[:80]!r}, but {where} is {text[:80]!r}; "
                    "the dump was made from another text, so translate this one again"
                )


def is_rebuilt(rebuilt: str, line: str) -> bool:
    """Whether ``rebuilt`` could be ``line`` after a round trip through a tokenizer and a vocabulary.

    That changes case, spaces and punctuation, and puts ``<unk>`` for what it lacks, so only letters and digits count.
    """

    def letters(text: str) -> str:
        return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))

    def fits(text: str) -> bool:
        return fnmatchcase(letters(line), "*".join(map(letters, re.split("<unk>|\u2047", text))))

    return rebuilt == line or fits(rebuilt) or fits(html.unescape(rebuilt))  # Moses' own script writes &apos;


def system_names(paths: Sequence[StrPath]) -> list[str]:
    """File names without extensions; where these collide, the folders' names, then the file names, then the paths."""
    files = [Path(path).absolute() for path in paths]
    stems = [re.sub(r"(?<=.)(\.[A-Za-z][A-Za-z0-9]*)+$", "", file.name) for file in files]
    names = list(stems)
    for fallback in (
        [file.parent.name for file in files],
        [file.name for file in files],
        [str(path) for path in paths],
        [f"{stem} ({number})" for number, stem in enumerate(stems, 1)],
    ):
        counts = Counter(names)
        names = [name if counts[name] == 1 else other for name, other in zip(names, fallback, strict=True)]
    return names


def _layout_of(system: System) -> EvaluationSet:
    """The documents as a system's own file shows them."""
    if records := system.records:
        docs, lines = [record.doc for record in records], [record.line for record in records]
        return EvaluationSet(["a record"] * len(records), docs, name=system.path, origins=lines)
    if not used_lines(system.lines):
        raise InputError(f"{system.path}:1: no text in this file")
    return EvaluationSet(system.lines, name=system.path)


def _text_outside(lines: Sequence[str], places: Sequence[int]) -> list[int]:
    return sorted(i for i in set(range(len(lines))).difference(places) if not is_blank(lines[i]))


def _mismatch(system: System, corpus: EvaluationSet) -> InputError:
    count, lines = len(system.lines), corpus.line_numbers[-1]
    expected = f"{lines} lines" if lines == len(corpus) else f"{len(corpus)} units on {lines} lines"
    line = system.records[min(count - 1, len(corpus))].line if system.records else max(1, min(count, lines + 1))
    kind = "records" if system.records else "lines"
    return InputError(
        f"{system.path}:{line}: has {count} {kind}, but {corpus.name} has {expected}; each unit needs one translation"
    )


def _warn_if_segmented(path: str, lines: Sequence[str]) -> None:
    marked = (line for line in lines if "@@" in line or "_BREAK_" in line or "\u2581" in line)  # a quick first test
    segmented = sum(bool(re.search(r"\w@@( |$)|(^| )(_BREAK_( |$)|\u2581)", line)) for line in marked)
    stops = [line.endswith(" .") for line in lines if line.endswith(".")]
    if segmented:
        logger.warning(
            "%s: still segmented (subword or break marks on %d lines); score detokenized text", path, segmented
        )
    elif 2 * sum(stops) > len(stops):
        logger.warning("%s: still tokenized (%d lines end in ' .'); score detokenized text", path, sum(stops))


class _CometLine(TypedDict):
    mt: str
    COMET: Any


def read_line_scores(paths: Sequence[StrPath], system: System, corpus: EvaluationSet) -> list[np.ndarray]:
    """Each run's score for each unit. There is a file per run, or one of comet-score's that holds all the runs."""
    if len(paths) == 1 and _is_json(paths[0]):
        paths = [paths[0]] * len(system.runs)
    if len(paths) != len(system.runs):
        raise InputError(
            f"{system.name} has {len(system.runs)} runs, but {len(paths)} files of scores; give one per run"
        )
    return [
        _comet_scores(path, run, corpus) if _is_json(path) else _plain_scores(path, corpus)
        for path, run in zip(paths, system.runs, strict=True)
    ]


def _is_json(path: StrPath) -> bool:
    return next((line.strip() for line in read_lines(path, flag=None) if not is_blank(line)), "").startswith("{")


def _plain_scores(path: StrPath, corpus: EvaluationSet) -> np.ndarray:
    lines = list(read_lines(path, flag=None))
    return np.array([_number(lines[i], f"{path}:{i + 1}") for i in _places(used_lines(lines), path, corpus)])


def _comet_scores(path: StrPath, run: System, corpus: EvaluationSet) -> np.ndarray:
    """The file maps each scored file's name to its lines, as ``{"src", "mt", "ref", "COMET"}``.

    The entry whose ``mt`` lines are this run's is taken, so the files may have been moved or renamed since.
    """
    translations = [line.strip() for line in run.lines]
    problem = f"{path}: not what `comet-score --to_json` writes, nor one number per line"
    files = convert(load_json(path), dict[str, list[_CometLine]], problem)
    for name in sorted(files, key=lambda name: Path(name).name != Path(run.path).name):
        entries = files[name]
        while entries and is_blank(entries[-1]["mt"]) and len(entries) > corpus.line_numbers[-1]:
            entries.pop()
        kept = [entries[i] for i in _places(len(entries), path, corpus)]
        if composed(entry["mt"].strip() for entry in kept) == translations:
            return np.array([_number(entry["COMET"], f"{path}: {name}") for entry in kept])
    raise InputError(f"{path}: it scores other translations than those of {run.path}")


def _places(count: int, path: StrPath, corpus: EvaluationSet) -> list[int]:
    """Where the units are among ``count`` scores. The lines between documents may have been scored too."""
    for places in layouts(corpus):
        if places[-1] + 1 == count:
            return places
    raise InputError(f"{path}:{max(count, 1)}: has {count} scores, but {corpus.name} has {len(corpus)} units")


def _number(value: Any, where: str) -> float:
    try:
        if math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{where}: expected a score such as 0.83, not {str(value)[:40]!r}")
