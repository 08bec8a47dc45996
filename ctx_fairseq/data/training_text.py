"""A data folder's training split, read back as pieces or as text."""

from collections.abc import Callable

import numpy as np

from ctx_preprocessing.errors import InputError

from .folder import DataFolder
from .vocabulary import Tokens, Vocabulary


class TrainingText:
    """The units of the split `train`, by number. Side 0 is the source, and 1 the target."""

    def __init__(self, folder: DataFolder) -> None:
        self.name, self.lexicon, self.split = str(folder.path), folder.lexicon, folder.split("train")
        if self.split.target is None:
            raise InputError(f"{folder.path}: the training split has no target side")
        self.sides = self.split.source, self.split.target
        self._vocabularies = Vocabulary(self.lexicon.source_symbols), Vocabulary(self.lexicon.target_symbols)
        self._tokenizations = self.lexicon.source_pipeline, self.lexicon.target_pipeline

    def __len__(self) -> int:
        return len(self.split.source)

    def pieces(self, side: int, unit: int) -> list[str]:
        return self._vocabularies[side].pieces(Tokens(self.sides[side].ids(unit)[:-1], {}))

    def text(self, side: int, unit: int) -> str:
        tokenization, pieces = self._tokenizations[side], self.pieces(side, unit)
        return tokenization.decode(pieces) if tokenization else " ".join(pieces)

    def has_word(self, side: int, is_wanted: Callable[[str], bool]) -> np.ndarray:
        """For each unit, whether one of its pieces is a wanted word. It may have lost a capital to the truecaser."""
        tokenization = self._tokenizations[side]
        symbols = (self.lexicon.source_symbols, self.lexicon.target_symbols)[side]
        words = (tokenization.words([symbol])[0][1] if tokenization else symbol for symbol in symbols)
        return self.sides[side].holding(np.array([is_wanted(word) or is_wanted(word.capitalize()) for word in words]))
