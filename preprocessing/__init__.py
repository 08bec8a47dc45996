"""Raw text to subword tokens and back. Installed as ``ctx_preprocessing``; needs neither torch nor fairseq."""

from typing import TYPE_CHECKING

from ._released.finder import MovedModules as _MovedModules

if TYPE_CHECKING:
    from ._released.top import *

_MovedModules.install()
