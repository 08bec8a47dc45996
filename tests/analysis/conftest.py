from types import SimpleNamespace

import pytest

from support.dumps import REFERENCES, SOURCES, fake_score, write


@pytest.fixture
def corpus_flags():
    return f"--source {write('test.de', *SOURCES)} --reference {write('test.en', *REFERENCES)}"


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
