import json

import pytest
from analysis.samples import REFERENCES, SOURCES, write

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
