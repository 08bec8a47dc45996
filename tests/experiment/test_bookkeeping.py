"""The records, locks and budgets behind an experiment, with plain files in the place of models."""

import logging
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from ctx_fairseq.analysis.quality.budgets import Budget, inequality
from ctx_fairseq.experiment.records import Record, work_folder
from ctx_fairseq.experiment.results import Results, current_endings, current_systems, system_flags
from ctx_fairseq.experiment.runner import Runner, Step, follow
from ctx_preprocessing.errors import InputError


def write(path, text=""):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return Path(path)


def test_a_step_is_redone_exactly_when_its_files_or_flags_differ(capsys):
    def ran(source="in", flags="--beam 4"):
        Runner().step(Step(["cp", source, "out"], Path("record"), [Path(source)], [Path("out")], "ran", flags.split()))
        return "ran" in capsys.readouterr().err

    write("in", "one")
    assert [ran(), ran(), ran(flags="--beam=4 --log-interval 5")] == [True, False, False]
    assert not ran(write("elsewhere/in", "one"))
    assert ran(write("in", "two")) and ran(flags="--beam 5") and ran()
    write("out", "edited")
    assert ran() and Path("out").read_text() == "two"


def test_a_failed_step_shows_its_log_and_is_not_taken_for_done():
    with pytest.raises(InputError, match="sh failed; see log, which ends:\nthe cause"):
        Runner().step(Step(["sh", "-c", "echo the cause; exit 3"], Path("record"), [], [Path("out")], log=Path("log")))
    assert not Path("record").exists()


def test_a_command_in_this_process_fails_as_its_own_process_would_and_leaves_no_trace(capsys, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("subprocess.Popen", None)
    before = sys.argv, logging.root.handlers[:], logging.root.level
    with pytest.raises(InputError, match="^ctx-fairseq average failed"):
        Runner().call(["ctx-fairseq", "average", "none.pt", "-o", "mean.pt"])
    assert capsys.readouterr().err == "ctx-fairseq average: error: none.pt: no such checkpoint\n"
    with pytest.raises(InputError, match="(?s)see log, which ends:.*required"):
        Runner().call(["ctx-fairseq", "average", "none.pt"], Path("log"))
    monkeypatch.setattr("ctx_fairseq.cli.models.run_average", mock.Mock(side_effect=[KeyError(7), KeyboardInterrupt]))
    with pytest.raises(InputError, match="(?s)see log, which ends:.*KeyError: 7"):
        Runner().call(["ctx-fairseq", "average", "none.pt", "-o", "mean.pt"], Path("log"))
    with pytest.raises(KeyboardInterrupt):
        Runner().call(["ctx-fairseq", "average", "none.pt", "-o", "mean.pt"])
    assert (sys.argv, logging.root.handlers, logging.root.level) == before


def test_a_run_is_never_replaced_unasked():
    def claim(flags, overwrite=False):
        wanted = Record.of(flags.split(), [Path("train.de")])
        Runner(overwrite).claim(Path("run/records/run.json"), wanted, Path("run"), [Path("result.txt")])

    write("train.de", "one")
    claim("--typo")
    claim("--max-update 10")  # nothing was saved, so there is nothing to protect
    model, result = write("run/model.pt"), write("result.txt")
    claim("--max-update 20 --tensorboard-logdir board")
    with pytest.raises(InputError, match="--max-update was 20 and is now 10"):
        claim("--max-update 10")
    write("train.de", "two")
    with pytest.raises(InputError, match="train.de differs"):
        claim("--max-update 20")
    assert model.exists() and result.exists()
    claim("--max-update 20", overwrite=True)
    assert not model.exists() and not result.exists()


def test_pairs_and_corpora_get_folders_of_their_own():
    def folder(corpus, text, pair="de-en", **named):
        files = [write(f"{corpus}/train.de", text)]
        found = work_folder(Path("runs/c"), pair, files, **named)
        Record.of(["--pair", pair], files).save(found / "corpus.json")
        return str(found)

    assert [folder("a/c", "one"), folder("a/c", "edited"), folder("moved/c", "edited")] == ["runs/c"] * 3
    assert [folder("moved/c", "edited", "en-de"), folder("b/c", "other")] == ["runs/c-en-de", "runs/c-de-en"]
    assert folder("d/c", "third").startswith("runs/c-de-en-") and folder("b/c", "other") == "runs/c-de-en"
    write("runs/c/data-joint/train.de-en.de.idx")
    with pytest.raises(InputError, match="holds systems for de-en"):
        folder("a/c", "one", "en-de", is_named=True)


def test_a_command_that_outlives_its_killed_recipe_keeps_the_lock():
    program = (
        "from pathlib import Path; from ctx_fairseq.experiment.runner import Runner\n"
        "with Runner().locked(Path('run')): Runner().call(['sh', '-c', 'echo started >&2; cat'])"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stderr=subprocess.PIPE) as recipe:
        assert recipe.stderr.readline() == b"started\n"
        recipe.kill(), recipe.wait()
        with Runner().locked(Path("another"), wait=False), pytest.raises(InputError, match="in use by another"):
            Runner().locked(Path("run"), wait=False).__enter__()
        recipe.stdin.close()
        with Runner().locked(Path("run")):
            assert recipe.stderr.read() == b""


def test_a_report_leaves_out_what_is_stale(caplog):
    text = write("test.de", "one")

    def result(name, seed, ending=".jsonl.gz", flags="--beam 4"):
        run, out = Path(f"w/seed{seed}/models/{name}"), Path(f"w/seed{seed}/test/{name}{ending}")
        reads, record = [write(run / "model.pt", "weights"), text], run / f"records/test{ending}.json"
        Record.of([], []).save(run / "records/run.json")
        Runner().step(Step(["touch", write(out)], record, reads, [out], flags=flags.split()))
        return str(out)

    result("old-text", 1)
    write("test.de", "two")
    good, other = [result("2+2", 1), result("2+2", 2)], result("other", 1)
    result("other", 2, flags="--beam 1")
    result("retrained", 1), write("w/seed1/models/retrained/model.pt", "others")
    write("w/seed1/test/unrecorded.jsonl.gz")
    shuffled = [result("2+2", seed, ".shuffled.txt") for seed in (1, 2)]
    result("2+2", 1, ".cxmi.json")  # of one seed only
    systems = current_systems([Path("w/seed1/test"), Path("w/seed2/test")], [text])
    flags = [word for runs in systems.values() for word in system_flags(runs, current_endings(runs, [text]))]
    flags = [word for word in flags if not word.startswith("--training")]
    assert flags == ["--system", "2+2", *good, "--shuffled", "2+2", *shuffled, "--system", "other", other]
    assert len(caplog.records) == 4


@pytest.mark.parametrize("flags", ["--finetune-from-model big.pt", "--restore-file big.pt --reset-optimizer"])
def test_the_budget_counts_a_model_that_was_named_to_fairseq(flags):
    Record.of(flags.split(), []).save(Path("seed1/models/2+2/records/run.json"))
    write("big.pt")
    assert Results(Path("seed1/test"), "2+2").stages() == [Path("big.pt"), Path("seed1/models/2+2/model.pt")]


def test_systems_that_were_tuned_from_each_other_have_an_end():
    models = {name: write(f"seed1/models/{name}/model.pt") for name in "ab"}
    for name, parent in ("ab", "ba"):
        Record.of(["--finetune-from-model", parent], [models[parent]]).save(models[name].parent / "records/run.json")
    assert Results(Path("seed1/test"), "a").stages() == [models["b"], models["a"]]


START = Budget(10_000, 320_000, 3_000_000)


@pytest.mark.parametrize(
    ("system", "baseline", "is_equal"),
    [
        (Budget(100, 3200, 60_000), Budget(195, 6240, 58_500), True),
        (Budget(100, 3200, 60_000), Budget(100, 6400, 60_000), True),
        (Budget(100, 3200, 60_000), Budget(100, 3200, 30_000), False),
        (Budget(100, 3200, 60_000), Budget(215, 6880, 64_500), False),
        (Budget(100, 3200, 60_000), Budget(800, 6400, 60_000), False),
        (Budget(100, 3200, 60_000), Budget(10, 6400, 60_000), False),
        (Budget(10_100, 323_200, 3_060_000, START), Budget(10_010, 320_320, 3_003_000, START), False),
    ],
)
def test_equal_training(system, baseline, is_equal):
    assert (inequality([system], [baseline]) is None) == is_equal == (inequality([baseline], [system]) is None)


def test_progress_gives_the_time_left(capsys, monkeypatch):
    clock = type("Clock", (), {"monotonic": iter([50, 60, 70]).__next__})
    monkeypatch.setattr("ctx_fairseq.experiment.runner.time", clock)
    updates = [f"INFO | train_inner | loss=3, num_updates={done}, lr=1" for done in (100, 200, 300)]
    follow(["{'max_epoch': 0, 'max_update': 1000}", *updates], write("2+2/train.log"))
    assert capsys.readouterr().err == "[2+2] update 200 of 1000, 01:20 left\n"


def test_prepare_and_the_report_count_the_same_test_pairs_in_train(command):
    write("train.de", "Ja.\nNein, danke.\nJa.\nGut.\n"), write("train.en", "Yes.\nNo, thanks.\nYes.\nGood.\n")
    (
        write("test.de", "Ja.\nJa.\n\nNein , danke.\nGut.\nNeu.\n"),
        write("test.en", "Yes.\nYes.\n\nNo, thanks.\nFine.\nNew.\n"),
    )
    for _ in ("made", "reused"):
        assert "test: 3 of 5 pairs are also in train" in command(
            "prepare -s de -t en --train train --test test --out d"
        )
    line = "evaluate --source test.de --reference test.en test.en --train train --table 1"
    assert "3 of 5 test pairs are also in train" in command(line)
