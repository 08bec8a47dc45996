"""Failures of the machine. The GPU's are mocks, with the texts of torch's errors."""

import importlib
import io
import logging
import os
import runpy
import subprocess
import sys
from unittest import mock

import pytest
import torch

import ctx_fairseq
from ctx_fairseq.cli import COMMANDS, main
from ctx_fairseq.plugin.task import ContextTranslationTask
from support.processes import ROOT
from support.programs import train

NO_MEMORY = torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB")
NO_KERNELS = RuntimeError("CUDA error: no kernel image is available for execution on the device")


@pytest.mark.parametrize(("error", "cause"), [(NO_MEMORY, "too little free memory"), (NO_KERNELS, "no kernels")])
def test_a_command_says_how_to_ask_for_the_cpu(command, checkpoint, corpus, error, cause):
    line, move = f"translate {checkpoint('1+1')} {corpus}/test.de --beam 1 --max-len-b 2", torch.nn.Module.to

    def to(model, device, *args, **kwargs):
        if "cuda" in str(device):
            raise error
        return move(model, device, *args, **kwargs)

    with mock.patch("torch.cuda.is_available", lambda: True), mock.patch("torch.nn.Module.to", to):
        message = command(line, fails=True)
        assert cause in message and "--cpu" in message
        assert command(f"{line} --cpu")


def test_a_bug_keeps_its_traceback(command):
    with (
        mock.patch("ctx_fairseq.cli.models.run_average", side_effect=RuntimeError("a bug")),
        pytest.raises(RuntimeError),
    ):
        command("average a.pt -o b.pt")


def test_training_stops_if_the_first_batch_does_not_fit(data, capsys):
    failing = mock.patch.object(ContextTranslationTask, "train_step", side_effect=NO_MEMORY)
    with failing, pytest.raises(torch.OutOfMemoryError) as raised:
        train(data, "model", "--max-epoch 1")
    sys.excepthook(raised.type, raised.value, raised.tb)
    assert capsys.readouterr().err.endswith("or use the CPU with --cpu\n")


def test_python_3_14_is_refused_before_pip_learns_the_dependencies():
    pytest.importorskip("setuptools.command.build_py")
    with mock.patch("sys.version_info", (3, 14, 0)), pytest.raises(SystemExit, match="needs Python 3.10 to 3.13"):
        runpy.run_path(str(ROOT / "setup.py"))


def test_standard_output_is_utf_8_in_any_locale():
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    with mock.patch("sys.stdout", stream), mock.patch("ctx_fairseq.cli.folders.run_windows", lambda _: print("Tür ▁")):
        assert main(["windows", "data"]) == 0
    assert stream.buffer.getvalue().decode() == "Tür ▁\n"


needs_full_device = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")


@needs_full_device
def test_a_log_on_a_full_disk_gives_one_line(capsys):
    ctx_fairseq.register()
    importlib.import_module("fairseq_cli")
    with open("/dev/full", "wb", buffering=0) as device:
        handler = logging.StreamHandler(io.TextIOWrapper(device))
        for _ in range(3):
            handler.handle(logging.makeLogRecord({"msg": "an update"}))
    assert capsys.readouterr().err == "ctx_fairseq: cannot write the log: No space left on device\n"


@needs_full_device
def test_output_on_a_full_disk_gives_one_line(corpus):
    line = f"{sys.executable} -m ctx_fairseq evaluate {corpus}/test.en --reference {corpus}/test.en --bootstrap 0"
    environment = {**os.environ, "PYTHONUNBUFFERED": ""}
    with open("/dev/full", "w") as device:
        done = subprocess.run(line.split(), stdout=device, stderr=subprocess.PIPE, text=True, env=environment)
    assert (done.returncode, done.stderr) == (1, "ctx-fairseq evaluate: error: [Errno 28] No space left on device\n")


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_prints_its_help(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert capsys.readouterr().out.startswith(f"usage: ctx-fairseq {name}")
