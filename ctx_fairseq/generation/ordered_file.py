"""A file whose parts arrive in any order, as they do from ``fairseq-generate``."""

import tempfile
from pathlib import Path

from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import write_text


class OrderedFile:
    """Parts wait in a nameless spool file. The file itself appears, whole, when the last of ``count`` has come."""

    def __init__(self, path: str, count: int) -> None:
        self.path, self.count = path, count
        if Path(path).is_dir():
            raise InputError(f"cannot write {path}: it is a folder")
        is_stream = Path(path).exists() and not Path(path).is_file()
        try:  # beside the file, so that an unwritable place fails before the work
            self._spool = tempfile.TemporaryFile(buffering=0, dir=None if is_stream else Path(path).parent)  # noqa: SIM115
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None
        self._places: dict[int, tuple[int, int]] = {}

    def put(self, number: int, text: str) -> None:
        data = text.encode()
        self._places[number] = self._spool.seek(0, 2), len(data)
        try:
            while data:
                data = data[self._spool.write(data) :]
        except OSError as error:
            raise InputError(f"cannot write {self.path}: {error.strerror}") from None
        if len(self._places) == self.count:
            with write_text(self.path) as stream:
                for _, (start, size) in sorted(self._places.items()):
                    self._spool.seek(start)
                    stream.write(self._spool.read(size).decode())
