"""What each release stored opens in every later one. Never change the files in tests/formats; add a folder."""

import json
from pathlib import Path

import pytest

from ctx_fairseq import Translator
from support.programs import column, generate, lines_of, ours, parameters, train


@pytest.fixture(params=sorted((Path(__file__).parent / "formats").glob("v*")), ids=lambda path: path.name)
def stored(request):
    return request.param


def test_the_folder_holds_its_windows(stored):
    assert ours(f"windows {stored}/data --split test --context 2+2").splitlines() == lines_of(stored / "windows.txt")


def test_the_checkpoint_translates_raw_text_and_the_folder(stored):
    expected = lines_of(stored / "translation.txt")
    translator = Translator.load(stored / "checkpoint.pt", precision="fp32", cpu=True, beam=1)
    assert translator.translate(lines_of(stored / "source.txt")) == expected
    assert column(generate(stored / "data", stored / "checkpoint.pt", "--beam 1"), "D") == list(filter(None, expected))


def test_training_resumes_from_the_checkpoint(stored):
    flags = f"{lines_of(stored / 'flags.txt')[0]} --restore-file {stored}/checkpoint.pt"
    before, after = parameters(stored / "checkpoint.pt"), parameters(train(stored / "data", "model", flags, 401))
    assert 0 < max((after[name] - before[name]).abs().max() for name in before) < 0.1


def test_the_dump_gives_the_same_figures(stored):
    found, expected = ours(f"analyze {stored}/dump.jsonl.gz --json"), (stored / "analysis.json").read_text("utf-8")
    assert json.loads(found)["context_share"] == pytest.approx(json.loads(expected)["context_share"])
