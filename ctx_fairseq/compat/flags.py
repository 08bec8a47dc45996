"""Helpers to declare and check the flags of the task, the model and the commands. Importing this loads no torch."""

from dataclasses import field
from typing import Any

from ctx_preprocessing.errors import InputError

PRECISIONS = ("auto", "fp32", "bf16", "int8")


def flag(default: Any, help: str) -> Any:
    """A field of a fairseq configuration, which fairseq turns into a flag."""
    return field(default=default, metadata={"help": help})


def flag_name(name: str) -> str:
    """``--max-len-b`` for ``max_len_b``."""
    return f"--{name.replace('_', '-')}"


def require(settings: Any, name: str, holds: bool, rule: str) -> None:
    """Unless the rule ``holds``, refuse the value of the flag ``name`` in ``settings``."""
    if not holds:
        raise InputError(f"{flag_name(name)} {getattr(settings, name)}: must be {rule}")
