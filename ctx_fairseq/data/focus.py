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

from .lexicon import EOS, PAD, UNK, TokenIds, Tokens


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


class Pronouns:
    """The target words between which --focus-weight weights the choice, with or without a capital.

    ``ids`` are all their pieces. A word may have several: T5 spells *ihn* as ``▁ihn``, but *es* as ``▁ e s``.
    """

    def __init__(self, words: Collection[str], token_ids: TokenIds, tokenization: Tokenization) -> None:
        self.words, self.token_ids, self.tokenization = words, token_ids, tokenization
        line = " ".join(f"{word} {word.capitalize()}" for word in words)  # a truecaser spares all but the first word
        self.ids = sorted(set(token_ids.encode(tokenization.encode(f"{line} {line}")).ids.tolist()) - {EOS, UNK})

    def within(self, ids: np.ndarray) -> np.ndarray:
        """A window's target ``ids``, with padding in the place of those that are no part of a pronoun."""
        kept = np.full_like(ids, PAD)
        ends = np.flatnonzero((ids == EOS) | (ids >= self.token_ids.break_id)).tolist()
        for start, end in pairwise([-1, *ends]):  # one unit at a time
            unit, kept_of_unit = ids[start + 1 : end], kept[start + 1 : end]
            words = self.tokenization.words(self.token_ids.pieces(Tokens(unit, {})))
            for (first, word), (after, _) in pairwise([*words, (len(unit), "")]):
                if word.lower() in self.words:
                    kept_of_unit[first:after] = unit[first:after]
        return kept


class Focus(NamedTuple):
    """``share`` of an epoch's windows are those of the ``marked`` units."""

    marked: np.ndarray
    share: float
    seed: int
    pronouns: Pronouns | None = None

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
