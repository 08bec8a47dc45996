"""Everything that mends fairseq 0.12.2 or its dependencies, in memory and only once fairseq is imported.

``ctx_fairseq_startup.pth`` sends the import of fairseq to `Finder`. Every task gets the mends that make fairseq run,
and the safe reading and copying of checkpoints. The others act through hooks that only ``context_translation`` has.
"""

import functools
import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import FileFinder, ModuleSpec
from types import ModuleType
from typing import Any

PACKAGE = "ctx_fairseq"


def install() -> None:
    """See to it that fairseq is mended and the plugin registered, also where the start-up hook is not installed."""
    if "fairseq" in sys.modules:
        _after_import()
    elif Finder not in sys.meta_path:
        sys.meta_path.insert(0, Finder)


def import_fairseq_quietly() -> None:
    """Two of fairseq's modules configure the root logger as they load, unless it has a handler."""
    import logging

    logging.root.addHandler(handler := logging.NullHandler())
    try:
        importlib.import_module("fairseq")
    finally:
        logging.root.removeHandler(handler)


class Finder:
    """An import hook that finds fairseq as usual, and runs the mends around its ``__init__``."""

    _searching = False

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "fairseq" or cls._searching:
            return None
        cls._searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            cls._searching = False
        if spec is not None and spec.origin is not None:
            _wrap(spec.loader, "exec_module", _import_fairseq)
        return spec


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Replace ``owner.name`` by ``wrapper``, which gets the original as its first argument."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    setattr(owner, name, wrapped)


# Getting fairseq to import


def _import_fairseq(execute: Callable[[ModuleType], None], module: ModuleType) -> None:
    import dataclasses
    import typing
    import warnings

    import torch

    if not hasattr(FileFinder, "find_module"):  # Python 3.12 dropped it; hydra finds its plugins with it
        FileFinder.find_module = lambda self, name: self.find_spec(name).loader  # type: ignore
    sys.modules.setdefault("typing.io", typing)  # Python 3.13 dropped it; antlr4 imports it
    if not hasattr(torch.jit, "script"):  # torch 2.16 dropped it; fairseq uses it as a decorator
        torch.jit.script = lambda function, *args, **kwargs: function  # type: ignore

    dataclass = dataclasses.dataclass
    _wrap(dataclasses, "dataclass", _hashable_dataclass)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "`torch.jit.script` is deprecated")  # a user cannot act on it
            importlib.import_module("hydra.conf")
            execute(module)
    finally:
        dataclasses.dataclass = dataclass
    _after_import()


def _hashable_dataclass(dataclass: Callable[..., Any], cls: Any = None, /, **options: Any) -> Any:
    """Python 3.11 refuses unhashable field defaults, and fairseq and hydra use their dataclasses as such."""
    if cls is None:
        return functools.partial(_hashable_dataclass, dataclass, **options)
    cls = dataclass(cls, **options)
    if cls.__hash__ is None and cls.__module__.partition(".")[0] in ("fairseq", "hydra"):
        cls.__hash__ = object.__hash__
    return cls


def _after_import() -> None:
    _mend_fairseq()
    # When one of our own modules is importing fairseq, registering now would import that module half-built.
    ours = [module for name, module in sys.modules.copy().items() if name.startswith(f"{PACKAGE}.")]
    if not any(getattr(module.__spec__, "_initializing", False) for module in ours):
        sys.modules[PACKAGE].register()


@functools.cache
def _mend_fairseq() -> None:
    from fairseq import checkpoint_utils, hub_utils, utils
    from fairseq.file_io import PathManager
    from fairseq.trainer import Trainer

    _allow_checkpoint_types()
    for name, module in sys.modules.copy().items():
        if name.startswith("fairseq."):
            vars(module).setdefault("eval", _evaluate_data)
    _wrap(utils, "import_user_module", _import_user_module)
    _wrap(checkpoint_utils, "load_checkpoint_to_cpu", _read_checkpoint)
    _wrap(checkpoint_utils, "load_checkpoint", _start_training)
    _wrap(Trainer, "state_dict", _checkpoint_state)
    _wrap(Trainer, "save_checkpoint", _save_checkpoint)
    _wrap(PathManager, "copy", _copy_whole)
    _wrap(sys, "excepthook", _report_error)
    hub_utils.GeneratorHubInterface.__new__ = _new_hub_interface


def _import_user_module(original: Callable[[Any], None], args: Any) -> None:
    """``--user-dir ctx_fairseq`` means the installed package, from any folder and however the path is spelled."""
    from pathlib import PurePath

    if PurePath(getattr(args, "user_dir", None) or "").name == PACKAGE:
        sys.modules[PACKAGE].register()
    else:
        original(args)


def _new_hub_interface(cls: type, cfg: Any = None, task: Any = None, models: Any = None) -> object:
    """``from_pretrained`` names its interface class outright; let the task choose a subclass."""
    chosen = getattr(task, "hub_interface", cls)
    return object.__new__(chosen if issubclass(chosen, cls) else cls)


def _report_error(original: Callable[..., None], kind: type, error: BaseException, traceback: Any) -> None:
    """In fairseq's programs, show the user's own mistakes as one line."""
    from ctx_preprocessing.errors import InputError

    ours = isinstance(error, InputError) or (isinstance(error, OSError) and PACKAGE in " ".join(sys.argv[1:]))
    if ours and "fairseq_cli" in sys.modules:
        print(f"{PACKAGE}: error: {error}", file=sys.stderr)
    else:
        original(kind, error, traceback)


# Reading checkpoints without running their code


def _allow_checkpoint_types() -> None:
    """Let ``weights_only`` accept the plain data that fairseq stores: namespaces, and numpy values for BLEU."""
    import argparse

    import numpy as np
    import torch

    rebuilders = [np.zeros(1).__reduce__()[0], np.int64(0).__reduce__()[0]]
    dtypes = [type(np.dtype(kind)) for kind in (np.int32, np.int64, np.float32, np.float64)]
    allowed: list[Any] = [argparse.Namespace, np.ndarray, np.dtype, *rebuilders, *dtypes]
    torch.serialization.add_safe_globals(allowed)


def _evaluate_data(text: str) -> Any:
    """Stand in for ``eval``, which fairseq calls on settings that a checkpoint supplies: allow literals and sums."""
    import ast

    from ctx_preprocessing.errors import InputError

    if not isinstance(text, str):
        raise TypeError("eval() needs a string")  # fairseq's eval_bool counts on this
    data = (ast.Expression, ast.Constant, ast.List, ast.Tuple, ast.Dict, ast.Set, ast.Load, ast.BinOp, ast.UnaryOp)
    arithmetic = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.USub)
    tree = ast.parse(text.strip(), mode="eval")
    if not all(isinstance(node, data + arithmetic) for node in ast.walk(tree)):
        raise InputError(f"the setting {text!r} is code, not a value, and will not be run")
    return eval(compile(tree, "<setting>", "eval"), {"__builtins__": {}})


def _read_checkpoint(original: Callable[..., Any], path: str, *args: Any, **kwargs: Any) -> Any:
    from ctx_preprocessing.errors import InputError
    from ctx_preprocessing.stored import checked_as

    try:
        state = original(path, *args, **kwargs)
        if getattr(state["cfg"].task, "_name", None) == "context_translation":
            checked_as("checkpoint", state.get("task_state"), str(path))  # later flags would fail less clearly
        return state
    except Exception as error:  # a damaged file can fail anywhere in torch's reader or fairseq's upgrades
        if isinstance(error, InputError) or (isinstance(error, OSError) and error.filename):
            raise
        if "Unsupported global" in str(error) or "unsupported GLOBAL" in str(error):
            raise InputError(f"{path}: holds Python objects that could run code, and is not loaded") from error
        raise InputError(f"{path}: truncated, damaged or not a fairseq checkpoint") from error


# Training that survives a kill


def _start_training(original: Callable[..., Any], cfg: Any, trainer: Any, **kwargs: Any) -> Any:
    """Check the checkpoint before fairseq hides the cause of a mismatch, and do not train a finished run further."""
    if not hasattr(trainer.task, "begin_training"):
        return original(cfg, trainer, **kwargs)
    import logging

    trainer.task.begin_training(trainer.cfg, trainer.get_model())
    extra_state, iterator = original(cfg, trainer, **kwargs)
    updates, patience = trainer.get_num_updates(), _patience()
    if updates:
        patience.update(extra_state.get("patience", {}))
    if 0 < trainer.cfg.optimization.max_update <= updates or 0 < cfg.patience <= patience.get("num_runs", 0):
        logging.getLogger(PACKAGE).info("training had already finished, at update %d", updates)
        raise SystemExit(0)
    return extra_state, iterator


def _patience() -> dict[str, Any]:
    """The ``--patience`` counter, which fairseq keeps as attributes of a function and never saves."""
    program = sys.modules.get("fairseq_cli.train", sys.modules["__main__"])
    return getattr(getattr(program, "should_stop_early", None), "__dict__", {})


def _checkpoint_state(original: Callable[[Any], dict[str, Any]], trainer: Any) -> dict[str, Any]:
    state = original(trainer)
    if hasattr(trainer.task, "amend_checkpoint"):
        state["extra_state"]["patience"] = dict(_patience())
        trainer.task.amend_checkpoint(state)
    return state


def _save_checkpoint(original: Callable[..., None], trainer: Any, filename: str, extra_state: Any) -> None:
    """Write through `save_checkpoint`, so that a full disk gives one message and leaves no scrap."""
    if not hasattr(trainer.task, "amend_checkpoint") or trainer.cfg.checkpoint.write_checkpoints_asynchronously:
        return original(trainer, filename, extra_state)
    from fairseq.utils import move_to_cpu

    from ctx_fairseq.checkpoints import save_checkpoint

    state = move_to_cpu(trainer.state_dict())
    state["extra_state"].update(extra_state)
    if trainer.should_save_checkpoint_on_current_rank:
        save_checkpoint(state, filename)


def _copy_whole(original: Callable[..., Any], src_path: str, dst_path: str, overwrite: bool = False) -> Any:
    """fairseq writes ``checkpoint_last.pt`` by a plain copy, which a kill would truncate."""
    if "://" in src_path + dst_path or not overwrite:
        return original(src_path, dst_path, overwrite)
    from ctx_preprocessing.files import atomic_path

    with atomic_path(dst_path) as scratch:
        return original(src_path, str(scratch), overwrite)
