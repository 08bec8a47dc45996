"""Between a user's lines and a model's ids."""

import logging
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from ctx_preprocessing.documents import is_blank
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.limits import MAX_LINE_CHARS
from ctx_preprocessing.tokenization import Tokenization

from ..data.lexicon import Lexicon
from ..data.vocabulary import Tokens, Vocabulary
from ..data.windows import Framing

logger = logging.getLogger(__name__)


class Codec:
    """One side's way in and out. Without a pipeline, text is taken and given as pieces between spaces."""

    def __init__(self, pipeline: Tokenization | None, vocabulary: Vocabulary, max_tokens: int) -> None:
        self.pipeline, self.vocabulary, self.max_tokens = pipeline, vocabulary, max_tokens

    @classmethod
    def pair(cls, lexicon: Lexicon, framing: Framing) -> tuple["Codec", "Codec"]:
        return (
            cls(lexicon.source_pipeline, framing.source, framing.max_source),
            cls(lexicon.target_pipeline, framing.target, framing.max_target),
        )

    def encode(self, unit: str | Sequence[str], where: str) -> Tokens:
        """A raw line, or its pieces. ``where`` names it in an error."""
        if isinstance(unit, str) and len(unit) > MAX_LINE_CHARS:
            raise InputError(f"{where}: line longer than the limit of {MAX_LINE_CHARS:,} characters")
        tokens = self.vocabulary.encode(self.split(unit) if isinstance(unit, str) else unit)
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
