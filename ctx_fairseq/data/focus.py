"""The training units that are marked as needing context, and an epoch that favours them (Mąka et al., 2025)."""

import hashlib
import json
from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import write_text
from ctx_preprocessing.stored import newest, read_json
from ctx_preprocessing.tokenization import Tokenization

from .lexicon import EOS, TokenIds, Tokens


class Marks(NamedTuple):
    units: np.ndarray
    pronouns: list[str]  # the target words, in lower case, between which context decides; only rules find them


def write_marks(path: Path, marked: Sequence[int], units: int, method: str, pronouns: Sequence[str] = ()) -> None:
    """Store which of a split's ``units`` are marked. ``method`` tells a reader how they were chosen."""
    stored = {"format_version": newest("marks"), "method": method, "units": units, "marked": sorted(marked)}
    with write_text(path) as stream:
        json.dump(stored | ({"pronouns": list(pronouns)} if pronouns else {}), stream)


def read_marks(path: Path, units: int) -> Marks:
    if not path.exists():
        raise InputError(f"--focus needs marked units, and {path.parent} has none; run ctx-fairseq focus {path.parent}")
    stored = read_json("marks", path, units=int, marked=list)
    marked, pronouns = stored["marked"], stored.get("pronouns", [])
    fits = stored["units"] == units and all(type(unit) is int and 0 <= unit < units for unit in marked)
    if not (fits and marked and isinstance(pronouns, list) and all(isinstance(word, str) for word in pronouns)):
        raise InputError(f"{path}: damaged, or made for other text; run ctx-fairseq focus again")
    return Marks(np.array(marked, dtype=np.int64), pronouns)


def marks_digest(shards: Sequence[Marks]) -> str:
    """Identifies the marks of a run's data folders, so that the run can be resumed only with the same ones."""
    return hashlib.sha256(json.dumps([marks.units.tolist() for marks in shards]).encode()).hexdigest()


class PronounWeights(NamedTuple):
    """Gives the pieces of the ``pronouns`` more ``weight`` in the loss, wherever they stand in a target window."""

    pronouns: Collection[str]
    weight: float
    token_ids: TokenIds
    tokenization: Tokenization

    def of(self, ids: np.ndarray) -> np.ndarray:
        """The weight of each of a window's target ``ids``."""
        weights = np.ones(len(ids), dtype=np.float32)
        ends = np.flatnonzero((ids == EOS) | (ids >= self.token_ids.break_id)).tolist()
        for start, end in zip([0, *(end + 1 for end in ends)], ends, strict=False):  # one unit at a time
            words = self.tokenization.words(self.token_ids.pieces(Tokens(ids[start:end], {})))
            for (first, word), (after, _) in pairwise([*words, (end - start, "")]):
                if word.lower() in self.pronouns:
                    weights[start + first : start + after] = self.weight
        return weights


class Focus(NamedTuple):
    """``share`` of an epoch's windows are those of the ``marked`` units."""

    marked: np.ndarray
    share: float
    seed: int
    weights: PronounWeights | None = None

    def draw(self, units: int, epoch: int) -> tuple[np.ndarray, np.ndarray]:
        """The epoch's units, as many as the corpus has, and each one's round. The seed and the epoch decide both.

        A round holds each marked unit once, and its share of the others. Batches are made within rounds: sorting the
        whole epoch by length would fill batches with copies of one window.
        """
        random = np.random.default_rng([self.seed % 2**32, epoch, 1])  # 1 sets these apart from --sample-context's
        others = np.delete(np.arange(units), self.marked)
        wanted = round(self.share * units) if len(others) else units
        parts = [(self.marked, wanted), (others, units - wanted)]
        drawn = np.concatenate([np.resize(random.permutation(pool), size) for pool, size in parts])
        rounds = np.concatenate([np.arange(size) * wanted // (size * len(self.marked) or 1) for _, size in parts])
        order = random.permutation(units)
        return drawn[order], rounds[order]
