"""Encoding a user's lines as a model's token ids, and decoding ids back into text."""

import logging
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache, cached_property

import numpy as np

from ctx_fairseq.data.lexicon import SPECIAL_SYMBOLS, Lexicon, TokenIds, Tokens
from ctx_fairseq.data.windows import Framing, Units
from ctx_preprocessing.documents import is_blank
from ctx_preprocessing.errors import MAX_LINE_CHARS, InputError
from ctx_preprocessing.sentences import split_sentences
from ctx_preprocessing.tokenization import Tokenization

logger = logging.getLogger(__name__)


class Codec:
    """Turns one side's text into ids and back. Without a ``pipeline``, text is pieces with spaces between them."""

    def __init__(
        self, pipeline: Tokenization | None, token_ids: TokenIds, max_tokens: int, reads_spellings: bool = False
    ) -> None:
        self.pipeline, self.token_ids, self.max_tokens = pipeline, token_ids, max_tokens
        self.reads_spellings = reads_spellings
        self.can_read = cache(self._can_read)

    @classmethod
    def pair(cls, lexicon: Lexicon, framing: Framing, reads_spellings: bool = False) -> tuple["Codec", "Codec"]:
        """The source's and the target's. With ``reads_spellings``, the model reads unknown words by their letters."""
        return (
            cls(lexicon.source_pipeline, framing.source, framing.max_source_unit, reads_spellings),
            cls(lexicon.target_pipeline, framing.target, framing.max_target),
        )

    def encode(self, unit: str | Sequence[str], where: str) -> Tokens:
        """A raw line, or its pieces. ``where`` names it in an error."""
        if isinstance(unit, str):
            check_length(unit, where)
        elif not all(isinstance(piece, str) and " " not in piece for piece in unit):
            raise InputError(f"{where}: a unit is one string, or a list of subword pieces, which hold no spaces")
        tokens = self.token_ids.encode(self.split(unit) if isinstance(unit, str) else unit)
        if len(tokens.ids) > self.max_tokens:
            raise InputError(
                f"{where}: {len(tokens.ids):,} tokens, but the model takes at most {self.max_tokens:,}; "
                "give one sentence per line"
            )
        return tokens

    def split(self, line: str) -> list[str]:
        return [] if is_blank(line) else self._split(line)

    def decode(self, ids: np.ndarray) -> str:
        """The text of one unit's ids, which end in ``</s>``."""
        return self.join(self.token_ids.pieces(Tokens(ids[:-1], {})))

    def join(self, pieces: Sequence[str]) -> str:
        return self.pipeline.decode(pieces) if self.pipeline else " ".join(pieces)

    def most_sentences(self, units: Units) -> int:
        """How many sentences a corpus's units hold at most, judged from a sample without its top 0.5%."""
        sample = range(0, len(units.sizes), len(units.sizes) // 1000 + 1)
        counts = sorted(len(split_sentences(self.decode(units.ids(unit)))) for unit in sample)
        return max([1, *counts[: len(counts) - len(counts) // 200]])

    def is_rare(self, word: str) -> bool:
        """Whether the vocabulary lacks the word as one piece."""
        pieces = self.split(word)
        return len(pieces) != 1 or bool(self.token_ids.encode(pieces).spellings)

    def _can_read(self, char: str) -> bool:
        """Whether a character reaches the model as itself: not as <unk>, and not changed as 10⁶ is to 106."""
        pieces, category = self.split(char), unicodedata.category(char)
        if category[0] in "ZC" or (self.reads_spellings and category[0] in "LM"):
            return True
        unknown = "".join(self.token_ids.encode(pieces).spellings.values())
        is_changed = category in ("No", "Nl", "Lm", "So", "Sm") and char not in self.join(pieces)
        return not is_changed and self._alphabet.issuperset(unknown.lower())

    @cached_property
    def _alphabet(self) -> set[str]:
        """A dictionary made from a corpus may have a letter only inside longer symbols. A pretrained one lists each."""
        if self.pipeline is None or self.pipeline.kind == "pretrained":
            return set()
        return set("".join(self.token_ids.symbols[len(SPECIAL_SYMBOLS) :]).replace("@@", "").lower())

    @cached_property
    def _split(self) -> Callable[[str], list[str]]:
        if self.pipeline:
            return self.pipeline.encode
        logger.warning(
            "this model was trained on a fairseq-preprocess folder and has no tokenizer or BPE codes: "
            "it takes and gives segmented text"
        )
        return str.split


def check_length(line: str, where: str) -> None:
    """Refuse an overlong line before any tokenizer spends time on it."""
    if len(line) > MAX_LINE_CHARS:
        raise InputError(f"{where}: line longer than the limit of {MAX_LINE_CHARS:,} characters")
