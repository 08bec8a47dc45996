"""The ids that a model sees: a side's symbols, then the break and the mask, then the symbols again as ``cc_``."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .lexicon import EOS, SPECIAL_SYMBOLS, UNK

BOS, PAD = SPECIAL_SYMBOLS.index("<s>"), SPECIAL_SYMBOLS.index("<pad>")
BREAK_SYMBOL, MASK_SYMBOL, CONTEXT_PREFIX = "_BREAK_", "_MASK_", "cc_"


class Tokens(NamedTuple):
    """A unit or a window: its ids, ending in ``</s>``, and the spelling of each unknown word by position."""

    ids: np.ndarray
    spellings: dict[int, str]


class Vocabulary:
    """No text maps to a marker's id, so a literal ``_BREAK_`` or ``cc_x`` is a word like any other."""

    def __init__(self, symbols: Sequence[str], prefixed: bool = False) -> None:
        self.symbols, self.prefixed = symbols, prefixed
        self.break_id, self.mask_id, self.context_offset = len(symbols), len(symbols) + 1, len(symbols) + 2

    def all_symbols(self) -> list[str]:
        """The symbol of every id."""
        as_context = [CONTEXT_PREFIX + symbol for symbol in self.symbols] if self.prefixed else []
        return [*self.symbols, BREAK_SYMBOL, MASK_SYMBOL, *as_context]

    def encode(self, pieces: Iterable[str]) -> Tokens:
        pieces = list(pieces)
        ids = [self._ids.get(piece, UNK) for piece in pieces]
        return Tokens(np.array([*ids, EOS]), {at: piece for at, piece in enumerate(pieces) if ids[at] == UNK})

    def pieces(self, tokens: Tokens, show_prefix: bool = False) -> list[str]:
        """The inverse of `encode`, with ``</s>`` and any breaks."""
        pieces = []
        for position, token in enumerate(tokens.ids.tolist()):
            is_context = token >= self.context_offset
            piece = tokens.spellings.get(position) or self._plain[token - is_context * self.context_offset]
            pieces.append(CONTEXT_PREFIX + piece if is_context and show_prefix else piece)
        return pieces

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {symbol: number for number, symbol in enumerate(self.symbols) if symbol not in SPECIAL_SYMBOLS}

    @cached_property
    def _plain(self) -> list[str]:
        return [*self.symbols, BREAK_SYMBOL, MASK_SYMBOL]
