"""The task ``context_translation``."""

from typing import TYPE_CHECKING

from .. import criterions
from . import context_translation

if TYPE_CHECKING:
    from .._released.tasks import *

__all__ = ["context_translation", "criterions"]
