"""Running an experiment's commands with records, locks and progress, or printing them for a dry run."""

import functools
import gc
import io
import logging
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from importlib.metadata import entry_points
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from tqdm import tqdm

from ctx_preprocessing.errors import InputError, failure_message
from ctx_preprocessing.files import StrPath, write_text

from .records import Record, digests

Command = list[StrPath]


class Step(NamedTuple):
    """A command, and what decides whether it has to run: the files that it reads and makes, and ``flags``."""

    command: Command
    record: Path
    reads: Sequence[Path]
    makes: Sequence[Path]
    say: str = ""
    flags: Sequence[str] = ()
    replaces: Sequence[Path] = ()  # what has to be deleted before the command runs
    log: Path | None = None  # gets all that the command prints
    stdout: Path | None = None


class ShellWord(str):
    """A word of a dry run that the shell is to expand, so it is not quoted."""


class Runner:
    """Runs the steps that are not done. With ``overwrite``, it deletes what was made in another way.

    A runner that ``is_dry`` runs and writes nothing. It collects the commands in ``script``, as lines for a shell.
    """

    def __init__(self, overwrite: bool = False, is_dry: bool = False) -> None:
        self.overwrite, self.is_dry, self.script = overwrite, is_dry, list[str]()

    def step(self, step: Step) -> None:
        """Run the command, unless its record shows that its outputs, as they are now, were made in the same way."""
        if self.is_dry:
            self.script.append(_quoted(step.command) + (f" > {_quoted([step.stdout])}" if step.stdout else ""))
            return
        earlier, now = Record.load(step.record), Record.of(step.flags, step.reads, step.makes)
        if not earlier or earlier.changes(now) or list(earlier.outputs.values()) != list(now.outputs.values()):
            print(step.say, end="\n" * bool(step.say), file=sys.stderr)
            _delete(step.replaces)
            printed = self.call(step.command, step.log)
            if step.stdout:
                with write_text(step.stdout) as stream:
                    stream.write(printed)
            else:
                print(printed, end="", file=sys.stderr)
            now.outputs.update(digests(step.makes))
        if now != earlier:  # also if the same files are in another place
            now.save(step.record)

    def call(self, command: Command, log: Path | None = None) -> str:
        """Run a command and return its output, or append that to ``log`` with its messages."""
        if self.is_dry:
            self.script.append(_quoted(command))
            return ""
        status, printed = (_call_here if self.runs_here(command) else _call_apart)(command, log)
        if status and log:
            end = [line[:1000] for line in log.read_text("utf-8").splitlines()[-3:]]
            raise InputError("\n".join([f"{command[0]} failed; see {log}, which ends:", *end]))
        if status:  # it has told the user why
            raise InputError(f"{command[0]} {command[1]} failed")
        return printed

    def runs_here(self, command: Command) -> bool:
        """Whether the command runs in this process, which saves it the seconds of importing torch and fairseq.

        ``prepare`` needs neither, and its workers would run the caller's script again. On a GPU, this process would
        hold on to memory that the next training needs.
        """
        if command[0] not in ("ctx-fairseq", "fairseq-generate") or command[1] == "prepare":
            return False
        import torch

        return not torch.cuda.is_available()

    def make_folder(self, folder: Path) -> None:
        self.call(["mkdir", "-p", folder]) if self.is_dry else folder.mkdir(parents=True, exist_ok=True)

    def claim(self, path: Path, wanted: Record, folder: Path, results: Sequence[Path] = ()) -> None:
        """Record at ``path`` what ``folder`` is made from. If that was something else, stop or delete its work."""
        conflict = wanted.conflict(path, folder)
        if conflict and self.overwrite and self.is_dry:
            self.call(["rm", "-rf", "--", folder, *results])
        elif conflict and self.overwrite:
            _delete([*results, folder])
        elif conflict and (path.exists() or not self.is_dry):  # a dry run's own commands leave no record
            raise InputError(f"{conflict}. Choose another --name or --work, or delete it with --overwrite")
        if not self.is_dry:
            wanted.save(path)

    @contextmanager
    def locked(self, path: Path, wait: bool = True) -> Iterator[None]:
        """The lock is a hidden file beside ``path``. Commands inherit it, so one that outlives a kill holds it."""
        lock = FileLock(path.with_name(f".{path.name}.lock"), on_acquired=lambda file: os.set_inheritable(file, True))
        try:
            if not self.is_dry:
                lock.acquire(timeout=0)
        except Timeout:
            if not wait:
                raise InputError(f"{path} is in use by another recipe; wait for it, or choose another --name") from None
            print(f"waiting for another recipe to finish {path}", file=sys.stderr)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()


def _call_apart(command: Command, log: Path | None) -> tuple[int, str]:
    """The exit status and output of a new process. This environment's programs come first, activated or not."""
    gc.collect()  # frees the models of earlier steps
    env = {**os.environ, "PATH": os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])}
    pipe, stderr = subprocess.PIPE, subprocess.STDOUT if log else None
    with subprocess.Popen(command, stdout=pipe, stderr=stderr, env=env, close_fds=False, errors="replace") as child:
        if log and child.stdout:
            follow(child.stdout, log)
        printed = child.communicate()[0]
    return child.returncode, printed


def _call_here(command: Command, log: Path | None) -> tuple[int, str]:
    """As `_call_apart`, but in this process: the program gets arguments, streams and a root logger of its own."""
    root, printed = logging.root, io.StringIO()
    with ExitStack() as afterwards:
        if log:
            file = afterwards.enter_context(open(log, "a", encoding="utf-8", errors="replace", buffering=1))
            afterwards.enter_context(redirect_stderr(file))
        afterwards.enter_context(redirect_stdout(file if log else printed))
        afterwards.callback(setattr, sys, "argv", sys.argv)
        afterwards.callback(setattr, root, "handlers", root.handlers)
        afterwards.callback(root.setLevel, root.level)
        sys.argv, root.handlers = list(map(str, command)), []
        status = _exit_status(_program(sys.argv[0]))
    if status == 130:  # how ctx-fairseq ends after Ctrl-C
        raise KeyboardInterrupt
    return status, printed.getvalue()


@functools.cache
def _program(name: str) -> Callable[..., int | None]:
    return next(iter(entry_points(group="console_scripts", name=name))).load()


def _exit_status(program: Callable[..., int | None]) -> int:
    """Run the program that ``sys.argv`` names, and show its error as its own process would."""
    try:
        if sys.argv[0] == "ctx-fairseq":
            return program(sys.argv[1:]) or 0
        logging.basicConfig(format="%(asctime)s | %(levelname)s | %(name)s | %(message)s", level="INFO", force=True)
        return program() or 0
    except SystemExit as end:
        return int(bool(end.code))
    except Exception as error:
        message = failure_message(error)
        print(f"ctx_fairseq: error: {message}" if message else traceback.format_exc().rstrip(), file=sys.stderr)
        return 1


def follow(lines: Iterable[str], log: Path) -> None:
    """Append a command's output to ``log``. Show training's progress as a bar on a terminal, or a line each minute."""
    bar, total, name, first, shown = None, 0, log.parent.name, (0, 0.0), -float("inf")
    with open(log, "a", encoding="utf-8", buffering=1) as file:
        for line in lines:
            file.write(line)
            if match := re.search(r"'max_update': (\d+)", line):  # fairseq begins with its configuration
                total = total or int(match[1])
            if not (total and (match := re.search(r'train_inner.*num_updates(?:=|": ")(\d+)', line))):
                continue
            done, now = int(match[1]), time.monotonic()
            if bar is None:  # the pace is taken from here on, so neither starting up nor an earlier part counts
                bar, first = tqdm(desc=name, initial=done, total=total, unit=" updates", disable=None), (done, now)
            elif not bar.disable:
                bar.update(done - bar.n)
            elif done > first[0] and now - shown >= 60:
                left, shown = (total - done) * (now - first[1]) / (done - first[0]), now
                print(f"[{name}] update {done} of {total}, {tqdm.format_interval(left)} left", file=sys.stderr)
    if bar is not None:
        bar.close()


def _quoted(command: Command) -> str:
    return " ".join(word if isinstance(word, ShellWord) else shlex.quote(os.fspath(word)) for word in command)


def _delete(paths: Iterable[Path]) -> None:
    for path in paths:
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
