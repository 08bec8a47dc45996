"""Checks on values read back from a data folder or a checkpoint, which may be damaged or come from a later release."""

import json
from pathlib import Path
from typing import Any

from .errors import InputError

FORMAT_VERSION = 1


def checked(state: Any, where: str, /, **fields: type | tuple[type, ...]) -> dict[str, Any]:
    """Return ``state`` if it is a dictionary of a known format version whose ``fields`` have the given types."""
    version = state.get("format_version") if isinstance(state, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{where}: damaged, or not written by ctx_fairseq (no format version)")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{where}: format version {version}, but this release reads up to {FORMAT_VERSION}; upgrade ctx_fairseq"
        )
    for name, kind in fields.items():
        if name not in state or not isinstance(state[name], kind):
            raise InputError(f"{where}: damaged ('{name}' is missing or of the wrong type)")
    return state


def read_json(path: Path, /, **fields: type | tuple[type, ...]) -> dict[str, Any]:
    """Read one of our own JSON files, as for :func:`checked`."""
    try:
        state = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: truncated or damaged ({error})") from None
    return checked(state, str(path), **fields)
