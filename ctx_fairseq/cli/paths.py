"""How commands treat the files that they are given. ``-`` is a standard stream."""

import argparse
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO

from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import write_text


def add_encoding_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", default="utf-8", help="of input without a byte-order mark (default: utf-8)")


@contextmanager
def output_stream(path: str | None) -> Iterator[IO[str]]:
    """The file, which appears only once it is whole, or standard output."""
    if path is None or path == "-":
        yield sys.stdout
    else:
        with write_text(path) as stream:
            yield stream


def refuse_overwriting(inputs: Iterable[str | None], outputs: Iterable[str | None]) -> None:
    """No output may take the place of an input, or of another output."""
    taken = {os.path.realpath(path) for path in inputs if path and path != "-"}
    for path in filter(None, outputs):
        if os.path.realpath(path) in taken and (os.path.isfile(path) or not os.path.exists(path)):
            raise InputError(f"{path} is named twice, and writing it would destroy the other use; choose another name")
        taken.add(os.path.realpath(path))
