"""Warnings about training flags that are allowed, but are seldom what was meant."""

import logging
from typing import Any

from ..identity import Identity
from .refusals import option

logger = logging.getLogger(__name__)

_LEARNING = {"context_discount": ("criterion", 1.0), "coword_dropout": ("task", 0.0), "sample_context": ("task", False)}


def _learning_flag(root: Any, name: str) -> Any:
    group, default = _LEARNING[name]
    return default if (value := option(root, group, name)) is None else value


def about_idle_flags(root: Any, identity: Identity) -> None:
    window = identity.window
    for flag, idle in (
        ("--context-discount", _learning_flag(root, "context_discount") != 1 and window.target == 1),
        ("--sample-context", _learning_flag(root, "sample_context") and window.source == 1),
        ("--segment-embeddings", identity.segment_embeddings and window.source == 1),
    ):
        if idle:
            logger.warning("%s has no context to act on with --context %s", flag, window)


def about_resuming(path: str, saved: Any, root: Any) -> None:
    """``saved`` and ``root`` are fairseq's whole configuration, of the checkpoint and of this run."""
    for name in _LEARNING:
        if (before := _learning_flag(saved, name)) != (now := _learning_flag(root, name)):
            logger.warning("resuming %s, which had --%s %s, with %s", path, name.replace("_", "-"), before, now)


def about_fine_tuning(path: str, earlier: Identity, identity: Identity) -> None:
    if earlier.segment_embeddings and not identity.segment_embeddings:
        logger.warning("dropping the segment embeddings of %s; --segment-embeddings keeps them", path)
    if earlier.window.marker == "prefix" != identity.window.marker:
        logger.warning("dropping the cc_ embeddings of %s; --context-marker prefix keeps them", path)
