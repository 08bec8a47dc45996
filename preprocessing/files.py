"""Reading users' text files, and writing files that are either whole or absent.

A command replaces only what it wrote itself, unless it is given ``--overwrite``; `claim_outputs` decides that for all.
Each output leaves a record in the user's cache folder, with the command's name and a digest of the contents.
"""

import codecs
import glob
import gzip
import hashlib
import os
import shutil
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import webencodings
from platformdirs import user_cache_path

from .errors import InputError

StrPath = str | os.PathLike[str]

_writers: dict[str, str] = {}  # the command that is about to write each real path


def claim_outputs(
    command: str, inputs: Iterable[StrPath | None], outputs: Iterable[StrPath | None], overwrite: bool = False
) -> None:
    """Raise an InputError if writing ``outputs`` would lose anything. Call it before the work.

    None is a flag that was not given, and ``-`` is a standard stream.
    """
    read = ["/dev/stdin" if path == "-" else path for path in inputs if path]
    claimed: dict[str, str] = {}
    for path in filter(None, outputs):
        real = "-" if path == "-" else os.path.realpath(path)
        if path != "-" and is_stream(path):
            continue
        if real in claimed:
            raise InputError(f"{path} is named twice as an output; choose another name for one of them")
        claimed[real] = command
        if path != "-" and not overwrite and os.path.isfile(path) and (loss := _loss(command, read, real)):
            raise InputError(f"{path} {loss}; choose another name, or replace it with --overwrite")
    _writers.update(claimed)


def _loss(command: str, inputs: Iterable[StrPath], real: str) -> str | None:
    """Why ``command`` must leave this file alone, or None if it may replace it."""
    if any(os.path.exists(path) and os.path.samefile(path, real) for path in inputs):
        return "is named twice: it is an input too"
    if os.path.getsize(real) == 0 or os.path.exists(_record_path(command, real, real)):
        return None
    return f"exists, and is not an unchanged output of `{command}`"


def record_output(path: StrPath, contents: StrPath | None = None) -> None:
    """Note what the command which claimed ``path`` has written there. A path that none claimed is ignored.

    ``contents`` is a file that is about to be moved to ``path``. If it is noted first, a kill leaves no file unknown.
    """
    real = os.path.realpath(path)
    if command := _writers.pop(real, None):
        with suppress(OSError):
            record = _record_path(command, real, contents or real)
            record.parent.mkdir(parents=True, exist_ok=True)
            record.touch()


def is_stream(path: StrPath) -> bool:
    """Whether ``path`` is a pipe, a device or an open descriptor. Those are written to, and never replaced."""
    path = Path(path)
    if not path.exists() or path.is_dir():
        return False
    return not path.is_file() or str(path.parent) in ("/dev", "/dev/fd", "/proc/self/fd")


def file_digest(path: StrPath, prefix: bytes = b"") -> str:
    """The SHA-256 of ``prefix`` and the file's contents, which need not fit in memory."""
    digest = hashlib.sha256(prefix)
    with open(path, "rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def _record_path(command: str, real: str, contents: StrPath) -> Path:
    return user_cache_path("ctx_fairseq") / "outputs" / file_digest(contents, os.fsencode(f"{command}\0{real}\0"))


def decode_lines(
    stream: IO[bytes],
    name: str,
    encoding: str = "utf-8",
    max_length: int = 1_000_000,
    allow_cr: bool = False,
    flag: str | None = "--encoding",
) -> Iterator[str]:
    """Yield a stream's lines without their ends. Only LF ends a line; a byte-order mark overrides ``encoding``.

    A file that has several CRs and no LF is refused, unless the caller will split it and sets ``allow_cr``.
    Errors advise the user to pass ``flag``, or with None to save the file as UTF-8.
    """

    def refuse_cr() -> None:
        if not allow_cr and number == 0 and rest.rstrip("\r").count("\r") + rest.endswith("\r") > 1:
            raise InputError(f"{name}:1: its lines end in CR alone; save it with LF or CRLF line ends")

    def advice(example: str) -> str:
        return f"name its encoding, as in {flag} {example}" if flag else "save it as UTF-8"

    number, rest = 0, ""
    try:
        for text in _decoded(iter(lambda: stream.read(1 << 16), b""), encoding, flag):
            *lines, rest = (rest + text).split("\n")
            for offset, line in enumerate((*lines, rest), 1):
                if len(line) > max_length and line[max_length:] != "\r":
                    refuse_cr()
                    raise InputError(
                        f"{name}:{number + offset}: line longer than the limit of {max_length:,} characters"
                    )
                if "\0" in line:
                    raise InputError(f"{name}:{number + offset}: NUL bytes (UTF-16 or UTF-32?); {advice('utf-16')}")
            number += len(lines)
            yield from (line.rstrip("\r") for line in lines)
    except UnicodeDecodeError as error:
        number += error.object[: error.start].count(b"\n") + 1
        tried = error.encoding.replace("charmap", encoding)
        raise InputError(f"{name}:{number}: not {tried} text; {advice('windows-1252')}") from None
    except UnicodeError as error:  # UTF-32 without its byte-order mark
        raise InputError(f"{name}:{number + 1}: {error}; {advice('utf-32-le')}") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{name}:{number + 1}: truncated or damaged compressed file ({error})") from None
    if rest:
        refuse_cr()
        yield rest.rstrip("\r")


def _decoded(blocks: Iterator[bytes], encoding: str, flag: str | None) -> Iterator[str]:
    """``encoding`` is a name from the web's standard, where Latin-1 means Windows-1252, or from Python's codecs."""
    known = webencodings.lookup(encoding)
    if known is None:
        try:
            "a".encode(encoding)  # refuses the codecs that are not for text, such as hex
        except (LookupError, ValueError):
            raise InputError(f"{flag} {encoding}: unknown encoding; try utf-8, utf-16 or windows-1252") from None
        codec = codecs.lookup(encoding)
        if codec.name.startswith("utf-32"):  # webencodings would take its byte-order mark for that of UTF-16
            return codecs.iterdecode(blocks, encoding)
        known = webencodings.lookup(codec.name) or webencodings.Encoding(codec.name, codec)
    return webencodings.iter_decode(blocks, known, errors="strict")[0]


def read_lines(path: StrPath, encoding: str = "utf-8", max_length: int = 1_000_000, **options: Any) -> Iterator[str]:
    """Yield the lines of a text file, which is gzipped if its name ends in ``.gz``. See `decode_lines`."""
    opener = gzip.open if _is_gzipped(path) else open
    with opener(path, "rb") as stream:
        yield from decode_lines(stream, str(path), encoding, max_length, **options)  # type: ignore[arg-type]


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """Give a scratch file to write, and move it to ``path`` if the block succeeds.

    The scratch file is created at once, so an unwritable place fails before the work. Of two commands that write one
    path, the later to finish wins.
    """
    if is_stream(path):
        yield Path(path)
        return
    final = Path(path).resolve()
    if final.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    with _scratch(path) as scratch:
        scratch.touch()
        yield scratch
        if final.exists():
            shutil.copymode(final, scratch)
        record_output(final, scratch)
        os.replace(scratch, final)


@contextmanager
def atomic_folder(path: StrPath, replaces: Collection[str] = ()) -> Iterator[Path]:
    """Give a scratch folder to fill, and move it to ``path`` if the block succeeds. A second writer is refused.

    A folder that is there already may hold only the files named in ``replaces``.
    """
    final = Path(path).resolve()
    if final.exists() and not (final.is_dir() and set(os.listdir(final)) <= set(replaces)):
        raise InputError(f"{path} already exists; remove it or choose another name")
    if final == Path.cwd() or os.path.ismount(final):
        raise InputError(f"cannot write {path}: it is the current folder or a mount point; name a new folder inside it")
    with writing(path):
        final.parent.mkdir(parents=True, exist_ok=True)
    with _scratch(path, alone=True) as scratch:
        scratch.mkdir()
        yield scratch
        for file in scratch.iterdir():  # or a power cut could leave the new name with empty files
            with open(file, "rb+") as stream:
                os.fsync(stream.fileno())
        for name in replaces:
            (final / name).unlink()
        with suppress(FileNotFoundError):
            final.rmdir()  # fails rather than replace a folder that has files
        scratch.rename(final)


@contextmanager
def writing(path: StrPath, scratch: StrPath = "") -> Iterator[None]:
    """Report a failure of the system as one to write ``path``, unless it names a file outside ``scratch``."""
    try:
        yield
    except OSError as error:
        if error.filename is not None and not str(error.filename).startswith(str(scratch)):
            raise
        raise InputError(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def _scratch(path: StrPath, alone: bool = False) -> Iterator[Path]:
    """A free name in a hidden folder beside ``path``, which is removed afterwards.

    A writer holds a lock in its hidden folder, so the next one can tell what a killed writer has left, and clear it.
    """
    final = Path(path).resolve()
    for other in final.parent.glob(f".partial.{'[0-9a-f]' * 8}.{glob.escape(final.name)}/lock"):
        with _locked(other, wait=0) as is_abandoned:
            if alone and not is_abandoned:
                raise InputError(f"cannot write {path}: another command is writing it now")
        if is_abandoned:
            shutil.rmtree(other.parent, ignore_errors=True)
    holder = final.with_name(f".partial.{os.urandom(4).hex()}.{final.name}")
    scratch = holder / f"new{final.suffix}"
    try:
        with writing(path, holder):
            holder.mkdir()
            with _locked(holder / "lock", wait=1):
                yield scratch
    except InputError as error:
        raise InputError(str(error).replace(str(scratch), str(path))) from None
    finally:
        shutil.rmtree(holder, ignore_errors=True)


@contextmanager
def _locked(path: Path, wait: float) -> Iterator[bool]:
    """Hold the lock if it can be had within ``wait`` seconds. A file system without locks is no error."""
    from filelock import FileLock  # slow to import, and most commands write no file

    lock = FileLock(path)
    with suppress(OSError, NotImplementedError):
        lock.acquire(timeout=wait)
    try:
        yield lock.is_locked
    finally:
        lock.release()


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
