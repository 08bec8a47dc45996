"""The recipes."""

from pathlib import Path

import pytest

from support.processes import ROOT, run
from support.programs import lines_of

RECIPES = ROOT / "recipes"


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
