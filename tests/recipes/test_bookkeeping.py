"""The records, locks and choices behind the recipes, with plain files in the place of models."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from ctx_fairseq.runs.__main__ import main
from ctx_fairseq.runs.folders import locked, work_folder
from ctx_fairseq.runs.records import parse_flags
from ctx_fairseq.runs.results import report_flags
from ctx_fairseq.runs.steps import show_progress
from ctx_fairseq.runs.unrecorded import training_changes
from ctx_preprocessing.errors import InputError
from support.programs import training_flags


def write(path, text=""):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return Path(path)


@pytest.fixture
def books(capfd):
    def call(line, flags="", status=0):
        action, path, *rest = shlex.split(line)
        assert main([action, path, "--flags=" + "\n".join(flags.split()), *rest]) == status
        return "".join(capfd.readouterr())

    return call


def test_a_step_is_redone_exactly_when_its_files_or_flags_differ(books):
    def ran(source="in", flags="--beam 4"):
        return "ran" in books(f"step record.json --reads {source} --makes out --say ran -- cp {source} out", flags)

    write("in", "one")
    assert [ran(), ran(), ran(flags="--beam=4 --log-interval 5")] == [True, False, False]
    assert not ran(write("elsewhere/in", "one"))
    assert ran(write("in", "two")) and ran(flags="--beam 5") and ran()
    write("out", "edited")
    assert ran() and Path("out").read_text() == "two"


def test_a_failed_step_shows_its_log_and_is_not_taken_for_done(books):
    line = "step record.json --makes out --log log -- sh -c 'echo the cause; exit 3'"
    assert "the cause\nerror: sh failed; see log" in books(line, status=1)
    assert not Path("record.json").exists()


def test_a_run_is_never_replaced_unasked(books):
    line = f"claim run/records/run.json --reads {write('train.de', 'one')} --makes run result.txt"
    books(line, "--typo")
    books(line, "--max-update 10")  # nothing was saved, so there is nothing to protect
    model, result = write("run/model.pt"), write("result.txt")
    books(line, "--max-update 20 --tensorboard-logdir board")
    assert "--max-update was 20 and is now 10" in books(line, "--max-update 10", status=1)
    assert "--weight-decay was not given and is now 1" in books(line, "--max-update 20 --weight-decay 1", status=1)
    assert "kept" in books(f"{line} --keep --overwrite", "--weight-decay 1")
    for unfair in ("--focus 0.5", "--clean", "--max-update 30 --weight-decay 1"):
        assert "Choose another --name" in books(f"{line} --keep", unfair, status=1)
    write("train.de", "two")
    assert "train.de differs" in books(f"{line} --keep", "--max-update 20", status=1)
    assert model.exists() and result.exists()
    books(f"{line} --overwrite", "--max-update 20")
    assert not model.exists() and not result.exists()


def test_a_baseline_that_trained_on_other_marks_is_no_control(books):
    rules, gain = write("rules/train.focus.json", "[1]"), write("gain/train.focus.json", "[2]")
    line = "claim run/records/run.json --makes run --keep --reads"
    books(f"{line} {rules}", "--focus 1")
    write("run/model.pt")
    assert "kept" in books(f"{line} {rules}", "--focus 1 --dropout 0")
    assert "train.focus.json differs" in books(f"{line} {gain}", "--focus 1", status=1)


@pytest.mark.parametrize(
    ("more", "changes"),
    [("", []), ("--weight-decay 0.05", ["--weight-decay was 0.0 and is now 0.05"]), ("--seed 2", ["--seed was 1"])],
)
def test_a_run_without_a_record_is_judged_by_its_checkpoint(checkpoint, more, changes):
    flags = parse_flags(training_flags("", "elsewhere", f"--context 2+1 {more}", 80).split())
    found = training_changes(checkpoint("2+1"), flags)
    assert [text[: len(start)] for text, start in zip(found, changes, strict=True)] == changes


def test_pairs_and_corpora_get_folders_of_their_own():
    def folder(corpus, text, pair="de-en", **named):
        return str(work_folder(Path("runs/c"), pair, [write(f"{corpus}/train.de", text)], **named))

    assert [folder("a/c", "one"), folder("a/c", "edited"), folder("moved/c", "edited")] == ["runs/c"] * 3
    assert [folder("moved/c", "edited", "en-de"), folder("b/c", "other")] == ["runs/c-en-de", "runs/c-de-en"]
    assert folder("d/c", "third").startswith("runs/c-de-en-") and folder("b/c", "other") == "runs/c-de-en"
    write("runs/c/data-joint/train.de-en.de.idx")
    with pytest.raises(InputError, match="holds systems for de-en"):
        folder("a/c", "one", "en-de", is_named=True)


def test_a_lock_lasts_as_long_as_its_reader():
    with subprocess.Popen([sys.executable, "-m", "ctx_fairseq.runs", "lock", "run"], stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"\n"
        with locked(Path("another")), pytest.raises(InputError, match="in use by another"), locked(Path("run")):
            pass
        holder.stdout.close()
        with locked(Path("run"), wait=True):
            assert holder.wait() == 0


def test_a_report_leaves_out_what_is_stale(books, caplog):
    text = write("test.de", "one")

    def result(name, seed, ending=".jsonl.gz", flags="--beam 4"):
        run, out = f"w/seed{seed}/models/{name}", write(f"w/seed{seed}/test/{name}{ending}")
        model = write(f"{run}/model.pt", "weights")
        books(f"step {run}/records/test{ending}.json --reads {model} {text} --makes {out} -- true", flags)
        return str(out)

    result("old-text", 1)
    write("test.de", "two")
    good, baseline = [result("2+2", 1), result("2+2", 2)], result("baseline", 1)
    result("baseline", 2, flags="--beam 1")
    result("retrained", 1), write("w/seed1/models/retrained/model.pt", "others")
    os.utime(write("w/seed1/test/unrecorded.jsonl.gz"), (0, 0)), write("w/seed1/models/unrecorded/model.pt")
    shuffled = [result("2+2", seed, ".shuffled.txt") for seed in (1, 2)]
    result("2+2", 1, ".cxmi.json")  # of one seed only
    flags = report_flags(Path("w"), "test", ["1", "2"], text, text, "utf-8", [text])
    assert flags == ["--system", "baseline", baseline, "--system", "2+2", *good, "--shuffled", "2+2", *shuffled]
    assert len(caplog.records) == 4


def test_progress_gives_the_time_left(capsys, monkeypatch):
    monkeypatch.setattr("ctx_fairseq.runs.steps.time", type("Clock", (), {"monotonic": iter([50, 60, 70]).__next__}))
    show_progress([f"INFO | train_inner | loss=3, num_updates={done}, lr=1" for done in (100, 200, 300)], 1000, "2+2")
    assert capsys.readouterr().err == "[2+2] update 200 of 1000, 01:20 left\n"
