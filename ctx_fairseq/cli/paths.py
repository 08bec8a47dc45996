"""A guard for commands that both read and write files."""

import os
from collections.abc import Iterable

from ctx_preprocessing.errors import InputError


def refuse_overwriting(inputs: Iterable[str | None], outputs: Iterable[str | None]) -> None:
    """No output may take the place of an input, or of another output."""
    taken = {os.path.realpath(path) for path in inputs if path}
    for path in filter(None, outputs):
        if os.path.realpath(path) in taken and (os.path.isfile(path) or not os.path.exists(path)):
            raise InputError(f"{path} is named twice, and writing it would destroy the other use; choose another name")
        taken.add(os.path.realpath(path))
