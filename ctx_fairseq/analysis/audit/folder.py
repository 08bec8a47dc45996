"""The folder of an audit: what was asked, what the system wrote, and a record of both."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath, write_text
from ctx_preprocessing.stored import convert, newest, read_json


class AuditRecord(msgspec.Struct):
    system: dict[str, Any]  # all that decides the answers
    pair: str
    context: str = "1+1"
    is_finished: bool = False
    references: int | None = None  # how many the documents have; None if there are no documents
    sets: list[str] = []
    problems: dict[str, dict[str, int]] = {}  # by condition, and by the keys of `answers.PROBLEMS`
    scored: dict[str, str] = {}  # the files with probabilities, each with a digest of what was scored


class AuditFolder:
    """Where each file is. The documents' files are at the top, and each set has a folder in ``sets``."""

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        self.record_file, self.journal = self.path / "audit.json", self.path / "answers.jsonl"
        self.source, self.cxmi = self.path / "source.txt", self.path / "cxmi.json"
        self.report, self.result = self.path / "report.html", self.path / "result.json"

    def references(self, count: int) -> list[Path]:
        return [self.path / f"reference{number + 1 if number else ''}.txt" for number in range(count)]

    def outputs(self, condition: str, set_name: str | None = None) -> Path:
        return (self.path / "sets" / set_name if set_name else self.path) / f"{condition}.txt"

    def items(self, set_name: str) -> Path:
        return self.path / "sets" / set_name / "items.jsonl"

    def ranking(self, set_name: str) -> Path:
        return self.path / "sets" / set_name / "contrastive.json"

    def has_scores(self, record: AuditRecord, file: Path) -> bool:
        return file.relative_to(self.path).as_posix() in record.scored

    def read_record(self) -> AuditRecord:
        if not self.record_file.is_file():
            raise InputError(f"{self.path}: not the folder of an audit, which has an audit.json")
        return convert(read_json("audit", self.record_file), AuditRecord, f"{self.record_file}: damaged")

    def write_record(self, record: AuditRecord) -> None:
        state = {"format_version": newest("audit"), **msgspec.to_builtins(record)}
        write_lines(self.record_file, [msgspec.json.format(msgspec.json.encode(state)).decode()])

    def resumed(self, record: AuditRecord, overwrite: bool) -> bool:
        """Whether the answers here are those of the system in ``record``. Refuse a folder that holds anything else."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path}: a file, not a folder")
        if not self.record_file.exists():
            if not overwrite and any(self.path.glob("[!.]*")):
                raise InputError(f"{self.path} has other files; name a new folder, or pass --overwrite to write here")
            return False
        earlier = self.read_record()
        old, new = ({**one.system, "pair": one.pair} for one in (earlier, record))
        changed = sorted(key for key in {*old, *new} if old.get(key) != new.get(key))
        if changed and self.journal.exists() and not overwrite:
            raise InputError(
                f"{self.path} holds the answers of another system (it differs in {', '.join(changed)}); "
                "name another folder, or delete them with --overwrite"
            )
        return not changed


def write_lines(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_text(path) as stream:
        stream.writelines(f"{line}\n" for line in lines)
