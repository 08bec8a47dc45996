"""Changes to fairseq 0.12.2 and its dependencies. They are made in memory, in two stages.

1. Importing fairseq gets only what it needs to run on current Python, torch and numpy (`hook`). The file
   ``ctx_fairseq_startup.pth`` sees to that for every program in the environment.
2. `activate` adds what ctx_fairseq itself promises (`activation`). It is called when our task, one
   of our commands or one of our checkpoints is used, and lasts until the process ends.

Nothing in this package imports torch or fairseq until it is called.
"""

import importlib
import os
import sys
from collections.abc import Callable
from types import SimpleNamespace

from ctx_preprocessing.errors import InputError

from . import hook
from .activation import activate
from .hook import Finder, collector_paused, finish_import

__all__ = ["Finder", "activate", "collector_paused", "import_fairseq_quietly", "import_user_plugin", "install"]


def install(register_plugin: Callable[[], None]) -> None:
    """Make sure that fairseq is mended and the plugin registered, also where the start-up hook is not installed."""
    hook.register_plugin = register_plugin
    if "fairseq" in sys.modules:
        finish_import()
    elif Finder not in sys.meta_path:
        sys.meta_path.insert(0, Finder)


def import_fairseq_quietly() -> None:
    """Import fairseq without letting it configure the root logger, which it does unless that has a handler."""
    import logging

    logging.root.addHandler(handler := logging.NullHandler())
    try:
        importlib.import_module("fairseq")
    finally:
        logging.root.removeHandler(handler)


def import_user_plugin(folder: str) -> None:
    """Import a user's own fairseq plugin, as fairseq's ``--user-dir`` does."""
    import_fairseq_quietly()
    from fairseq.utils import import_user_module

    try:
        import_user_module(SimpleNamespace(user_dir=folder))
    except (ImportError, FileNotFoundError) as error:
        raise InputError(f"--user-dir {folder}: {error if os.path.exists(folder) else 'no such folder'}") from None
