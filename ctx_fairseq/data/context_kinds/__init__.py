"""Kinds of context beyond the earlier units. Each is a module here, and an entry in `KINDS`.

The entry gives it a flag of ``fairseq-train`` and of ``windows``, a place in checkpoints, and ids for its markers.
"""

from collections.abc import Mapping
from typing import Any

from .base import NO_MARKER, ContextKind, UnitPairs
from .following import Following
from .speakers import SpeakerTags

# Only ever add to the end: the order gives the markers their ids, which checkpoints depend on.
KINDS: list[type[ContextKind]] = [Following, SpeakerTags]


def chosen_kinds(settings: Mapping[str, Any]) -> tuple[ContextKind, ...]:
    """The kinds that ``settings``, such as ``{"following": 1}``, turn on. Other keys are ignored."""
    return tuple(kind(settings[kind.name]) for kind in KINDS if settings.get(kind.name))


def marker_symbols(kinds: tuple[ContextKind, ...]) -> tuple[str, ...]:
    """The markers that get ids: those of all kinds up to the last in use, so that each always has the same id."""
    count = max((KINDS.index(type(kind)) + 1 for kind in kinds), default=0)
    return tuple(symbol for kind in KINDS[:count] for symbol in kind.markers)
