"""Between a user's lines and a model's ids."""

import logging
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np

from ctx_preprocessing.documents import is_blank
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.limits import MAX_LINE_CHARS
from ctx_preprocessing.sentences import split_sentences
from ctx_preprocessing.tokenization import Tokenization

from ..data.lexicon import Lexicon
from ..data.vocabulary import Tokens, Vocabulary
from ..data.windows import Framing

logger = logging.getLogger(__name__)

PARAGRAPH_SENTENCES = 4  # a subtitle can have three; no corpus line that a model learned from has many more


class Codec:
    """Turns one side's text into ids and back. Without a ``pipeline``, text is pieces with spaces between them."""

    def __init__(self, pipeline: Tokenization | None, vocabulary: Vocabulary, max_tokens: int) -> None:
        self.pipeline, self.vocabulary, self.max_tokens = pipeline, vocabulary, max_tokens

    @classmethod
    def pair(cls, lexicon: Lexicon, framing: Framing) -> tuple["Codec", "Codec"]:
        return (
            cls(lexicon.source_pipeline, framing.source, framing.max_source_unit),
            cls(lexicon.target_pipeline, framing.target, framing.max_target),
        )

    def encode(self, unit: str | Sequence[str], where: str) -> Tokens:
        """A raw line, or its pieces. ``where`` names it in an error."""
        if isinstance(unit, str):
            check_length(unit, where)
        elif not all(isinstance(piece, str) and " " not in piece for piece in unit):
            raise InputError(f"{where}: a unit is one string, or a list of subword pieces, which hold no spaces")
        tokens = self.vocabulary.encode(self.split(unit) if isinstance(unit, str) else unit)
        if len(tokens.ids) > self.max_tokens:
            raise InputError(
                f"{where}: {len(tokens.ids):,} tokens, but the model takes at most {self.max_tokens:,}; "
                "give one sentence per line, or pass --split-sentences to ctx-fairseq translate"
            )
        return tokens

    def split(self, line: str) -> list[str]:
        return [] if is_blank(line) else self._split(line)

    def decode(self, ids: np.ndarray) -> str:
        """The text of one unit's ids, which end in ``</s>``."""
        return self.join(self.vocabulary.pieces(Tokens(ids[:-1], {})))

    def join(self, pieces: Sequence[str]) -> str:
        return self.pipeline.decode(pieces) if self.pipeline else " ".join(pieces)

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


def warn_about_paragraphs(lines: Iterable[tuple[str, str]]) -> None:
    """Models learn from sentences, and leave parts of a paragraph out. Takes each line with its place in the input."""
    places = [
        where
        for where, line in lines
        if len(re.findall("[.!?。！？؟।]", line)) >= PARAGRAPH_SENTENCES - 1  # most lines are spared the real test
        and len(split_sentences(line)) >= PARAGRAPH_SENTENCES
    ]
    if places:
        logger.warning(
            "%s: a paragraph of %d or more sentences%s, of which the model may leave some out; "
            "ctx-fairseq translate --split-sentences translates them one by one",
            places[0],
            PARAGRAPH_SENTENCES,
            f" (the first of {len(places):,})" if len(places) > 1 else "",
        )
