"""Importing this package registers the criterion context_cross_entropy."""

from . import context_cross_entropy

__all__ = ["context_cross_entropy"]
