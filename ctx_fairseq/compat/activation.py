"""Patches to fairseq that apply only once our task, commands or checkpoints are in use.

Training survives a kill, no code runs from checkpoints, errors are one line, and input is read in whole lines.
"""

import functools
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from ctx_preprocessing.errors import InputError, failure_message


def wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Replace ``owner.name`` by ``wrapper``, which gets the original as its first argument."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    setattr(owner, name, wrapped)


def make_training_resumable() -> None:
    from fairseq import checkpoint_utils
    from fairseq.file_io import PathManager
    from fairseq.trainer import Trainer

    wrap(checkpoint_utils, "load_checkpoint", _start_training)
    wrap(Trainer, "_log_oom", _out_of_memory)
    wrap(Trainer, "state_dict", _checkpoint_state)
    wrap(Trainer, "save_checkpoint", _save_checkpoint)
    wrap(PathManager, "copy", _copy_whole)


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
        logging.getLogger("ctx_fairseq").info("training had already finished, at update %d", updates)
        raise SystemExit(0)
    return extra_state, iterator


def _out_of_memory(original: Callable[..., None], trainer: Any, error: RuntimeError) -> None:
    """fairseq skips a batch that does not fit on the GPU, and would do so for ever if none fits."""
    if hasattr(trainer.task, "begin_training") and trainer.get_num_updates() == 0:
        raise error
    original(trainer, error)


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
    """Let the task write the file, so that a full disk gives one message and leaves no scrap."""
    if not hasattr(trainer.task, "amend_checkpoint") or trainer.cfg.checkpoint.write_checkpoints_asynchronously:
        return original(trainer, filename, extra_state)
    from fairseq.utils import move_to_cpu

    state = move_to_cpu(trainer.state_dict())
    state["extra_state"].update(extra_state)
    if trainer.should_save_checkpoint_on_current_rank:
        trainer.task.save_checkpoint(state, filename)


def _copy_whole(original: Callable[..., Any], src_path: str, dst_path: str, overwrite: bool = False) -> Any:
    """fairseq writes ``checkpoint_last.pt`` by a plain copy, which a kill would truncate."""
    if "://" in src_path + dst_path or not overwrite:
        return original(src_path, dst_path, overwrite)
    from ctx_preprocessing.files import atomic_path

    with atomic_path(dst_path) as scratch:
        return original(src_path, str(scratch), overwrite)


def activate() -> None:
    """Make the changes of this module. Calling it again does nothing."""
    _change_fairseq()
    for name in ("fairseq_cli.interactive", "__main__"):  # the latter with `python -m fairseq_cli.interactive`
        program: Any = sys.modules.get(name)
        if getattr(getattr(program, "__spec__", None), "name", None) == "fairseq_cli.interactive":
            program.buffered_read = _read_buffers


@functools.cache
def _change_fairseq() -> None:
    import logging

    from fairseq import checkpoint_utils, hub_utils

    for name, module in sys.modules.copy().items():
        if name.startswith("fairseq."):
            vars(module).setdefault("eval", _evaluate_data)
    wrap(checkpoint_utils, "load_checkpoint_to_cpu", _explain_bad_checkpoints)
    wrap(sys, "excepthook", _report_error)
    wrap(logging.Handler, "handleError", _report_lost_log)
    hub_utils.GeneratorHubInterface.__new__ = _new_hub_interface
    make_training_resumable()


def _evaluate_data(text: str) -> Any:
    """Stand in for ``eval``, which fairseq calls on settings that a checkpoint supplies: allow literals and sums."""
    import ast

    if not isinstance(text, str):
        raise TypeError("eval() needs a string")  # fairseq's eval_bool counts on this
    data = (ast.Expression, ast.Constant, ast.List, ast.Tuple, ast.Dict, ast.Set, ast.Load, ast.BinOp, ast.UnaryOp)
    arithmetic = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.USub)
    tree = ast.parse(text.strip(), mode="eval")
    if not all(isinstance(node, data + arithmetic) for node in ast.walk(tree)):
        raise InputError(f"the setting {text!r} is code, not a value, and will not be run")
    return eval(compile(tree, "<setting>", "eval"), {"__builtins__": {}})


def _explain_bad_checkpoints(original: Callable[..., Any], path: str, *args: Any, **kwargs: Any) -> Any:
    import re

    try:
        state = original(path, *args, **kwargs)
        state["cfg"].task  # noqa: B018  (every fairseq checkpoint has one)
        return state
    except Exception as error:  # a damaged file can fail anywhere in torch's reader or fairseq's upgrades
        if isinstance(error, InputError) or (isinstance(error, OSError) and error.filename):
            raise
        if refused := re.search(r"(?:Unsupported global:|unsupported) GLOBAL (\S+)", str(error)):
            raise InputError(f"{path}: not loaded, because it holds {refused[1]}, which could run code") from error
        raise InputError(f"{path}: truncated, damaged or not a fairseq checkpoint") from error


def _report_error(original: Callable[..., None], kind: type, error: BaseException, traceback: Any) -> None:
    """In fairseq's programs, show what the user can put right as one line."""
    from traceback import walk_tb

    is_fairseqs = any(frame.f_globals.get("__package__") == "fairseq_cli" for frame, _ in walk_tb(traceback))
    if is_fairseqs and (message := failure_message(error)) is not None:
        print(f"ctx_fairseq: error: {message}", file=sys.stderr)
    else:
        original(kind, error, traceback)


def _report_lost_log(original: Callable[..., None], handler: Any, record: Any) -> None:
    """In fairseq's programs, a log on a full disk gives one line, and not a traceback for each entry."""
    error = sys.exc_info()[1]
    if not (isinstance(error, OSError) and "fairseq_cli" in sys.modules):
        original(handler, record)
    elif not getattr(handler, "has_failed", False):
        handler.has_failed = True
        with suppress(OSError):
            print(f"ctx_fairseq: cannot write the log: {error.strerror}", file=sys.stderr)


def _new_hub_interface(cls: type, cfg: Any = None, task: Any = None, models: Any = None) -> object:
    """``from_pretrained`` names its interface class outright; let the task choose a subclass."""
    chosen = getattr(task, "hub_interface", cls)
    return object.__new__(chosen if issubclass(chosen, cls) else cls)


def _read_buffers(path: str, buffer_size: int) -> Iterator[list[str]]:
    """Read the input of ``fairseq-interactive``. Its own reader ends a line at a lone CR, and keeps a BOM."""
    from itertools import islice

    from ctx_preprocessing.files import decode_lines, read_lines
    from ctx_preprocessing.subtitles import refuse_subtitles

    if path != "-":
        if os.path.isfile(path):  # a pipe can be read only once
            refuse_subtitles(list(read_lines(path)), path)
        lines = read_lines(path)
    elif hasattr(sys.stdin, "buffer"):
        typed: Any = SimpleNamespace(read=sys.stdin.buffer.read1)  # type: ignore[union-attr]  # waits for no full block
        lines = decode_lines(typed, "standard input")
    else:  # a caller has put text in its place
        lines = iter(sys.stdin)
    first_lines: list[str] = []
    while buffer := [line.strip() for line in islice(lines, buffer_size)]:
        if len(first_lines) < 100:  # a stream can be checked only as it arrives
            first_lines += buffer
            refuse_subtitles(first_lines, "standard input" if path == "-" else path)
        yield buffer
