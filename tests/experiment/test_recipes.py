"""Experiments as a user runs them, from raw text to a report."""

import itertools
import json
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from ctx_fairseq import Experiment
from ctx_fairseq.cli import main
from ctx_fairseq.data.checkpoints import read_budget, read_checkpoint
from ctx_fairseq.experiment.dialogues import write_corpus
from ctx_fairseq.experiment.fairseq_flags import tokens_by_update
from ctx_fairseq.experiment.recipes import RECIPES
from ctx_fairseq.experiment.records import digests
from ctx_preprocessing.errors import InputError
from support.pretrained import build_model
from support.processes import ROOT, run
from support.programs import fairseq, lines_of, ours, parameters, train, training_flags, write_lines

TINY = "--embed-dim 4 --encoder-hidden-size 4 --decoder-hidden-size 4"
QUICK = {"profile": "demo", "units": 8, "search": "--beam 1 --max-len-b 2", "training": f"{TINY} --disable-validation"}


@pytest.fixture
def small():
    write_corpus("my corpus", {"train": 40, "valid": 2, "test": 3})
    return Path("my corpus")


def tokens(experiment, seed=None):
    return read_budget(experiment.checkpoint(seed)).target_tokens


def test_each_recipe_has_a_script_and_the_script_trains(small):
    for name in RECIPES:
        assert lines_of(ROOT / f"recipes/{name}.sh")[2:] == [f'exec ctx-fairseq run {name} "$@"']
    flags = "--profile demo --updates 24 --work 'my runs' --no-report --search --max-len-b=1"
    assert "left" in run(f"{ROOT}/recipes/baseline.sh '{small}' {flags} -- {TINY}").stderr
    lengths = [len(line.split()) for line in lines_of("my runs/seed1/test/baseline.txt")]
    assert lengths == [int(bool(line)) for line in lines_of(small / "test.de")]


def test_an_experiment_is_fair_for_each_seed_and_never_passes_off_old_results(small, programs, caplog):
    item = {"source": ["Wo ist die Katze?", "Siehst du sie?"], "target_context": ["Where is the cat?"]}
    write_lines("my set.jsonl", [json.dumps({**item, "candidates": ["Do you see it?", "Do you see them?"]})])
    write_lines(
        "own.jsonl", [json.dumps({"source": [f"Hier {n}.", "Siehst du sie?"], "expected": "it"}) for n in range(3)]
    )
    sets = {"contrastive": ["my set.jsonl"], "sets": ["own.jsonl"]}
    experiment = Experiment("2+2", small, seeds=[1, 2], updates=12, **sets, **QUICK)
    printed = experiment.run()
    assert programs.count("audit") == 4 and " own " in printed and "2+2, no context" in printed
    for seed in (1, 2):
        assert tokens(experiment.control(), seed) == pytest.approx(tokens(experiment, seed), rel=0.05)
    assert "(2 of each system)" in printed and "unequal" not in printed and "Not measured" not in printed
    assert "fell back" in printed and "reads no context" not in printed and "my set" in printed
    assert "test pairs are also in train" in experiment.report_path.read_text(encoding="utf-8")

    programs.clear()
    experiment.run(report=False)
    with pytest.raises(InputError, match="--weight-decay was not given and is now 1"):
        replace(experiment, training=f"{TINY} --weight-decay 1").run()
    assert not programs

    for side in ("de", "en"):
        write_lines(small / f"test.{side}", reversed(lines_of(small / f"test.{side}")))
    printed = replace(experiment.control(), seeds=[1], contrastive=[], sets=[]).run()
    assert "fairseq-generate" in programs and "fairseq-train" not in programs
    assert "2+2.jsonl.gz out of the report" in caplog.text and "2+2" not in printed


def test_a_folder_of_the_release_is_resumed_and_its_unequal_baseline_gets_no_verdict(programs, capsys):
    shutil.copytree(ROOT / "tests/formats/run-v1", ".", dirs_exist_ok=True)
    work = Path("runs/corpus-demo")
    before, translation = digests(work.rglob("*.pt")), (work / "seed1/test/baseline.txt").read_text("utf-8")
    (work / "seed1/test/baseline.txt").unlink()
    line = f"run 2+2 corpus --profile demo --updates 4 --units 8 --baseline --search '--max-len-b 4' -- {TINY}"
    assert main(shlex.split(line)) == 0
    assert programs == ["cxmi", "translate", "translate", "fairseq-generate", "report"]
    assert (
        digests(work.rglob("*.pt")) == before and (work / "seed1/test/baseline.txt").read_text("utf-8") == translation
    )
    for shown in (capsys.readouterr().out, (work / "seed1/test/report.html").read_text("utf-8")):
        assert "no verdict on 2+2 against baseline" in shown and "baseline 192 target tokens in 4 updates" in shown
        assert "than baseline" not in shown and "than that of baseline" not in shown


def test_a_baseline_from_another_recipe_is_replaced_only_when_asked(small, programs):
    Experiment("baseline", small, updates=20, **{**QUICK, "units": 2}).run(report=False)
    experiment = Experiment("2+1-break", small, updates=20, baseline=True, **QUICK)
    assert "no verdict on 2+1-break" in experiment.run()
    assert "no verdict" not in experiment.run(overwrite=True) and programs.count("fairseq-train") == 3

    tuned = replace(experiment, name="tuned", start="baseline")
    printed = tuned.run()
    assert "no verdict on 2+1-break against baseline-from-baseline" in printed and "no verdict on tuned" not in printed


def test_a_baseline_with_other_settings_is_no_control(small, programs):
    weak = Experiment("baseline", small, updates=4, **{**QUICK, "training": f"{QUICK['training']} --lr 1e-9"})
    weak.run(report=False)
    experiment = Experiment("2+1-break", small, updates=4, baseline=True, **QUICK)
    for attempt in (experiment.run, experiment.commands):
        with pytest.raises(InputError, match="--lr was 1e-9 and is now 0.01. So it is no control"):
            attempt()
    assert programs.count("fairseq-train") == 1
    assert f"rm -rf -- '{weak.checkpoint().parent}'" in experiment.commands(overwrite=True)
    assert "not only the context changes: --lr was 1e-9" in replace(experiment, baseline=False).run()
    with pytest.raises(InputError, match="--lr was 1e-9"):  # pasted, its commands would train on in that folder
        replace(weak, training=QUICK["training"]).commands()
    assert replace(weak, name="variant", seeds=[1, 2]).commands().count("fairseq-train") == 2


def test_focus_gives_the_control_the_same_marks_and_tokens_whatever_sets_the_updates(small, programs, capsys):
    training = f"{QUICK['training']} --max-update 12 --sample-context"
    experiment = Experiment("2+2-plus", small, clean=True, focus=0.5, **{**QUICK, "training": training})
    experiment.run(report=False)
    assert experiment.folder == Path("runs/my corpus-demo-clean-focus0.5")
    assert tokens(experiment.control()) == pytest.approx(tokens(experiment), rel=0.05)
    task = read_checkpoint(experiment.control().checkpoint())["cfg"].task
    assert (task.focus, task.context, task.coword_dropout, task.sample_context) == (0.5, "1+1", 0, False)

    with pytest.raises(InputError, match="--focus was 0.5 and is now 0.3"):  # a baseline on other lines is no control
        replace(experiment, focus=0.3, work=experiment.folder).control().run()

    for top, count in ((50, 5), (20, 2)):  # other flags give another folder, so the marks are not taken for done
        marked = replace(experiment, focus_by=experiment.checkpoint(), marking=f"--sample 10 --top {top}")
        marked.run(train=False)
        assert f"Marked {count} of" in capsys.readouterr().err


def test_a_control_gets_no_context_flag_and_all_others(small):
    kept = "--dropout 0.3 --label-smoothing=0.1 --precision fp32 --adam-betas '(0.9, 0.98)'"
    flags = f"--context 3+3 --following=1 --context-discount 0.1 {kept} --speaker-tags --context-marker break"
    control = Experiment("2+2-plus", small, training=flags).control()
    assert (control.context, control.context_flags, control.training) == ("1+1", "", kept)


def test_the_planned_tokens_are_those_that_training_sees(data):
    flags = "--context 3+3 --sample-context --batch-size 500 --update-freq 2 --max-tokens 6000 --seed 3"
    flags += f" {QUICK['training']}"
    planned = tokens_by_update(data, training_flags("", "model", flags, 9).split(), devices=1)
    assert read_budget(train(data, "model", flags, 9)).target_tokens == sum(itertools.islice(planned, 9))


def test_a_dry_run_writes_nothing_and_its_commands_train_the_same_models(small, programs):
    experiment = Experiment("2+2", small, updates=12, baseline=True, **QUICK)
    assert "estimated" in experiment.commands() and not programs and not Path("runs").exists()
    experiment.run(train=False)
    for line in experiment.commands().splitlines():
        program, _, rest = line.partition(" > ")[0].partition(" ")
        if program == "mkdir":
            run(line)
        else:
            ours(rest) if program == "ctx-fairseq" else fairseq(f"{program.removeprefix('fairseq-')} {rest}")
    assert "unequal" not in experiment.report_path.read_text(encoding="utf-8")
    pasted = [parameters(system.checkpoint()) for system in (experiment, experiment.control())]

    with pytest.raises(InputError, match="has checkpoints, but no record"):
        experiment.run()
    experiment.run(report=False, overwrite=True)
    torch.testing.assert_close([parameters(s.checkpoint()) for s in (experiment, experiment.control())], pasted)


def test_a_pretrained_model_and_its_controls_are_translated_alike(small, programs):
    build_model("t5", Path("my-t5"))
    experiment = Experiment("pretrained", small, model="my-t5", updates=2, baseline=False, search=QUICK["search"])
    assert "Verdict" in experiment.run()
    assert "--plain" not in experiment.commands() and Experiment("2+2", small).commands().count("--plain") == 2
    assert programs.count("translate") == 3 and "fairseq-generate" not in programs
    assert read_checkpoint(experiment.checkpoint())["cfg"].optimization.lr == [0.001]


def test_a_profile_of_ones_own(small):
    valid = ["updates = 50", "units = 6", "savepoints = 2", "search = '--beam 3'"]
    write_lines("mine.toml", [*valid, "training = '--arch lstm --warmup-updates {updates/10}'"])
    script = Experiment("baseline", small, profile="mine.toml").commands()
    assert "runs/my corpus-mine/" in script and "--warmup-updates 5 " in script and "--beam 3" in script
    for lines, message in (
        (valid, "missing required field `training`"),
        (["updates = 5", "units ="], "mine.toml: .*line 2"),
        (["unit = 5"], "unknown field `unit`"),
        (["updates = '5'"], "Expected `int`.*updates"),
    ):
        write_lines("mine.toml", lines)
        with pytest.raises(InputError, match=message):
            Experiment("baseline", small, profile="mine.toml")


@pytest.mark.parametrize(
    "flags",
    [
        *("--seeds 1,1", "--context 2", "--profile none", "--devices 7", "--name a.big", "--name ..", "--focus 0"),
        *("--focus-by none.pt", "--marking --top=5", "--from none", "--updates 0", "--pair de-fr"),
        *("--search --baem=3", "--beam 0", "--marking --tpo=5 --focus 1 --focus-by CORPUS/test.de", "-- --dropuot 1"),
        *("--from baseline --overwrite", "--seeds 1,2 -- --seed=3", "-- --save-dir elsewhere"),
    ],
)
def test_a_wrong_flag_is_named_before_any_work(corpus, command, flags):
    named = flags.rpartition("-- ")[2].split()[0].partition("=")[0]
    flags = flags.replace("--beam 0", "--search --beam=0").replace("CORPUS", str(corpus))
    assert named in command(f"run baseline {corpus} {flags}", fails=True)
    assert not Path("runs").exists()


def test_int8_for_a_stock_model_is_refused_before_training(corpus, command):
    write_lines("stock.toml", ['updates = 1\nunits = 2\nsavepoints = 1\ntraining = "--arch lstm"\nsearch = ""'])
    error = command(f"run baseline {corpus} --profile stock.toml --search=--precision=int8", fails=True)
    assert "lstm is neither" in error and not Path("runs").exists()


def test_the_demo_never_replaces_a_corpus(command):
    command("demo dialogues --corpus-only --case speaker")
    assert len(lines_of("dialogues/test.speakers")) == len(lines_of("dialogues/test.de"))
    assert "holds other text" in command("demo dialogues --corpus-only", fails=True)
