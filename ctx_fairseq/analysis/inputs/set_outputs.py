"""The systems' translations of a test set's items."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ctx_fairseq.analysis.context_use.contrastive_sets import Item
from ctx_preprocessing.documents import Text, used_lines
from ctx_preprocessing.errors import InputError

from .systems import read_system


@dataclass(frozen=True)
class SetOutputs:
    """A run has, for each item, its translation and that of the earlier line with its antecedent, or ""."""

    name: str
    items: Sequence[Item]
    repeats_share_answers: bool = False  # an item that the set lists twice was translated once
    runs: dict[str, list[list[tuple[str, str]]]] = field(default_factory=dict)  # by system

    def add(self, system: str, text: Text, encoding: str = "utf-8") -> None:
        """Read one more run of ``system``: a line for each item, and for ``X.de``, any ``X.antecedents.de``."""
        lines, earlier = self._read(text, system, encoding), [""] * len(self.items)
        if isinstance(text, str | os.PathLike) and antecedents_path(Path(text)).is_file():
            earlier = self._read(antecedents_path(Path(text)), system, encoding)
        self.runs.setdefault(system, []).append(list(zip(lines, earlier, strict=True)))

    def _read(self, text: Text, system: str, encoding: str) -> list[str]:
        run, count = read_system(text, system, encoding), len(self.items)
        if not used_lines(run.lines) <= count <= len(run.lines):
            raise InputError(
                f"{run.path}:{min(len(run.lines), count) + 1}: has {len(run.lines):,} lines, but {self.name} has "
                f"{count:,} items; each item needs one line, with the translation of its last sentence"
            )
        return run.lines[:count]


def antecedents_path(outputs: Path) -> Path:
    return outputs.with_name(f"{outputs.stem}.antecedents{outputs.suffix}")
