import pytest

from ctx_fairseq.cli import main


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command(capsys):
    """Run ``ctx-fairseq``. Gives its output, or its message if it is to fail."""

    def run(line, fails=False):
        status = main(line.split())
        out, err = capsys.readouterr()
        assert status == int(fails), err
        return err if fails else out

    return run


@pytest.fixture
def prepare(command):
    """Prepare ``train.de`` and ``train.en`` into ``data``."""
    return lambda flags="", fails=False: command(f"prepare -s de -t en --train train --out data {flags}", fails)
