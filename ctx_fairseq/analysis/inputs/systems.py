"""The systems' outputs, as text files or dumps, lined up with a corpus unit by unit."""

import itertools
import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ctx_preprocessing.documents import is_blank
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath, read_lines
from ctx_preprocessing.limits import MAX_LINE_CHARS

from .corpus import EvaluationSet, composed, read_corpus, used_lines
from .dump import MAX_RECORD_CHARS, Record, parse_dump

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class System:
    """A system's translations, and its records if they came from a dump."""

    name: str
    path: str
    lines: list[str]
    records: list[Record] | None = None


def load(
    hypotheses: Sequence[StrPath],
    reference: StrPath | None = None,
    source: StrPath | None = None,
    encoding: str = "utf-8",
    hypothesis_encoding: str = "utf-8",
) -> tuple[EvaluationSet, list[System]]:
    """Read text files and dumps. Each returned system has exactly one line per unit of the corpus."""
    corpus = read_corpus(reference, source, encoding) if reference or source else None
    names = system_names(hypotheses)
    try:
        systems = [read_system(path, name, hypothesis_encoding) for path, name in zip(hypotheses, names, strict=True)]
    except InputError as error:
        raise InputError(str(error).replace("--encoding ", "--hyp-encoding ")) from None
    dump = next((system for system in systems if system.records), None)
    if corpus is None:
        corpus = _layout_of(dump or systems[0])
    systems = [align(system, corpus) for system in systems]
    if dump and dump.records and len(dump.records) == len(corpus) and corpus.docs[-1] == 0:
        corpus = replace(corpus, docs=_layout_of(dump).docs)  # the files mark no documents, but the dump knows them
    for system in systems:
        _warn_if_segmented(system.path, system.lines)
    if reference and corpus.references:
        _warn_if_segmented(str(reference), corpus.references)
    return corpus, systems


def read_system(path: StrPath, name: str, encoding: str = "utf-8") -> System:
    """Read translations or a dump, as they stand in the file. A dump is told by its name or by its first line."""
    named_as_dump = ".jsonl" in Path(path).name.lower()
    lines = read_lines(path, "utf-8" if named_as_dump else encoding, MAX_RECORD_CHARS)
    head = list(itertools.islice(lines, 1))
    if not named_as_dump and not re.match(r'\s*\{\s*"\w+"\s*:', "".join(head)):
        texts = [*head, *lines]
        for number, text in enumerate(texts, 1):
            if len(text) > MAX_LINE_CHARS:
                raise InputError(f"{path}:{number}: line longer than the limit of {MAX_LINE_CHARS:,} characters")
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
    """Keep one line per unit. A system may follow the corpus line by line, by documents, or with no blank lines."""
    if len(system.lines) == len(corpus) and (system.records or corpus.line_numbers[-1] == len(corpus)):
        return system
    if system.records and corpus.sources and len(system.records) == sum(not is_blank(s) for s in corpus.sources):
        given = iter(system.records)  # translate writes no record for a blank source line
        records = [
            Record.empty(unit, doc) if is_blank(source) else next(given)
            for unit, (doc, source) in enumerate(zip(corpus.docs, corpus.sources, strict=True))
        ]
        return replace(system, lines=composed(record.text or "" for record in records), records=records)
    if system.records:  # where only one side is known, a blank line there may have been a unit
        places = [i + doc for i, doc in enumerate(_layout_of(system).docs)]
        index = {place: i for i, place in enumerate(places)}
        for layout in (index, dict(enumerate(range(len(places))))):
            kept = [layout[n - 1] for n in corpus.line_numbers if n - 1 in layout]
            one_sided = corpus.sources is None or corpus.references is None
            if one_sided and len(kept) == len(corpus) and kept[-1] == len(places) - 1:
                return replace(system, lines=[system.lines[i] for i in kept], records=[system.records[i] for i in kept])
        raise _mismatch(system, corpus)

    lines, used = system.lines, used_lines(system.lines)
    by_line = [number - 1 for number in corpus.line_numbers]
    by_document = [i + doc for i, doc in enumerate(corpus.docs)]
    for places in (by_line, by_document, list(range(len(corpus)))):
        if used <= places[-1] + 1 <= len(lines) and not _text_outside(lines, places):
            return replace(system, lines=[lines[i] for i in places])
    if used <= by_line[-1] + 1 <= len(lines):
        logger.warning(
            "%s:%d: has text where %s has a blank line; such lines are boundaries and are not scored",
            system.path,
            _text_outside(lines, by_line)[0] + 1,
            corpus.name,
        )
        return replace(system, lines=[lines[i] for i in by_line])
    raise _mismatch(system, corpus)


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
    if system.records:
        numbers = [record.line for record in system.records]
        starts = [a.doc != b.doc for a, b in itertools.pairwise(system.records)]
    else:
        numbers = [number for number, line in enumerate(system.lines, 1) if not is_blank(line)]
        starts = [b - a > 1 for a, b in itertools.pairwise(numbers)]
    if not numbers:
        raise InputError(f"{system.path}:1: no text in this file")
    return EvaluationSet(system.path, list(itertools.accumulate(starts, initial=0)), numbers)


def _text_outside(lines: Sequence[str], places: Sequence[int]) -> list[int]:
    return sorted({i for i, line in enumerate(lines) if not is_blank(line)}.difference(places))


def _mismatch(system: System, corpus: EvaluationSet) -> InputError:
    count, lines = len(system.lines), corpus.line_numbers[-1]
    expected = f"{lines} lines" if lines == len(corpus) else f"{len(corpus)} units on {lines} lines"
    line = system.records[min(count - 1, len(corpus))].line if system.records else max(1, min(count, lines + 1))
    kind = "records" if system.records else "lines"
    return InputError(
        f"{system.path}:{line}: has {count} {kind}, but {corpus.name} has {expected}; each unit needs one translation"
    )


def _warn_if_segmented(path: str, lines: Sequence[str]) -> None:
    segmented = sum(bool(re.search(r"\w@@( |$)|(^| )(_BREAK_( |$)|\u2581)", line)) for line in lines)
    stops = [line.endswith(" .") for line in lines if line.endswith(".")]
    if segmented:
        logger.warning(
            "%s: still segmented (subword or break marks on %d lines); score detokenized text", path, segmented
        )
    elif 2 * sum(stops) > len(stops):
        logger.warning("%s: still tokenized (%d lines end in ' .'); score detokenized text", path, sum(stops))
