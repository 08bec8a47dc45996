"""Programs run as a user runs them, in a process of their own."""

import os
import shlex
import subprocess
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[2]


def environment():
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    return {**os.environ, "PATH": path, "PYTHONPATH": str(ROOT / "tests"), "OMP_NUM_THREADS": "1"}


def run(line, status=0, stdin=b""):
    done = subprocess.run(shlex.split(line), env=environment(), input=stdin, capture_output=True, timeout=900)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert done.returncode == status, done.stdout + done.stderr
    return done
