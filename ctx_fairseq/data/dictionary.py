"""A `Vocabulary` in the form that fairseq's models and programs take."""

from typing import Any

from fairseq.data import Dictionary

from .vocabulary import Vocabulary


class SourceLine(str):
    """A source window as text. ``fairseq-generate`` offers it to the target's detokenizer, which leaves it alone."""


class ContextDictionary(Dictionary):
    """The markers have ids and symbols, but `index` never finds them."""

    def __init__(self, is_source: bool) -> None:
        super().__init__()
        self.is_source = is_source

    def fill(self, vocabulary: Vocabulary) -> None:
        """Load the symbols in place: ``fairseq-generate`` holds this dictionary before it reads the checkpoint."""
        self.symbols = vocabulary.all_symbols()
        self.count = [1] * len(self.symbols)
        self.indices = {symbol: number for number, symbol in enumerate(vocabulary.symbols)}

    def string(self, *args: Any, **kwargs: Any) -> str:
        text = super().string(*args, **kwargs)
        return SourceLine(text) if self.is_source else text
