import functools
import gc
import json
import os
from pathlib import Path

import pytest
import torch
from filelock import FileLock

from ctx_fairseq import Translator
from ctx_fairseq.cli import main
from ctx_fairseq.experiment.dialogues import write_corpus
from support import quick_hydra
from support.device import ON_CPU
from support.programs import LSTM, TRANSFORMER, lines_of, ours, train

# Flags and updates. Only "2+2" is trained to the end; the others still hesitate, which tests a search better.
SYSTEMS = {
    "1+1": ("", 80),
    "2+1": ("--context 2+1", 80),
    "prefix": ("--context 2+1 --context-marker prefix", 80),
    "2+2": ("--context 2+2 --lr-scheduler polynomial_decay --warmup-updates 30 --total-num-update 600", 600),
    "3+3": ("--context 3+3", 150),
    "transformer": (f"--context 2+2 {TRANSFORMER} --criterion context_cross_entropy", 120),
    "lstm": (f"--context 2+1 {LSTM}", 80),
}

torch.set_num_threads(1)
torch.backends.cudnn.allow_tf32 = False
quick_hydra.install()
gc.set_threshold(20_000)  # with torch and transformers loaded, each full collection takes half a second


@pytest.fixture(scope="session", autouse=True)
def scratch_cache(tmp_path_factory):
    """Keep tests, and the programs that they start, out of the user's cache. Earlier downloads stay where they are."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    for variable, name in (("HF_HOME", "huggingface"), ("PLAYWRIGHT_BROWSERS_PATH", "ms-playwright")):
        if (cache / name).exists():
            os.environ.setdefault(variable, str(cache / name))
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command(capsys):
    """Run ``ctx-fairseq``. Gives its output, parsed after --json, or its message if it is to fail."""

    def run(line, fails=False):
        status = main(line.split())
        out, err = capsys.readouterr()
        assert status == int(fails), err
        return err if fails else json.loads(out) if "--json" in line else out

    return run


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    write_corpus(folder, {"train": 600, "valid": 3, "test": 5})
    return folder


@pytest.fixture(scope="session")
def prepare_corpus(corpus):
    def prepare(out, flags):
        splits = " ".join(f"--{split} {corpus / split}" for split in ("train", "valid", "test"))
        ours(f"prepare -s de -t en {splits} --workers 1 --out {out} {flags}")
        return out

    return prepare


@pytest.fixture(scope="session")
def data(prepare_corpus, tmp_path_factory):
    return prepare_corpus(tmp_path_factory.mktemp("data"), "--joint-bpe --bpe-merges 1000")


@pytest.fixture(scope="session")
def word_data(prepare_corpus, tmp_path_factory):
    """Whole source words, of which the rarer ones are out of vocabulary."""
    return prepare_corpus(tmp_path_factory.mktemp("words"), "--source-words --vocab-size 70 --bpe-merges 1000")


@pytest.fixture(scope="session")
def checkpoint(data, tmp_path_factory):
    """The checkpoint of one of the SYSTEMS, trained when it is first asked for. Parallel workers share them."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def trained(name):
        folder, done = shared / f"system-{name}", shared / f"system-{name}.done"
        with FileLock(shared / f"system-{name}.lock"):
            if not done.exists():
                train(data, folder, *SYSTEMS[name])
                done.touch()
        return folder / "checkpoint_last.pt"

    return trained


@pytest.fixture(scope="session")
def translator(checkpoint):
    return functools.cache(lambda name: Translator.load(checkpoint(name), cpu=ON_CPU, precision="fp32", max_len_b=30))


@pytest.fixture
def source(corpus):
    """The test set: five dialogues, with a blank line between them."""
    return lines_of(corpus / "test.de")


@pytest.fixture
def reference(corpus):
    return lines_of(corpus / "test.en")
