"""Shared by the measures of address and terms: their result, their rule files, and a check for degenerate output."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath
from ctx_preprocessing.stored import check_version, convert, load_json

_Shape = TypeVar("_Shape")


@dataclass(frozen=True)
class Fault:
    """``word``, on ``line``, disagrees with ``earlier_word`` on the line ``earlier``. Lines count from 0."""

    line: int
    earlier: int  # may be the same line
    word: str
    earlier_word: str
    term: str | None = None  # the source word that the two translate, for a changed term


@dataclass(frozen=True)
class Consistency:
    """One output's result. ``counts`` is [lines, 2]: each line's faults, and its chances for one."""

    counts: np.ndarray
    faults: list[Fault]

    @property
    def rate(self) -> float | None:
        """The share of the chances that are faults, or None without any chance."""
        faults, chances = self.counts.sum(axis=0)
        return float(faults / chances) if chances else None


def is_copy(line: str, source: str) -> bool:
    """Whether ``line`` leaves nearly all of a source sentence untranslated."""
    words, written = source.split(), line.split()
    return len(words) >= 4 and len(set(words).symmetric_difference(written)) <= len(words) // 4


def evasion(lines: Sequence[str], sources: Sequence[str] | None) -> str | None:
    """Why an output is consistent only because it translates nothing, in a few words; None if it does translate."""
    if 2 * sum(not line.strip() for line in lines) > len(lines):
        return "most lines are empty"
    if 4 * len(set(lines)) <= len(lines if sources is None else set(sources)):
        return "most lines are the same"
    if sources is not None:
        pairs = list(zip(lines, sources, strict=True))[:: 1 + len(lines) // 1000]
        if 2 * sum(line == source or is_copy(line, source) for line, source in pairs) > len(pairs):
            return "most lines copy the source"
    return None


def read_rules(path: StrPath, shape: type[_Shape], format: str) -> _Shape:
    """A JSON file of rules as the dataclass ``shape``."""
    data = load_json(path)
    rules = convert(data, shape, f"{path}: malformed {format}")
    check_version(data, path, format)
    return rules


def compile_pattern(pattern: str, path: StrPath, flags: int = 0) -> re.Pattern[str]:
    """A pattern of the rules in ``path``."""
    if "\b" in pattern:
        raise InputError(rf"{path}: in JSON \b is a backspace, which matches nothing; write a word boundary as \\b")
    try:
        return re.compile(unicodedata.normalize("NFC", pattern), flags)
    except (re.error, OverflowError) as error:
        raise InputError(f"{path}: malformed pattern {pattern!r} ({error})") from None


def built_in(folder: str, language: str) -> Path | None:
    """The shipped rules for a two-letter language code, if there are some."""
    return next((path for path in Path(__file__).with_name(folder).iterdir() if path.stem == language), None)
