"""What needs a fresh interpreter: the installed programs, two training processes, and the recipes."""

import os
import shlex
import subprocess
import sysconfig
from pathlib import Path

import pytest
import torch

from support.programs import NO_DROPOUT, TASK, lines_of, ours, parameters, train, training_flags, write_lines

RECIPES = Path(__file__).parents[1] / "recipes"


def run(line, status=0):
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    environment["PATH"] = sysconfig.get_path("scripts") + os.pathsep + environment["PATH"]
    done = subprocess.run(shlex.split(line), env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.mark.parametrize("imports", ["fairseq, ctx_fairseq", "ctx_fairseq, fairseq"])
def test_the_packages_import_in_either_order(imports):
    done = run(
        f"python -c 'import {imports}; print(*fairseq.tasks.TASK_REGISTRY, *fairseq.models.ARCH_MODEL_REGISTRY)'"
    )
    assert {"context_translation", "ctx_lstm_small"} <= set(done.stdout.split())


def test_fairseqs_programs_show_a_mistake_without_a_traceback(data, checkpoint):
    done = run(f"fairseq-generate {data} {TASK} --path {checkpoint('2+2')} --context 3+3", status=1)
    assert "error: --context 3+3 conflicts with the checkpoint" in done.stderr and "Traceback" not in done.stderr


def test_two_processes_equal_one_with_twice_the_batches(word_data):
    like = train(word_data, "like", updates=1)
    for lang in ("de", "en"):  # only one batch has a rare word, and the last update of an epoch has one batch
        write_lines(f"few.{lang}", ["Wo ist die Quorzel?", "", *["sie?"] * 9])
    ours(f"prepare -s de -t en --like {like} --train few --valid few --out few-data")
    flags = f"--context 2+2 {NO_DROPOUT} --batch-size 2 --required-batch-size-multiple 1 --optimizer sgd --lr 0.1"
    run(
        "torchrun --nproc-per-node 2 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1 "
        f"--no-python fairseq-train {training_flags('few-data', 'two', flags, 5)} "
        "--distributed-world-size 2 --distributed-backend gloo --ddp-backend legacy_ddp"
    )
    alone = parameters(train("few-data", "one", f"{flags} --update-freq 2", 5))
    torch.testing.assert_close(parameters("two/checkpoint_last.pt"), alone, atol=1e-5, rtol=1e-4)


def test_a_recipe_goes_from_text_to_a_report_and_resumes(corpus, source):
    line = f"{RECIPES}/2+2.sh {corpus} --profile demo --updates 24 --work 'my runs'"
    assert "BLEU" in run(line).stdout
    results, model = Path("my runs/seed1/test"), Path("my runs/seed1/models/2+2/model.pt")
    assert len(lines_of(results / "2+2.txt")) == len(source) and (results / "report.html").exists()
    written = model.stat().st_mtime_ns
    assert "BLEU" in run(line).stdout and model.stat().st_mtime_ns == written
    run(f"{line} --search '--max-len-b 1' --no-report")
    assert max(len(text.split()) for text in lines_of(results / "2+2.txt")) == 1


@pytest.mark.parametrize("flags", ["--seed x", "--profile none", "--devices 7", "--name a.big", "--frobnicate"])
def test_a_recipe_names_a_wrong_flag(corpus, flags):
    assert flags.split()[0] in run(f"{RECIPES}/baseline.sh {corpus} {flags}", status=1).stderr
