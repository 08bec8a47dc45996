"""Fitting a fairseq model to the task, and a checkpoint of another window to the model."""

from dataclasses import replace
from functools import partial
from typing import Any

import torch
from fairseq.models.lstm import LSTMEncoder
from torch import Tensor

from ..data.batches import Collation
from ..identity import Identity
from ..models.ctx_lstm import ContextLSTM
from ..models.segments import add_segment_embeddings

_SEGMENTS = "encoder.embed_tokens.segment_embedding"


def adapt_model(model: Any, identity: Identity, precision: str, collation: Collation) -> Collation:
    """Prepare a newly built model, and return ``collation`` with what this model wants of a batch."""
    if hasattr(model, "set_precision"):
        model.set_precision(precision)
    if identity.segment_embeddings:
        add_segment_embeddings(model, len(identity.lexicon.source_symbols), identity.window.source)
    for module in model.modules():
        if hasattr(module, "can_use_fastpath"):  # it calls private functions of torch 1.12
            module.can_use_fastpath = False
    model.register_load_state_dict_pre_hook(partial(_fit_on_loading, identity))

    # fairseq's LSTM would move the padding to the right itself, and its attention would not line up with the source.
    if isinstance(model.encoder, LSTMEncoder):
        model.encoder.left_pad = False
    if isinstance(model.encoder, LSTMEncoder) or isinstance(model, ContextLSTM):
        collation = replace(collation, left_pad=False)
    return replace(collation, spellings=collation.spellings or getattr(model, "reads_spellings", False))


def ask_for_attention(model: Any) -> None:
    """Several of fairseq's decoders return none unless ``--print-alignment`` is given."""
    for module in model.modules():
        if hasattr(module, "need_attn"):  # fairseq-generate has set it to None
            module.need_attn = True


def _fit_on_loading(identity: Identity, model: Any, saved: dict[str, Tensor], *_: Any) -> None:
    saved.update(fitted := fit_parameters(saved, model.state_dict(), identity))
    if _SEGMENTS not in fitted:
        saved.pop(_SEGMENTS, None)


def fit_parameters(saved: dict[str, Tensor], wanted: dict[str, Tensor], identity: Identity) -> dict[str, Tensor]:
    """Resize the tables of a model that had the same symbols, but no markers or other ones.

    A new break, mask or segment embedding starts at zero, and each ``cc_x`` as ``x``.
    """
    fitted = {name: value for name, value in saved.items() if name != _SEGMENTS}
    if _SEGMENTS in wanted:
        fitted[_SEGMENTS] = _resized(saved.get(_SEGMENTS, wanted[_SEGMENTS][:0]), len(wanted[_SEGMENTS]))
    for name, table in fitted.items():
        if name not in wanted or table.shape == wanted[name].shape or table.shape[1:] != wanted[name].shape[1:]:
            continue
        is_source = name.startswith("encoder.") and not name.startswith("encoder.target_table.")
        words = len(identity.lexicon.source_symbols if is_source else identity.lexicon.target_symbols)
        if table.dim() and {len(table), len(wanted[name])} <= {words, words + 2, 2 * words + 2}:
            fitted[name] = torch.cat([_resized(table, words + 2), table[:words]])[: len(wanted[name])]
    return fitted


def _resized(table: Tensor, rows: int) -> Tensor:
    return torch.cat([table[:rows], table.new_zeros(max(rows - len(table), 0), *table.shape[1:])])
