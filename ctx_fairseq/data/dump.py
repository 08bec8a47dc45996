"""Reading attention dumps: JSON Lines, one record per unit."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath, read_lines
from ctx_preprocessing.progress import progress
from ctx_preprocessing.stored import check_version, convert, parse_json
from ctx_preprocessing.tokenization import tokenization_class

MAX_RECORD_CHARS = 20_000_000  # a 1,024 x 1,024 matrix takes about half of this

_Tokens = Annotated[list[str], Meta(min_length=1)]


@dataclass(frozen=True)
class Record:
    """One unit of a dump.

    A piece's segment is 0 in the current unit, 1, 2... in the units before it and -1, -2... in those after it. It is
    None for what is not text: a break, a speaker tag, a prompt or the end symbol.
    """

    line: int
    id: int
    doc: int
    source: _Tokens
    source_segment: list[Annotated[int, Meta(gt=-10_000, lt=10_000)] | None]
    target: _Tokens
    target_segment: list[Annotated[int, Meta(ge=0, lt=10_000)] | None]
    attention: np.ndarray  # [target tokens, source tokens]
    text: str | None = None
    window_text: str | None = None
    source_text: str | None = None
    fallback: bool | None = None
    context: str | None = None
    target_context: str | None = None
    source_lang: str | None = None
    target_lang: str | None = None
    tokenizer: str | None = None  # the kind of tokenization that made the pieces
    following: int = 0
    speaker_tags: bool = False
    context_marker: str | None = None

    @classmethod
    def empty(cls, id: int, doc: int) -> "Record":
        """Stands for a unit whose source line is blank."""
        return cls(0, id, doc, ["</s>"], [None], ["</s>"], [None], np.ones((1, 1)), text="")

    @property
    def source_depth(self) -> int:
        """How many earlier units the source has."""
        return max([0, *filter(None, self.source_segment)])

    @property
    def has_context(self) -> bool:
        """Whether the source has any unit besides the current one, earlier or later."""
        return any(self.source_segment)

    @property
    def reads_context(self) -> bool:
        """Whether the model reads context, even if this unit had none or was translated again without it."""
        return self.has_context or self.following > 0 or self.context not in (None, "1+1")

    @property
    def target_breaks(self) -> int:
        return self.target_segment[:-1].count(None)

    @property
    def target_window(self) -> int | None:
        """The M of the model's window N+M, where the record states it."""
        match = re.fullmatch(r"\d{1,4}\+(\d{1,4})", self.context or "")
        return int(match[1]) if match else None

    def target_pieces(self, segment: int = 0) -> list[str]:
        return [piece for piece, number in zip(self.target, self.target_segment, strict=True) if number == segment]


def guess_tokenizer(pieces: Iterable[str]) -> str:
    """The kind of tokenization, for pieces that come without its name."""
    return "sentencepiece" if any(piece.startswith("\u2581") for piece in pieces) else "moses"


def read_dump(path: StrPath, encoding: str = "utf-8") -> Iterator[Record]:
    """Yield the `Record` of each unit in the attention dump ``path``, which may be gzipped. A bad one is an error."""
    return parse_dump(read_lines(path, encoding, MAX_RECORD_CHARS), path)


def parse_dump(lines: Iterable[str], path: StrPath) -> Iterator[Record]:
    """Like `read_dump`, for lines already being read from ``path``."""
    count, tokenizer = 0, None
    for number, line in enumerate(progress(lines, f"reading {Path(path).name}", "records"), 1):
        if not line.strip():
            continue
        if not line.lstrip().startswith("{"):
            raise InputError(f"{path}:{number}: not a record of an attention dump; write one with --dump-attention")
        record = _record(parse_json(line, path, number), path, number, count, tokenizer)
        count, tokenizer = count + 1, record.tokenizer
        yield record
    if not count:
        raise InputError(f"{path}:1: the dump is empty")


def _record(data: dict[str, Any], path: StrPath, line: int, index: int, tokenizer: str | None) -> Record:
    """``index`` and ``tokenizer`` stand in for an id and a kind of tokenization that the record does not state."""
    where = f"{path}:{line}"
    check_version(data, where)
    stated = {key: value for key, value in data.items() if value is not None}
    fields = {"id": index, "doc": 0, "tokenizer": tokenizer, **stated, "line": line, "attention": _matrix(data)}
    record = convert(fields, Record, f"{where}: not a record of an attention dump")
    for side in ("source", "target"):
        if len(data[f"{side}_segment"]) != len(data[side]):
            raise InputError(f"{where}: {len(data[side])} {side} tokens but {len(data[f'{side}_segment'])} segments")
    height, width = len(record.target), len(record.source)
    if record.attention.shape != (height, width):
        raise InputError(
            f'{where}: "attention" must be {height} by {width}: a row per target token, a number per source token'
        )
    if not (record.attention.min() >= 0 and record.attention.max() <= 1.01):  # also false for NaN
        raise InputError(f'{where}: "attention" has a weight that is not between 0 and 1')
    if record.tokenizer is None:
        return replace(record, tokenizer=guess_tokenizer(record.source + record.target))
    if record.tokenizer != tokenizer:
        tokenization_class(record.tokenizer, where)  # refuses an unknown kind
    return record


def _matrix(data: dict[str, Any]) -> np.ndarray:
    """The record's attention, or an empty array if that is no table of numbers."""
    try:
        return np.array(data.get("attention"), dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        return np.empty(0)
