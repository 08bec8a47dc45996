"""A test corpus: its documents, with a source, a reference or both, and its language pair."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import langcodes

from ctx_fairseq.data.dump import Record
from ctx_preprocessing.documents import Documents, Text, is_blank, used_lines
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath
from ctx_preprocessing.languages import base_language
from ctx_preprocessing.subtitles import is_subtitle_path, refuse_subtitles

# Many file endings are also three-letter codes (txt, bak, dev), so those count only for these languages.
_THREE_LETTER_ENDINGS = ("de", "en", "es", "fr", "ja", "ko", "ru", "zh")
UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]+")  # a run of Chinese or Japanese characters


@dataclass(frozen=True)
class Languages:
    """The language pair of an evaluation, and where it was read from. The default is the paper's, de-en."""

    source: str = "de"
    target: str = "en"
    origin: str | None = None  # what the pair was taken from

    def __str__(self) -> str:
        return f"{self.source}-{self.target}"

    @property
    def base_target(self) -> str:
        return base_language(self.target)

    @property
    def note(self) -> str:
        if self.origin == "--pair":
            return f"Languages: {self}."
        reason = f"from {self.origin}" if self.origin else "as nothing names them"
        return f"Languages: {self}, {reason}; --pair changes that."


def find_languages(
    pair: str | None, records: Iterable[Record] = (), source: StrPath | None = None, target: StrPath | None = None
) -> Languages:
    """From ``pair`` (``en-de``), else from the first record that states them, else from the files' endings."""
    if pair is not None:
        if not (match := re.fullmatch(r"([a-z]{2,3}(?:_\w+)?)-([a-z]{2,3}(?:_\w+)?)", pair, re.IGNORECASE)):
            raise InputError(f"--pair {pair}: expected two language codes, as in en-de or zh_TW-en")
        return Languages(match[1], match[2], "--pair")
    for record in records:
        if record.source_lang and record.target_lang and record.source_lang not in ("src", "source"):
            return Languages(record.source_lang, record.target_lang, "the dump")
    first, second = _ending(source), _ending(target)
    if not (first or second):
        first, second = _named_pair(target)
    if not (first or second):
        return Languages()
    if first in (None, "de") and second in (None, "en"):  # the default completes a pair that it does not contradict
        first, second = "de", "en"
    return Languages(first or "?", second or "?", "the files' endings")


def refuse_unspaced(path: str, lines: Sequence[str], languages: Languages) -> None:
    """Refuse Chinese or Japanese under another language, where BLEU would be about 0, unless ``--pair`` chose it."""
    unspaced = sum(bool(UNSPACED.search(line)) for line in lines)
    is_guess = languages.origin != "--pair" and base_language(languages.target) not in ("zh", "ja", "ko")
    if is_guess and 2 * unspaced > len(lines):
        raise InputError(f"{path} looks Chinese or Japanese, not {languages}; name its languages, as in --pair en-zh")


def _ending(path: StrPath | None) -> str | None:
    """The language in ``test.de``, ``test.de.gz``, ``test.de.txt`` or ``test.en-de.de.ref``."""
    parts = Path(path or "").name.lower().split(".")[1:]
    return next((part for part in reversed(parts) if "-" not in part and _is_language(part)), None)


def _named_pair(path: StrPath | None) -> tuple[str | None, str | None]:
    """The languages in ``news.en-zh.ref``."""
    pairs = re.findall(r"\.([a-z]{2})-([a-z]{2})(?=\.|$)", Path(path or "").name)
    return next((pair for pair in pairs if all(map(_is_language, pair))), (None, None))


def _is_language(code: str) -> bool:
    base = re.split("[-_]", code)[0]
    if len(base) == 2:
        return base != "in" and langcodes.tag_is_valid(base)  # test.in is an input, not Indonesian
    return base_language(base) in _THREE_LETTER_ENDINGS


@dataclass(frozen=True)
class EvaluationSet(Documents):
    """``sources`` and ``references`` have an entry for each unit. A unit is a line that has text on either side."""

    sources: list[str] | None = None
    references: list[str] | None = None
    languages: Languages = Languages()
    other_references: list[list[str]] = field(default_factory=list)  # BLEU and chrF3 use these too

    @property
    def all_references(self) -> list[list[str]]:
        return [self.required("references"), *self.other_references]

    def with_references(self, others: Sequence[Text], encoding: str = "utf-8") -> "EvaluationSet":
        """With more references, each of which has a line for each of the first one's."""
        texts = [Documents.of(text, "reference", encoding) for text in others]
        for text in texts:
            refuse_subtitle_file(text.name, text.lines)
            if stray := set(text.rows).difference(self.rows) or set(range(len(text.lines), self.rows[-1] + 1)):
                raise InputError(f"{text.name}:{min(stray) + 1}: out of step with {self.name}; they must be parallel")
        return replace(self, other_references=[composed(self.of_units(text.lines)) for text in texts])

    def required(self, side: Literal["sources", "references"]) -> list[str]:
        lines = getattr(self, side)
        if lines is None:
            raise InputError(f"this needs the {side}; pass --{side[:-1]}")
        return lines


def read_corpus(reference: Text | None, source: Text | None = None, encoding: str = "utf-8") -> EvaluationSet:
    """Read one side or both. The documents' labels are the reference's, or else the source's."""
    given = {"reference": reference, "source": source}
    sides = {side: Documents.of(text, side, encoding) for side, text in given.items() if text is not None}
    first, last = (list(sides.values())[end] for end in (0, -1))
    for text in sides.values():
        refuse_subtitle_file(text.name, text.lines)
    used, shorter = max(used_lines(first.lines), used_lines(last.lines)), min(len(first.lines), len(last.lines))
    if not used:
        raise InputError(f"{first.name}:1: no text in this file")
    if shorter < used:
        raise InputError(
            f"{first.name} has {len(first.lines)} lines but {last.name} has {len(last.lines)}; "
            f"they must be parallel, and line {shorter + 1} has no partner"
        )
    lines = [other if is_blank(line) else line for line, other in zip(first.lines[:used], last.lines, strict=False)]
    labels = last.labels if first.labels is None else first.labels
    speakers = None if last.speakers is None else last.speakers[:used]
    corpus = EvaluationSet(lines, None if labels is None else labels[:used], speakers, first.name)
    units = {side: composed(corpus.of_units(text.lines)) for side, text in sides.items()}
    names = {side: text.name for side, text in sides.items()}
    languages = find_languages(None, (), names.get("source"), names.get("reference"))
    return replace(corpus, sources=units.get("source"), references=units.get("reference"), languages=languages)


def refuse_subtitle_file(path: StrPath, lines: Sequence[str]) -> None:
    """Raise an InputError for a subtitle file, whose cue numbers and times would be scored as translations."""
    refuse_subtitles(lines, str(path))
    if is_subtitle_path(path):
        raise InputError(f"{path}: named as a subtitle file; only plain text, a sentence per line, can be scored")


def composed(lines: Iterable[str]) -> list[str]:
    """In Unicode's form NFC, as the models write, so that an accent scores the same however it was saved."""
    return [unicodedata.normalize("NFC", line) for line in lines]
