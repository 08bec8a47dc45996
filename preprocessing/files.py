"""Reading users' text files, and writing files that are either whole or absent."""

import gzip
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import webencodings

from .errors import InputError

StrPath = str | os.PathLike[str]


def decode_lines(
    stream: IO[bytes], name: str, encoding: str = "utf-8", max_length: int = 1_000_000, allow_cr: bool = False
) -> Iterator[str]:
    """Yield a stream's lines without their ends. Only LF ends a line; a byte-order mark overrides ``encoding``.

    A file that has several CRs and no LF is refused, unless the caller will split it and sets ``allow_cr``.
    """

    def refuse_cr() -> None:
        if not allow_cr and number == 0 and rest.rstrip("\r").count("\r") + rest.endswith("\r") > 1:
            raise InputError(f"{name}:1: its lines end in CR alone; save it with LF or CRLF line ends")

    if webencodings.lookup(encoding) is None:
        raise InputError(f"--encoding {encoding}: unknown encoding; try utf-8, utf-16 or windows-1252")
    number, rest = 0, ""
    try:
        texts, _ = webencodings.iter_decode(iter(lambda: stream.read(1 << 16), b""), encoding, errors="strict")
        for text in texts:
            *lines, rest = (rest + text).split("\n")
            for offset, line in enumerate((*lines, rest), 1):
                if len(line) > max_length:
                    refuse_cr()
                    raise InputError(
                        f"{name}:{number + offset}: line longer than the limit of {max_length:,} characters"
                    )
                if "\0" in line:
                    raise InputError(f"{name}:{number + offset}: NUL bytes; for UTF-16 text, pass --encoding utf-16")
            number += len(lines)
            yield from (line.rstrip("\r") for line in lines)
    except UnicodeDecodeError as error:
        number += error.object[: error.start].count(b"\n") + 1
        raise InputError(
            f"{name}:{number}: not {error.encoding} text; name its encoding, as in --encoding windows-1252"
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{name}:{number + 1}: truncated or damaged compressed file ({error})") from None
    if rest:
        refuse_cr()
        yield rest.rstrip("\r")


def read_lines(
    path: StrPath, encoding: str = "utf-8", max_length: int = 1_000_000, allow_cr: bool = False
) -> Iterator[str]:
    """Yield the lines of a text file, which is gzipped if its name ends in ``.gz``."""
    opener = gzip.open if _is_gzipped(path) else open
    with opener(path, "rb") as stream:
        yield from decode_lines(stream, str(path), encoding, max_length, allow_cr)  # type: ignore[arg-type]


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """Give a scratch file to write, and move it to ``path`` if the block succeeds.

    The scratch file is created at once, so an unwritable place fails before the work. Its name is fixed, so running
    a killed command again leaves nothing behind.
    """
    final = Path(path)
    if final.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if final.exists() and (not final.is_file() or str(final.parent) in ("/dev", "/dev/fd")):  # a pipe or a stream
        yield final
        return
    final = final.resolve()
    scratch = final.with_name(f".partial.{final.name}")
    try:
        scratch.write_bytes(b"")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    try:
        yield scratch
        if final.exists():
            shutil.copymode(final, scratch)
        os.replace(scratch, final)
    except OSError as error:
        if error.filename not in (None, str(scratch)):
            raise
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def write_text(path: StrPath) -> Iterator[IO[str]]:
    """Open ``path`` for UTF-8 text, gzipped if its name ends in ``.gz``. It appears only once it is whole."""
    with atomic_path(path) as scratch:  # appending, because /dev/stdout may be a log
        if _is_gzipped(path):
            with gzip.open(scratch, "at", compresslevel=3, encoding="utf-8", newline="") as stream:
                yield stream
        else:
            with open(scratch, "a", encoding="utf-8", newline="") as stream:
                yield stream


def _is_gzipped(path: StrPath) -> bool:
    return Path(path).suffix.lower() == ".gz"
