"""Everything that turns text into ids and back. A data folder holds it, and so does each checkpoint."""

from dataclasses import dataclass, field
from typing import Any

from ctx_preprocessing.errors import InputError
from ctx_preprocessing.pipeline import Pipeline
from ctx_preprocessing.stored import FORMAT_VERSION, checked

SPECIAL_SYMBOLS = ("<s>", "<pad>", "</s>", "<unk>")
EOS = SPECIAL_SYMBOLS.index("</s>")
UNK = SPECIAL_SYMBOLS.index("<unk>")


@dataclass(frozen=True)
class Lexicon:
    """A symbol's position is its id, as in fairseq's dictionary. A ``fairseq-preprocess`` folder has no pipelines."""

    source_lang: str
    target_lang: str
    source_symbols: list[str] = field(repr=False)
    target_symbols: list[str] = field(repr=False)
    source_pipeline: Pipeline | None = field(default=None, repr=False)
    target_pipeline: Pipeline | None = field(default=None, repr=False)

    def to_state(self) -> dict[str, Any]:
        """Plain values, which load with ``weights_only=True``."""
        return {
            "format_version": FORMAT_VERSION,
            "source_lang": self.source_lang,
            "target_lang": self.target_lang,
            "source_symbols": "\n".join(self.source_symbols),
            "target_symbols": "\n".join(self.target_symbols),
            "source_pipeline": self.source_pipeline and self.source_pipeline.to_state(),
            "target_pipeline": self.target_pipeline and self.target_pipeline.to_state(),
        }

    @classmethod
    def from_state(cls, state: Any, where: str = "stored vocabulary") -> "Lexicon":
        """The inverse of :meth:`to_state`. ``where`` names the file in an error."""
        checked(state, where, source_lang=str, target_lang=str, source_symbols=str, target_symbols=str)
        checked(state, where, source_pipeline=(dict, type(None)), target_pipeline=(dict, type(None)))
        source, target = state["source_symbols"].split("\n"), state["target_symbols"].split("\n")
        if any(tuple(symbols[: len(SPECIAL_SYMBOLS)]) != SPECIAL_SYMBOLS for symbols in (source, target)):
            raise InputError(f"{where}: damaged (a dictionary does not start with {' '.join(SPECIAL_SYMBOLS)})")
        source_pipeline, target_pipeline = (
            None if state[key] is None else Pipeline.from_state(state[key], where)
            for key in ("source_pipeline", "target_pipeline")
        )
        return cls(state["source_lang"], state["target_lang"], source, target, source_pipeline, target_pipeline)
