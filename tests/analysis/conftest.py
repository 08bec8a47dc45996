import json
from types import SimpleNamespace

import pytest

from analysis.samples import REFERENCES, SOURCES, fake_score, write
from ctx_fairseq.cli import main


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def corpus_flags():
    return f"--source {write('test.de', *SOURCES)} --reference {write('test.en', *REFERENCES)}"


@pytest.fixture
def command(capsys):
    """Run ``ctx-fairseq``. Gives its output, parsed after --json, or its message if it is to fail."""

    def run(line, fails=False):
        status = main(line.split())
        out, err = capsys.readouterr()
        assert status == int(fails), err
        return err if fails else json.loads(out) if "--json" in line else out

    return run


@pytest.fixture
def fake_model(monkeypatch):
    """Have the commands score with `fake_score`, under the given window. Gives a checkpoint's name."""

    def install(context):
        source, target = map(int, context.split("+"))
        window = SimpleNamespace(source=source, target=target)
        model = SimpleNamespace(score=fake_score, window=window, source_lang="de", target_lang="en")
        monkeypatch.setattr("ctx_fairseq.cli.model_flags.load_translator", lambda args: model)
        return "model.pt"

    return install
