"""Checks on values read back from a data folder or a checkpoint, which may be damaged or come from a later release."""

import json
from pathlib import Path
from typing import Any

from .errors import InputError

FORMAT_VERSION = 1  # of the formats that have not changed since the first release

# The version that this release writes of every other format. It reads that version and all earlier ones.
_NEWEST = {"checkpoint": 2, "lexicon": 2, "tokenization": 2, "folder": 2, "dump": 2, "cxmi": 2, "pronoun rules": 2}


def newest(format: str) -> int:
    """The version in which ``format`` is written."""
    return _NEWEST[format]


def checked(state: Any, where: str, /, **fields: type | tuple[type, ...]) -> dict[str, Any]:
    """`checked_as`, for a format that has only ever had version 1."""
    return _checked(FORMAT_VERSION, state, where, fields)


def checked_as(format: str, state: Any, where: str, /, **fields: type | tuple[type, ...]) -> dict[str, Any]:
    """Return ``state`` if it is a dictionary in a known version of ``format`` whose ``fields`` have the given types."""
    return _checked(newest(format), state, where, fields)


def _checked(known: int, state: Any, where: str, fields: dict[str, type | tuple[type, ...]]) -> dict[str, Any]:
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


def read_json(path: Path, /, **fields: type | tuple[type, ...]) -> dict[str, Any]:
    """Read one of our own JSON files, as for `checked`."""
    return checked(_parsed(path), str(path), **fields)


def read_json_as(format: str, path: Path, /, **fields: type | tuple[type, ...]) -> dict[str, Any]:
    """Read one of our own JSON files, as for `checked_as`."""
    return checked_as(format, _parsed(path), str(path), **fields)


def _parsed(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: truncated or damaged ({error})") from None
