"""The window, dictionaries and tokenizer that a checkpoint stores, so that it needs no flags or data folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ctx_preprocessing.errors import InputError
from ctx_preprocessing.stored import checked_as, newest

from .context_kinds import KINDS
from .lexicon import Lexicon
from .windows import MAX_POSITIONS, Window

SUBTITLE_SENTENCES = 3  # in a unit; assumed of a checkpoint that does not say


@dataclass(frozen=True)
class Identity:
    """A model's window, vocabulary and limits. It is stored as the checkpoint's ``task_state``."""

    window: Window
    lexicon: Lexicon
    segment_embeddings: bool = False
    max_source: int = MAX_POSITIONS
    max_target: int = MAX_POSITIONS
    sentences: int = 0  # the most in a training unit, rare ones aside; 0 for a model that was trained elsewhere
    writes_context: bool = True  # False after --context-discount 0, so that its target context has to be forced

    def to_state(self) -> dict[str, Any]:
        return {
            "format_version": newest("checkpoint"),
            "context": str(self.window),
            "context_marker": self.window.marker,
            "context_kinds": self.window.settings,
            "segment_embeddings": self.segment_embeddings,
            "max_source_positions": self.max_source,
            "max_target_positions": self.max_target,
            "unit_sentences": self.sentences,
            "writes_context": self.writes_context,
            "lexicon": self.lexicon.to_state(),
        }

    @classmethod
    def from_state(cls, state: Any, where: str = "the checkpoint") -> "Identity":
        checked_as("checkpoint", state, where, context=str, context_marker=str, segment_embeddings=bool, lexicon=dict)
        checked_as("checkpoint", state, where, max_source_positions=int, max_target_positions=int)
        kinds = state.get("context_kinds", {})  # version 1 had none
        if not isinstance(kinds, dict) or not kinds.keys() <= {kind.name for kind in KINDS}:
            raise InputError(f"{where}: has a kind of context that this release does not know: {kinds}")
        lexicon = Lexicon.from_state(state["lexicon"], where)
        return cls(
            Window.parse(state["context"], state["context_marker"], kinds),
            lexicon,
            state["segment_embeddings"],
            state["max_source_positions"],
            state["max_target_positions"],
            state.get("unit_sentences", 0 if lexicon.is_pretrained else SUBTITLE_SENTENCES),
            state.get("writes_context", True),
        )

    @property
    def flags(self) -> dict[str, Any]:
        """The training flags that made the model what it is, with their values."""
        return {
            "--context": str(self.window),
            "--context-marker": self.window.marker,
            **{kind.flag(): self.window.settings.get(kind.name, kind.default) for kind in KINDS},
            "--segment-embeddings": self.segment_embeddings,
        }

    def require_same(self, other: "Identity", which: str) -> None:
        """Refuse two models that do not read and write the same things. ``which`` names them in the error."""
        for flag, ours in self.flags.items():
            if ours != (theirs := other.flags[flag]):
                raise InputError(f"{which} differ in {flag}: {ours} against {theirs}")
        require_same_symbols(self.lexicon, other.lexicon, which)


@dataclass(frozen=True)
class Budget:
    """What one run's training did, with that of the model that it was tuned from. All counts include ``before``'s."""

    updates: int
    windows: int
    target_tokens: int
    before: "Budget | None" = None

    def __str__(self) -> str:
        return f"{self.target_tokens:,} target tokens in {self.updates:,} updates"


def require_same_symbols(ours: Lexicon, theirs: Lexicon, which: str) -> None:
    """Refuse two lexicons in which an id would mean different things."""
    languages = [f"{lexicon.source_lang}-{lexicon.target_lang}" for lexicon in (ours, theirs)]
    if languages[0] != languages[1]:
        raise InputError(f"{which} differ in their languages: {languages[0]} against {languages[1]}")
    for side, one, other in (
        ("source", ours.source_symbols, theirs.source_symbols),
        ("target", ours.target_symbols, theirs.target_symbols),
    ):
        if one != other:
            raise InputError(
                f"{which} differ in their {side} vocabulary ({len(one):,} and {len(other):,} symbols); "
                "ctx-fairseq prepare --like CKPT prepares data with a checkpoint's vocabulary"
            )


def require_stock_tables(parameters: Mapping[str, Any], lexicon: Lexicon, which: str) -> None:
    """A model of fairseq's own task has one row for each symbol. Spare rows would be mistaken for our markers."""
    for part, symbols in (("encoder", lexicon.source_symbols), ("decoder", lexicon.target_symbols)):
        rows = len(parameters.get(f"{part}.embed_tokens.weight", symbols))
        if rows != len(symbols):
            raise InputError(
                f"{which} do not belong together: the {part} has {rows:,} symbols, and the dictionary {len(symbols):,}"
            )
