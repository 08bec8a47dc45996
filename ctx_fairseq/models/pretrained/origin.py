"""The Hugging Face model behind a checkpoint: how to rebuild it, and how its token ids map to ours."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

import torch
from torch import Tensor

from ctx_fairseq.compat import collector_paused
from ctx_fairseq.data.identity import Identity
from ctx_fairseq.data.lexicon import SPECIAL_SYMBOLS
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.pretrained import NEEDS_EXTRA
from ctx_preprocessing.stored import checked_as, newest

# The class of each supported ``model_type``. NLLB is an M2M-100 model with another tokenizer.
MODEL_CLASSES = {
    "t5": "T5ForConditionalGeneration",
    "marian": "MarianMTModel",
    "mbart": "MBartForConditionalGeneration",
    "m2m_100": "M2M100ForConditionalGeneration",
}


def require_transformers() -> Any:
    try:
        import transformers
    except ImportError:
        raise InputError(NEEDS_EXTRA) from None
    return transformers


@collector_paused()
def model_class(model_type: str) -> Any:
    return getattr(require_transformers(), MODEL_CLASSES[model_type])


def empty_model(config: dict[str, Any]) -> Any:
    """transformers' model for a configuration, with its parameters left uninitialised for a checkpoint to fill."""
    cls = model_class(config["model_type"])
    from transformers.initialization import no_init_weights

    with no_init_weights():
        return cls(cls.config_class.from_dict(config, attn_implementation="eager"))


@contextmanager
def quiet(failure: str) -> Iterator[None]:
    """Hold back transformers' advice and loading reports, and turn its errors into one line after ``failure``.

    The libraries under it raise too many types to list: for a full disk, tokenizers raises a bare Exception.
    """
    logging = require_transformers().logging
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    if not sys.stderr.isatty():
        logging.disable_progress_bar()
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        reason = " ".join(str(error).strip().partition("\n")[0].split()) or type(error).__name__
        raise InputError(f"{failure}: {reason}") from None
    finally:
        logging.set_verbosity(verbosity)


NO_ROW = -1
CLOSED = -1000.0  # a logit whose probability is 0 in any precision; -inf would break label smoothing
_T5_POSITIONS = 512  # its positions are relative, but it was trained on no more

# The tables with a row for each id, by their names in a checkpoint. Up to three of them are one tensor.
SOURCE_TABLE, TARGET_TABLE = "encoder.embed_tokens.weight", "decoder.stack.embed_tokens.weight"
OUTPUT_TABLE, OUTPUT_BIAS = "decoder.output_projection.weight", "decoder.output_projection.bias"
TABLES = (SOURCE_TABLE, TARGET_TABLE, OUTPUT_TABLE, OUTPUT_BIAS)


@dataclass(frozen=True)
class Numbering:
    """One side's ids: ``<s> <pad> </s> <unk>``, the model's other rows in their own order, then the markers."""

    size: int  # the rows of the model's own table
    special_rows: list[int]  # where it has those four symbols, or NO_ROW
    break_row: int = NO_ROW

    def symbol_rows(self) -> list[int]:
        """The model's own row for each symbol of the lexicon."""
        moved = {*self.special_rows, self.break_row}
        return [*self.special_rows, *(row for row in range(self.size) if row not in moved)]

    def rows(self, ids: int, identity: Identity) -> Tensor:
        """The row in transformers' model for each of a dictionary's ``ids``, or NO_ROW.

        A marker that the model lacks gets a new row at the end, but only if ``identity``'s windows hold it.
        """
        symbols = self.symbol_rows()
        rows = torch.tensor([*symbols, self.break_row, *[NO_ROW] * (ids - len(symbols) - 1)])
        is_used = torch.arange(ids) > len(symbols) + 1  # the markers after the mask exist only where they are used
        is_used[len(symbols)] = identity.window.marker == "break" and identity.window.source > 1
        is_new = is_used & (rows == NO_ROW)
        rows[is_new] = self.size + torch.arange(int(is_new.sum()))
        return rows

    def renumbered(self, table: Tensor) -> Tensor:
        """The model's own table in our order, with a row for the break and one for the mask."""
        rows = torch.tensor([*self.symbol_rows(), self.break_row, NO_ROW])
        result = table[rows]
        result[rows == NO_ROW] = new_rows(table, int((rows == NO_ROW).sum()), seed=0)
        return result


def new_rows(table: Tensor, count: int, seed: int) -> Tensor:
    """Embeddings for new symbols, drawn like the table's own so that they differ even if it stays frozen."""
    if table.dim() == 1:  # a bias
        return table.new_zeros(count)
    noise = torch.randn(count, table.size(1), generator=torch.Generator().manual_seed(seed))
    spread, mean = torch.std_mean(table[len(SPECIAL_SYMBOLS) :], dim=0)
    return mean + spread * noise.to(table)


@dataclass(frozen=True)
class Origin:
    """Stored as JSON among the model's flags. Token ids are ours."""

    config: dict[str, Any]  # transformers' configuration, as it was
    generation: dict[str, Any]  # the settings of its `generate`, for export
    source: Numbering
    target: Numbering
    shares_embeddings: bool  # whether the encoder and the decoder read one table
    ties_output: bool  # whether the output layer is the decoder's table
    decoder_start: list[int]  # what the decoder reads in place of fairseq's first </s>
    source_suffix: list[int]  # what the encoder reads after the source's </s>
    tokenizer_bytes: int  # the size of the zipped tokenizer files, which lie among the parameters

    def position_limits(self) -> tuple[int, int]:
        """The most source and target tokens in a window, leaving room for those that the model adds."""
        positions = self.config.get("max_position_embeddings", _T5_POSITIONS)
        return positions - len(self.source_suffix), positions - len(self.decoder_start) + 1

    @property
    def writes_pad(self) -> bool:
        """Whether ``<pad>`` is in the softmax. Marian has no such word: transformers added a zero row to start from."""
        return self.config["model_type"] != "marian"

    def to_json(self) -> str:
        """``$`` is escaped, since fairseq's configuration would take ``${...}`` for a reference to another flag."""
        return json.dumps({"format_version": newest("origin"), **asdict(self)}).replace("$", r"\u0024")

    @classmethod
    def from_json(cls, text: str) -> "Origin":
        where = "the checkpoint's description of its pretrained model"
        try:
            state = checked_as("origin", json.loads(text), where)
            del state["format_version"]
            return cls(**{**state, "source": Numbering(**state["source"]), "target": Numbering(**state["target"])})
        except (json.JSONDecodeError, TypeError, KeyError):
            raise InputError(f"{where} is damaged") from None
