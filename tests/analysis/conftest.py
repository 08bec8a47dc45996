from types import SimpleNamespace

import pytest

from ctx_fairseq.data.windows import Window
from support.dumps import REFERENCES, SOURCES, fake_score, write


@pytest.fixture
def corpus_flags():
    return f"--source {write('test.de', *SOURCES)} --reference {write('test.en', *REFERENCES)}"


@pytest.fixture
def fake_model(monkeypatch):
    """Have the commands score with `fake_score`, under the given window. Gives a checkpoint's name."""

    def install(context):
        model = SimpleNamespace(
            score=fake_score, window=Window.parse(context), tokenizer=None, source_lang="de", target_lang="en"
        )
        monkeypatch.setattr("ctx_fairseq.cli.model_flags.load_translator", lambda args: model)
        return "model.pt"

    return install
