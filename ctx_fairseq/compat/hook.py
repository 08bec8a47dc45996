"""Patches that let fairseq run at all, applied in every program that imports it.

An import hook lets fairseq, and the hydra release that it pins, load on current Python. It then mends what would crash
with current torch and numpy, and registers the plugin.
"""

import functools
import gc
import importlib.util
import sys
import typing
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import FileFinder, ModuleSpec
from types import ModuleType
from typing import Any

from .activation import activate, wrap

# Registers our task, models and criterion. They lie above compat, so the package hands this over.
register_plugin: Callable[[], None] = lambda: None  # noqa: E731


@functools.cache
def mend_fairseq() -> None:
    from fairseq import checkpoint_utils, distributed_utils, utils
    from fairseq.modules.transformer_layer import TransformerEncoderLayerBase

    _allow_plain_data()
    wrap(distributed_utils, "_broadcast_object_slow", _broadcast)
    wrap(TransformerEncoderLayerBase, "__init__", _without_fast_path)
    wrap(utils, "import_user_module", _import_user_module)
    wrap(checkpoint_utils, "load_checkpoint_to_cpu", _notice_our_checkpoints)


def _allow_plain_data() -> None:
    """Let torch's ``weights_only`` reader accept the data classes that fairseq's checkpoints hold.

    They are the flags' namespace, the numpy values of ``--eval-bleu``, and the meters of fairseq 0.9 and earlier. A
    pickle names the module of the release that wrote it, so classes that have moved are allowed under both names.
    """
    import argparse

    import numpy as np
    import torch
    from fairseq import meters

    rebuilders = [np.zeros(1).__reduce__()[0], np.int64(0).__reduce__()[0]]
    dtypes = [type(np.dtype(kind)) for kind in (np.int32, np.int64, np.float32, np.float64)]
    allowed: list[Any] = [argparse.Namespace, np.ndarray, np.dtype, *dtypes]
    moved: list[tuple[list[Any], list[str]]] = [
        (rebuilders, ["numpy.core.multiarray", "numpy._core.multiarray"]),
        ([meters.AverageMeter, meters.TimeMeter, meters.StopwatchMeter], ["fairseq.meters", "fairseq.logging.meters"]),
    ]
    for items, modules in moved:
        allowed += [(item, f"{module}.{item.__name__}") for item in items for module in modules]
    torch.serialization.add_safe_globals(allowed)


def _broadcast(original: Callable[..., Any], obj: Any, src_rank: int, group: Any, dist_device: Any) -> Any:
    """Send an object to the other training processes.

    fairseq sends a loaded checkpoint through a second ``torch.load``, which refuses the configuration objects that the
    first process has built. That process read the file with ``weights_only``, so what it sends is plain data.
    """
    import torch.distributed

    objects = [obj]
    torch.distributed.broadcast_object_list(objects, src_rank, group, dist_device)
    return objects[0]


def _without_fast_path(original: Callable[..., None], layer: Any, *args: Any, **kwargs: Any) -> None:
    """In decoding, fairseq's transformer encoder calls a private function of torch 1.12 that has changed since."""
    original(layer, *args, **kwargs)
    layer.can_use_fastpath = False


def _import_user_module(original: Callable[[Any], None], args: Any) -> None:
    """``--user-dir ctx_fairseq`` means the installed package, from any folder and however the path is spelled."""
    from pathlib import PurePath

    if PurePath(getattr(args, "user_dir", None) or "").name == "ctx_fairseq":
        register_plugin()
        activate()
    else:
        original(args)


def _notice_our_checkpoints(original: Callable[..., Any], path: str, *args: Any, **kwargs: Any) -> Any:
    """``from_pretrained`` and ``fairseq-validate`` learn the task from the checkpoint, before they use its settings."""
    state = original(path, *args, **kwargs)
    if getattr(getattr(state.get("cfg"), "task", None), "_name", None) == "context_translation":
        from ctx_preprocessing.stored import checked_as

        register_plugin()
        activate()
        checked_as("checkpoint", state.get("task_state"), str(path))  # a later release's flags would fail less clearly
    return state


_MENDED = ("fairseq", "hydra")  # fairseq-hydra-train imports hydra first


class Finder:
    """Finds fairseq and hydra as usual, and runs the mends around their ``__init__``."""

    _searching = False

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in _MENDED or cls._searching:
            return None
        cls._searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            cls._searching = False
        if spec is not None and spec.origin is not None:
            wrap(spec.loader, "exec_module", _import_fairseq if name == "fairseq" else _import_hydra)
        return spec


def finish_import() -> None:
    """Mend the imported fairseq, and register our task, models and criterion with it."""
    mend_fairseq()
    # When one of our own modules is importing fairseq, registering now would import that module half-built.
    ours = [module for name, module in sys.modules.copy().items() if name.startswith("ctx_fairseq.")]
    if not any(getattr(module.__spec__, "_initializing", False) for module in ours):
        register_plugin()


@contextmanager
def collector_paused() -> Iterator[None]:
    """For large imports. They make little garbage, and Python would spend a fifth of their time looking for it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled and gc.get_count()[0] > 10_000:  # move all the new objects straight to the oldest generation
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()


@collector_paused()
def _import_fairseq(execute: Callable[[ModuleType], None], module: ModuleType) -> None:
    import warnings

    import torch

    if not hasattr(torch.jit, "script"):  # torch 2.16 dropped it; fairseq uses it as a decorator
        torch.jit.script = lambda function, *args, **kwargs: function  # type: ignore
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "`torch.jit.script` is deprecated")  # a user cannot act on it
        _import_on_current_python(execute, module)
    finish_import()


def _import_hydra(execute: Callable[[ModuleType], None], module: ModuleType) -> None:
    _import_on_current_python(execute, module)
    # hydra reports a job's error with an argument that Python 3.10 dropped, which would bury it under a second one.
    internals: Any = importlib.import_module("hydra._internal.utils")
    internals.print_exception = lambda etype, value, tb: sys.excepthook(type(value), value, value.__traceback__)


def _import_on_current_python(execute: Callable[[ModuleType], None], module: ModuleType) -> None:
    import dataclasses

    if not hasattr(FileFinder, "find_module"):  # Python 3.12 dropped it; hydra finds its plugins with it
        FileFinder.find_module = lambda self, name: self.find_spec(name).loader  # type: ignore
    sys.modules.setdefault("typing.io", typing)  # Python 3.13 dropped it; antlr4 imports it
    dataclass = dataclasses.dataclass
    wrap(dataclasses, "dataclass", _hashable_dataclass)
    try:
        execute(module)
    finally:
        dataclasses.dataclass = dataclass


def _hashable_dataclass(dataclass: Callable[..., Any], cls: Any = None, /, **options: Any) -> Any:
    """Python 3.11 refuses unhashable field defaults, and fairseq and hydra use their dataclasses as such."""
    if cls is None:
        return functools.partial(_hashable_dataclass, dataclass, **options)
    cls = dataclass(cls, **options)
    if cls.__hash__ is None and cls.__module__.partition(".")[0] in _MENDED:
        cls.__hash__ = object.__hash__
    return cls
