"""The recipes, as a user runs them. Each step starts fairseq anew, so each test checks several things."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from ctx_fairseq.checkpoints import read_checkpoint
from support.pretrained import build_model
from support.processes import ROOT, run
from support.programs import lines_of, write_lines

RECIPES = ROOT / "recipes"


def test_a_recipe_goes_from_text_to_a_verdict_and_never_passes_off_old_results(corpus, source):
    shutil.copytree(corpus, "my corpus")
    item = {"source": ["Wo ist die Katze?", "Siehst du sie?"], "target_context": ["Where is the cat?"]}
    write_lines("my set.jsonl", [json.dumps({**item, "candidates": ["Do you see it?", "Do you see them?"]})])
    flags = "'my corpus' --profile demo --updates 24 --work 'my runs' --search '--max-len-b 1 --nbest 1'"
    line, results = (
        f"{RECIPES}/baseline.sh --context 2+1 {flags} --contrastive 'my set.jsonl'",
        Path("my runs/seed1/test"),
    )

    first = run(f"{line} --seeds 1")
    assert "Verdict" in first.stdout and "left" in first.stderr and (results / "report.html").exists()
    assert "Not measured" not in first.stdout and (results / "baseline.contrastive.my set-jsonl.json").exists()
    for name in ("baseline.txt", "2+1.txt", "2+1.shuffled.txt"):
        assert [len(text.split()) for text in lines_of(results / name)] == [int(bool(text)) for text in source]
    assert run(f"{line} --seeds 1 --no-report").stderr == ""
    assert "--weight-decay was not given" in run(f"{line} -- --weight-decay 0.05", status=1).stderr

    write_lines("my corpus/test.de", reversed(source))
    write_lines("my corpus/test.en", reversed(lines_of(corpus / "test.en")))
    again = run(f"{RECIPES}/baseline.sh {flags}")
    assert "translating" in again.stderr and "training" not in again.stderr
    assert "2+1.jsonl.gz out of the report" in again.stderr and "2+1" not in again.stdout


def test_focus_gives_the_control_the_same_lines_and_as_many_tokens(corpus):
    line = f"{RECIPES}/2+1-break.sh {corpus} --profile demo --updates 4 --clean --focus 0.5 --no-report"
    assert "has no such system" in run(f"{line} --baseline --from none", status=1).stderr
    assert not list(Path("runs").glob("*/seed1"))
    assert "Marked" in run(f"{line} --search '--max-len-b 1'").stderr
    models = Path(f"runs/{corpus.name}-demo-clean-focus0.5/seed1/models")
    for name, updates in (("2+1-break", 4), ("baseline", 6)):
        cfg = read_checkpoint(models / name / "model.pt")["cfg"]
        assert (cfg.task.focus, cfg.optimization.max_update) == (0.5, updates)

    for top, count in ((50, 5), (20, 2)):  # other flags give another folder, so the marks are not taken for done
        by_gain = f"--focus-by {models}/2+1-break/model.pt --marking '--sample 10 --top {top}' --no-train"
        assert f"Marked {count} of" in run(f"{line} {by_gain}").stderr


@pytest.mark.parametrize(
    "flags",
    [
        *("--seed x", "--seeds 1,1", "--context 2", "--profile none", "--devices 7", "--name a.big", "--name .."),
        *("--frob", "--focus 0", "--focus 10", "--focus-by none.pt", "--marking --top=5"),
    ],
)
def test_a_recipe_names_a_wrong_flag(corpus, flags):
    assert flags.split()[0] in run(f"{RECIPES}/baseline.sh {corpus} {flags}", status=1).stderr
    assert not Path("runs").exists()


def test_make_translate_takes_any_file_name_and_overwrites_nothing():
    build_model("t5", Path("t5"))
    name, cue = 'it\'s a $(film) "x"', ["1", "00:00:01,000 --> 00:00:02,000", "Hello."]
    write_lines(f"{name}.en.srt", cue)
    Path("recipes").symlink_to(RECIPES)
    line = f"make -f {ROOT}/Makefile INSTALLED= translate {shlex.quote(f'FILE={name}.en.srt')} PAIR=en-de MODEL=t5"
    run(line)
    assert lines_of(f"{name}.de.srt")[:2] == cue[:2] and lines_of(f"{name}.en.srt") == cue
    assert f"{name}.de.srt exists" in run(line, status=2).stderr
