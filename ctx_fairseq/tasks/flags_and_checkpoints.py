"""What the model is: from the flags in training, and from the checkpoint, checked against them, everywhere else."""

from dataclasses import replace
from typing import Any

from fairseq import utils

from ctx_preprocessing.errors import InputError

from ..data.folder import DataFolder
from ..data.lexicon import Lexicon
from ..data.windows import Window
from ..identity import Identity
from .config import default


def identity_from_flags(cfg: Any) -> Identity:
    window = Window.parse(cfg.context, cfg.context_marker)
    if cfg.segment_embeddings and window.marker == "prefix":
        raise InputError("--segment-embeddings counts breaks, and --context-marker prefix marks context already")
    return Identity(window, _lexicon(cfg), cfg.segment_embeddings, cfg.max_source_positions, cfg.max_target_positions)


def reconcile(cfg: Any, state: dict[str, Any]) -> tuple[Identity, Window]:
    """A checkpoint's identity, and the window to use. One of fairseq's own tasks leaves no state: that is 1+1."""
    identity = Identity.from_state(state) if state else Identity(Window(), _lexicon(cfg))
    for flag, given, stored in (
        ("--context-marker", cfg.context_marker, identity.window.marker),
        ("--source-lang", cfg.source_lang, identity.lexicon.source_lang),
        ("--target-lang", cfg.target_lang, identity.lexicon.target_lang),
        ("--segment-embeddings", cfg.segment_embeddings or None, identity.segment_embeddings),
    ):
        if given not in (None, stored):
            raise InputError(f"{flag} {given} conflicts with the checkpoint, which has {stored}")
    if cfg.max_source_positions != default("max_source_positions"):
        identity = replace(identity, max_source=cfg.max_source_positions)
    if cfg.max_target_positions != default("max_target_positions"):
        identity = replace(identity, max_target=cfg.max_target_positions)
    return identity, identity.window if cfg.context is None else identity.window.narrowed(cfg.context)


def _lexicon(cfg: Any) -> Lexicon:
    if not cfg.data:
        raise InputError(
            "the checkpoint was not trained with --task context_translation, so it carries no vocabulary; "
            "decode it with fairseq-generate and its data folder, or fine-tune it with --finetune-from-model"
        )
    return DataFolder(utils.split_paths(cfg.data)[0], cfg.source_lang, cfg.target_lang).lexicon
