"""Reading stored values and users' JSON, which may be damaged or come from a later release."""

import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from .errors import InputError
from .files import StrPath, read_lines

# The version that this release writes of each stored format. It reads that version and all earlier ones.
_NEWEST = {
    **dict.fromkeys(("document index", "marks", "origin", "run record", "download record"), 1),
    **dict.fromkeys(("address rules", "term rules", "audit"), 1),
    **dict.fromkeys(("checkpoint", "lexicon", "tokenization", "folder", "dump", "cxmi", "pronoun rules"), 2),
}


def newest(format: str) -> int:
    """The version in which ``format`` is written."""
    return _NEWEST[format]


def checked_as(format: str, state: Any, where: str, /, **fields: type | tuple[type, ...]) -> dict[str, Any]:
    """Return ``state`` if it is a dictionary in a known version of ``format`` whose ``fields`` have the given types."""
    known = newest(format)
    version = state.get("format_version") if isinstance(state, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{where}: damaged, or not written by ctx_fairseq (no format version)")
    if version > known:
        raise InputError(
            f"{where}: format version {version}, but this release reads up to {known}; upgrade ctx_fairseq"
        )
    for name, kind in fields.items():
        if name not in state or not isinstance(state[name], kind):
            raise InputError(f"{where}: damaged ('{name}' is missing or of the wrong type)")
    return state


def read_json(format: str, path: Path, /, **fields: type | tuple[type, ...]) -> dict[str, Any]:
    """Read one of our own JSON files, and check it as `checked_as` does."""
    try:
        state = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: truncated or damaged ({error})") from None
    return checked_as(format, state, str(path), **fields)


MAX_JSON_CHARS = 100_000_000
_Shape = TypeVar("_Shape")


def parse_json(text: str, path: StrPath, first_line: int = 1) -> Any:
    """Parse ``text``, which starts at ``first_line`` of ``path``."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(f"{path}:{line}: truncated or malformed JSON ({error.msg}: column {error.colno})") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path}:{first_line}: JSON with too long a number or too deep a nesting") from None


def load_json(path: StrPath, encoding: str | None = None) -> Any:
    """Read a file that holds one JSON value. Give ``encoding`` only where ``--encoding`` applies; else it is UTF-8."""
    lines, size = [], 0
    for line in read_lines(path, encoding or "utf-8", MAX_JSON_CHARS, flag=encoding and "--encoding"):
        size += len(line) + 1
        if size > MAX_JSON_CHARS:
            raise InputError(f"{path}: larger than the limit of {MAX_JSON_CHARS:,} characters")
        lines.append(line)
    return parse_json("\n".join(lines), path)


def check_version(data: dict[str, Any], where: StrPath, format: str = "dump") -> None:
    """Refuse data written by a later release. Data without a version is version 1."""
    checked_as(format, {"format_version": 1, **data}, str(where))


def convert(value: Any, shape: type[_Shape], problem: str) -> _Shape:
    """A parsed value as the type ``shape``. If it does not fit, the error is ``problem`` with the key and the cause."""
    try:
        return msgspec.convert(value, shape)
    except (msgspec.ValidationError, OverflowError, UnicodeError) as error:
        raise InputError(f"{problem} ({error})") from None
