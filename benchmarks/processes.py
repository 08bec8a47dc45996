"""Running the installed commands, and measuring their time and memory."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

Command = Sequence[str | Path]

# A process starts with its parent's peak memory, so the measured one is the child of this small one.
_LAUNCHER = """
import os, resource, sys
report, cap, *command = sys.argv[1:]
if int(cap):
    resource.setrlimit(resource.RLIMIT_DATA, (int(cap), int(cap)))
_, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
with open(report, "w") as stream:
    print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), file=stream)
sys.exit(status != 0)
"""


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int  # of the largest process

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.cpu_seconds:.1f} s of CPU, {self.peak_bytes / 1e6:.0f} MB"


@contextmanager
def running(command: Command, folder: Path, threads: int = 1, **streams: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """Start a command of this environment. When the block ends, it and its children are killed without warning."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "OMP_NUM_THREADS": str(threads)}
    with subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True, **streams) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def measure(command: Command, folder: Path, threads: int = 1, memory_cap: int = 0) -> Usage:
    """Run a command to its end, with at most ``memory_cap`` bytes allocated. If it fails, exit with its output."""
    with tempfile.TemporaryFile() as log, tempfile.NamedTemporaryFile("r") as report:
        launcher = [sys.executable, "-S", "-c", _LAUNCHER, report.name, str(memory_cap), *command]
        start = time.perf_counter()
        with running(launcher, folder, threads, stdout=log, stderr=log) as process:
            if process.wait():
                log.seek(0)
                sys.exit(f"{command[0]} failed:\n{log.read().decode(errors='replace')[-3000:]}")
        cpu_seconds, peak = report.read().split()
        return Usage(time.perf_counter() - start, float(cpu_seconds), int(peak))
