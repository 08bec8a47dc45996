"""Finding the checkpoint that a run resumes or fine-tunes, and checking that it fits the run's flags."""

from dataclasses import replace
from typing import Any

import torch
from fairseq import utils
from torch import Tensor

from ctx_fairseq.data.checkpoints import identity_of, read_checkpoint, starting_point
from ctx_fairseq.data.context_kinds import KINDS
from ctx_fairseq.data.folder import DataFolder
from ctx_fairseq.data.identity import Identity, require_same_symbols, require_stock_tables
from ctx_fairseq.data.lexicon import Lexicon
from ctx_fairseq.data.windows import Framing, Window
from ctx_preprocessing.errors import InputError

from . import checks
from .config import default, kind_settings


def identity_from_flags(cfg: Any, root: Any = None) -> Identity:
    """The model that ``fairseq-train`` is asked for. ``root`` is all of its flags."""
    window = Window.parse(cfg.context, cfg.context_marker, kind_settings(cfg))
    checks.check_marker(cfg, window)
    lexicon = _lexicon(cfg)
    if lexicon.source_pipeline is None and hasattr(root, "checkpoint"):
        lexicon = _inherited(lexicon, root.checkpoint)
    return Identity(window, lexicon, cfg.segment_embeddings, cfg.max_source_positions, cfg.max_target_positions)


def reconcile(cfg: Any, state: dict[str, Any]) -> tuple[Identity, Window]:
    """A checkpoint's identity, and the window to use. One of fairseq's own tasks leaves no state: that is 1+1."""
    identity = Identity.from_state(state) if state else Identity(Window(), _lexicon(cfg))
    checks.check_flags_fit(cfg, identity)
    if cfg.max_source_positions != default("max_source_positions"):
        identity = replace(identity, max_source=cfg.max_source_positions)
    if cfg.max_target_positions != default("max_target_positions"):
        identity = replace(identity, max_target=cfg.max_target_positions)
    return identity, identity.window if cfg.context is None else identity.window.narrowed(cfg.context)


def _inherited(lexicon: Lexicon, options: Any) -> Lexicon:
    """A folder from ``fairseq-preprocess`` has no tokenizer, so the model keeps that of the one it starts from."""
    path, _ = starting_point(options)
    earlier = identity_of(read_checkpoint(path), path) if path else None
    if earlier is None:
        return lexicon
    require_same_symbols(earlier.lexicon, lexicon, f"{path} and this run")
    return earlier.lexicon


def _lexicon(cfg: Any) -> Lexicon:
    if not cfg.data:
        raise InputError(
            "the checkpoint was not trained with --task context_translation, so it carries no vocabulary; "
            "ctx-fairseq import CKPT --data DATA_BIN -o model.pt makes one that does"
        )
    return DataFolder(utils.split_paths(cfg.data)[0], cfg.source_lang, cfg.target_lang).lexicon


_SEGMENTS = ("encoder.embed_tokens.segment_embedding", "encoder.embed_tokens.segment_embedding_ahead")


def check_starting_point(root: Any, model: Any, identity: Identity, marks: str | None) -> None:
    """Name what differs between this run and the checkpoint that it starts from; fairseq would hide the cause.

    ``root`` is all of fairseq's flags, and ``marks`` the digest of ``--focus``'s marks.
    A run is resumed as it was; fine-tuning needs only the same symbols.
    """
    path, resumes = starting_point(root.checkpoint)
    if path is None:
        return
    state, which = read_checkpoint(path), f"{path} and this run"
    earlier = identity_of(state, path)
    if earlier and resumes:
        earlier.require_same(identity, which)
        if marks and state["extra_state"].get("focus_marks") not in (None, marks):
            raise InputError(
                f"{path} was trained on other marks than the data has now; run ctx-fairseq focus with its earlier "
                "flags, or start from this checkpoint with --finetune-from-model and a new --save-dir"
            )
        checks.about_resuming(path, state["cfg"], root)
    elif earlier:
        require_same_symbols(earlier.lexicon, identity.lexicon, which)
        if root.task.context is None and earlier.window != identity.window:
            raise InputError(f"{path} is a {earlier.window} model; say with --context which window to train")
        checks.about_fine_tuning(path, earlier, identity)
    elif resumes and state.get("last_optimizer_state", {}).get("state"):
        raise InputError(
            f"{path} is from another task, whose optimizer state has no rows for the markers; "
            "start from it with --finetune-from-model and a new --save-dir"
        )
    else:
        require_stock_tables(state["model"], identity.lexicon, which)
    if resumes and "last_optimizer_state" not in state and not root.checkpoint.no_save_optimizer_state:
        raise InputError(f"{path} has no optimizer state to resume from; start from it with --finetune-from-model")
    wanted = model.state_dict()
    for name, value in fit_parameters(state["model"], wanted, identity).items():
        if name in wanted and value.shape != wanted[name].shape:
            raise InputError(
                f"{which} differ in their architecture or vocabulary: {name} is "
                f"{tuple(value.shape)} against {tuple(wanted[name].shape)}"
            )
    if earlier and (odd := sorted(name for name in state["model"].keys() ^ wanted.keys() if "segment_" not in name)):
        raise InputError(f"{which} differ in their architecture: only one has {odd[0]}")


def fit_on_loading(identity: Identity, model: Any, saved: dict[str, Tensor], *_: Any) -> None:
    """A hook that runs before a model loads the ``saved`` parameters, and applies `fit_parameters` to them."""
    fitted = fit_parameters(saved, model.state_dict(), identity)
    saved.clear()
    saved.update(fitted)


def fit_parameters(saved: dict[str, Tensor], wanted: dict[str, Tensor], identity: Identity) -> dict[str, Tensor]:
    """The ``saved`` parameters of a model with the same symbols, with their tables resized for this model's markers.

    A new marker or segment embedding starts at zero, and each ``cc_x`` as ``x``.
    """
    framing, most_markers = Framing.of(identity.window, identity.lexicon), sum(len(kind.markers) for kind in KINDS)
    fitted = {name: value for name, value in saved.items() if name not in _SEGMENTS}
    for name, table in fitted.items():
        if name not in wanted or table.shape == wanted[name].shape or table.shape[1:] != wanted[name].shape[1:]:
            continue
        is_source = name.startswith("encoder.") and not name.startswith("encoder.target_table.")
        token_ids = framing.source if is_source else framing.target
        rows = token_ids.rows_in(len(table), most_markers) if table.dim() else None
        if rows is not None and len(rows) == len(wanted[name]):
            fitted[name] = _resized(table, len(table) + 1)[rows]  # row -1 is zero
    for name in wanted.keys() & _SEGMENTS:
        fitted[name] = _resized(saved.get(name, wanted[name][:0]), len(wanted[name]))
    return fitted


def _resized(table: Tensor, rows: int) -> Tensor:
    """Cut to ``rows``, or filled up with zeros."""
    return torch.cat([table[:rows], table.new_zeros(max(rows - len(table), 0), *table.shape[1:])])
