"""Search, scoring, and translating whole documents."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .._released.generation import *
