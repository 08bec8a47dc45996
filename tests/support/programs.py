"""fairseq's programs and ours, run in this process."""

import contextlib
import importlib
import io
import logging
import os
import shlex
import subprocess
import sys
from pathlib import Path
from unittest import mock

import torch

from ctx_fairseq import cli
from support.device import CPU_FLAG

TASK = "--user-dir ctx_fairseq --task context_translation"
OURS = "--arch ctx_lstm_tiny --criterion context_cross_entropy"
NO_DROPOUT = "--dropout 0 --recurrent-dropout 0"
TRANSFORMER = (
    "--arch transformer --encoder-layers 1 --decoder-layers 1 --encoder-embed-dim 32 --decoder-embed-dim 32 "
    "--encoder-ffn-embed-dim 32 --decoder-ffn-embed-dim 32 --encoder-attention-heads 2 --decoder-attention-heads 2"
)
LSTM = (
    "--arch lstm --encoder-embed-dim 32 --decoder-embed-dim 32 --decoder-out-embed-dim 32 --encoder-hidden-size 32 "
    "--decoder-hidden-size 32 --encoder-bidirectional"
)
SCHEDULE = f"--optimizer adam --lr 0.01 --clip-norm 5 --batch-size 32 --num-workers 0 --no-epoch-checkpoints {CPU_FLAG}"


def fairseq(line, stdin=""):
    """Run ``fairseq-PROGRAM FLAGS``, and give what it printed and logged."""
    program, *flags = shlex.split(line)
    module, printed = importlib.import_module(f"fairseq_cli.{program}"), io.StringIO()
    root, handler = logging.getLogger(), logging.StreamHandler(printed)
    level = root.level
    root.setLevel(logging.INFO)
    with (
        contextlib.ExitStack() as afterwards,
        mock.patch.multiple(sys, argv=[program, *flags], stdin=io.StringIO(stdin)),
        mock.patch.object(root, "handlers", [handler]),
        contextlib.redirect_stdout(printed),
    ):
        afterwards.callback(root.setLevel, level)
        module.cli_main()
    return printed.getvalue()


def ours(line):
    """Run ``ctx-fairseq COMMAND``, which must succeed, and give what it printed."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert cli.main(shlex.split(line)) == 0
    return printed.getvalue()


# Each program writes its arguments and its input to files, asks this process to run it, and shows what that printed.
_FORWARDING = """
forward() { printf '%s\\0' "$@" > .arguments; cat > .input; echo >&$ASK; read -u $ANSWER; cat .output; }
ctx-fairseq() { forward ctx-fairseq "$@"; }
fairseq-train() { forward train "$@"; }
"""


def run_script(script):
    """Run a bash script and give what it printed. Its ``ctx-fairseq`` and ``fairseq-train`` run in this process."""
    (asked, ask), (answered, answer) = os.pipe(), os.pipe()
    command = ["bash", "-euo", "pipefail", "-c", f"ASK={ask} ANSWER={answered}{_FORWARDING}exec > .printed\n{script}"]
    with (
        subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=(ask, answered)) as shell,
        open(asked) as questions,
        open(answer, "w", buffering=1) as answers,
    ):
        os.close(ask), os.close(answered)
        for _ in questions:
            program, *flags = Path(".arguments").read_text("utf-8").split("\0")[:-1]
            with open(".input", encoding="utf-8") as given, mock.patch("sys.stdin", given):
                printed = fairseq(shlex.join([program, *flags])) if program == "train" else ours(shlex.join(flags))
            Path(".output").write_text(printed, "utf-8")
            answers.write("\n")
    assert shell.returncode == 0
    return Path(".printed").read_text("utf-8")


def training_flags(data, folder, flags, updates):
    """Later flags override earlier ones. Without an ``--arch``, the model is ours."""
    model = "" if "--arch" in flags else OURS
    return f"{data} {TASK} {model} {SCHEDULE} --precision fp32 --save-dir {folder} --max-update {updates} {flags}"


def train(data, folder, flags="", updates=4):
    fairseq(f"train {training_flags(data, folder, flags, updates)}")
    return Path(folder, "checkpoint_last.pt")


def generate(data, checkpoint, flags=""):
    return fairseq(f"generate {data} {TASK} --path {checkpoint} --precision fp32 {CPU_FLAG} {flags}")


def interactive(data, checkpoint, lines, flags=""):
    line = f"interactive {data} {TASK} --path {checkpoint} --precision fp32 {CPU_FLAG} {flags}"
    return fairseq(line, stdin="".join(f"{line}\n" for line in lines))


def column(printed, kind, field=-1):
    """A field of the lines of one kind, such as ``H``, in corpus order."""
    rows = [line.split("\t") for line in printed.splitlines() if line.startswith(f"{kind}-")]
    return [row[field] for row in sorted(rows, key=lambda row: int(row[0][2:]))]


def lines_of(path):
    return Path(path).read_text(encoding="utf-8").splitlines()


def write_lines(path, lines):
    Path(path).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def parameters(checkpoint):
    return torch.load(checkpoint, "cpu", weights_only=True)["model"]
