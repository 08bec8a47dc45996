"""Speaker labels: a file with one label for each line of a text, blank where the text is or the speaker is unknown."""

from collections.abc import Sequence
from pathlib import Path

from .corpus import find_on_disk
from .documents import clean, is_blank
from .errors import InputError
from .files import StrPath, read_lines
from .limits import MAX_LINE_CHARS


def read_speakers(path: StrPath, lines: Sequence[str], encoding: str = "utf-8") -> list[str]:
    """The label of each of ``lines``, or "" if it has none. Blank lines at the end of either file do not count."""
    labels = [clean(label).strip() for label in read_lines(path, encoding, MAX_LINE_CHARS)]
    if any(labels[len(lines) :]) or not all(map(is_blank, lines[len(labels) :])):
        raise InputError(
            f"{path} has {len(labels):,} lines, but the text has {len(lines):,}; "
            "give one speaker for each line, and a blank line where the text has one"
        )
    labels = labels[: len(lines)] + [""] * (len(lines) - len(labels))
    for number, (label, line) in enumerate(zip(labels, lines, strict=True), 1):
        if label and is_blank(line):
            raise InputError(f"{path}:{number}: names a speaker where the text is blank; the files are out of step")
    return labels


def speakers_beside(text_path: StrPath) -> Path | None:
    """``PREFIX.speakers`` for the text ``PREFIX.de``, if there is one. Either may be gzipped."""
    folder, name = Path(text_path).parent, Path(text_path).stem
    if Path(text_path).suffix.lower() == ".gz":
        name = Path(name).stem
    found = find_on_disk(folder / name, "utf-8", "speakers")
    return Path(found.name) if found else None
