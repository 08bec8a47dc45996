"""Writing a folder that is either whole or absent."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .errors import InputError
from .files import StrPath


def is_vacant(path: StrPath) -> bool:
    """Whether a new folder can take this name without replacing anything."""
    path = Path(path)
    return not path.exists() or (path.is_dir() and not any(path.iterdir()))


@contextmanager
def atomic_folder(path: StrPath) -> Iterator[Path]:
    """Give a scratch folder to fill, and move it to ``path``, which must be vacant, if the block succeeds.

    The scratch folder has a fixed name, so running a killed command again clears what it left.
    """
    final = Path(path).resolve()
    if not is_vacant(final):
        raise InputError(f"{path} already exists; remove it or choose another name")
    if final == Path.cwd() or os.path.ismount(final):
        raise InputError(f"cannot write {path}: it is the current folder or a mount point; name a new folder inside it")
    holder = final.with_name(f".partial.{final.name}")
    scratch = holder / "folder"
    with ExitStack() as stack:
        try:
            holder.mkdir(parents=True, exist_ok=True)
            lock = stack.enter_context(open(holder / "lock", "wb"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"cannot write {path}: another command is writing it now") from None
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None
        stack.callback(shutil.rmtree, holder, ignore_errors=True)
        shutil.rmtree(scratch, ignore_errors=True)
        try:
            scratch.mkdir()
            yield scratch
            for file in scratch.iterdir():  # or a power cut could leave the new name with empty files
                with open(file, "rb") as stream:
                    os.fsync(stream.fileno())
            scratch.rename(final)  # fails rather than replace a folder that has files
        except OSError as error:
            if error.filename is not None and not str(error.filename).startswith(str(holder)):
                raise
            raise InputError(f"cannot write {path}: {error.strerror}") from None
        except InputError as error:
            raise InputError(str(error).replace(str(scratch), str(path))) from None
