"""Marian's s2s LSTM, from the pymarian wheel, on the same tokens as the other systems.

Its encoder is as wide each way as its decoder, and its decoder has two cells, so it is the larger model.
"""

import argparse
import importlib.util
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ctx_fairseq.data.folder import DataFolder
from ctx_preprocessing.errors import InputError

from .systems import SIZES

NAME = "Marian s2s lstm, fp32"
MODEL = (
    f"--type s2s --enc-cell lstm --dec-cell lstm --dim-emb {SIZES.embed_dim} --dim-rnn {SIZES.decoder_hidden_size}"
    f" --tied-embeddings --layer-normalization --dropout-rnn {SIZES.recurrent_dropout}"
)


def require() -> None:
    if importlib.util.find_spec("pymarian") is None:
        raise InputError("--marian needs pymarian: pip install pymarian")


def train(data: Path, units: np.ndarray, args: argparse.Namespace) -> tuple[float, int]:
    """Target tokens per second in a pass over the units, its first update left out; and the number of parameters."""
    with tempfile.TemporaryDirectory() as scratch:
        log = _train(data, Path(scratch), units, f"--mini-batch-words {args.max_tokens} --after 1e", args)
        with np.load(f"{scratch}/model.npz") as model:
            parameters = sum(model[name].size for name in model if not name.startswith("special"))
    updates = np.array(re.findall(r"Time ([\d.]+)s : ([\d.]+) words/s", log), dtype=float)
    seconds, speeds = updates[min(1, len(updates) - 1) :].T
    return float(np.average(speeds, weights=seconds)), parameters


def decode(data: Path, test: Path, length: int, args: argparse.Namespace) -> tuple[float, float]:
    """Units per second and the mean output length.

    Marian trains too slowly here to learn when to stop. So the model is left as it was initialised, and a limit that is
    proportional to each batch's source length makes the mean output about `length` tokens long.
    """
    source = DataFolder(test).split("test").source
    units = np.argsort(source.sizes, kind="stable")
    widths = [source.sizes[units[start : start + args.batch_size]] for start in range(0, len(units), args.batch_size)]
    factor = length / np.average([sizes.max() for sizes in widths], weights=[len(sizes) for sizes in widths])
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _train(data, folder, range(2), "--after 1u --learn-rate 1e-12", args)
        _write(folder / "input", (source.ids(unit) for unit in units))
        flags = (
            f"decode -m model.npz -v source.yml target.yml -i input -o output --beam-size {args.beam} --normalize 1"
            f" --mini-batch {args.batch_size} --maxi-batch 1 --max-length-factor {factor} --quiet-translation"
        )
        log = _marian(flags, folder, args)
        lengths = [len(line.split()) for line in (folder / "output").read_text().splitlines()]
    return len(lengths) / float(re.findall(r"Total time: ([\d.]+)s wall", log)[0]), float(np.mean(lengths))


def _train(data: Path, folder: Path, units: Iterable[int], flags: str, args: argparse.Namespace) -> str:
    prepared = DataFolder(data)
    split, lexicon = prepared.split("train"), prepared.lexicon
    for side, stored, symbols in (
        ("source", split.source, lexicon.source_symbols),
        ("target", split.target, lexicon.target_symbols),
    ):
        assert stored is not None
        _write(folder / side, (stored.ids(unit) for unit in units))
        words = ["</s>", "<unk>", *(f"w{number}" for number in range(2, len(symbols)))]
        (folder / f"{side}.yml").write_text(json.dumps({word: number for number, word in enumerate(words)}))
    return _marian(
        f"train -m model.npz -t source target -v source.yml target.yml {MODEL} --max-length 1024 --clip-norm 5"
        f" --shuffle none --maxi-batch-sort none --sync-sgd --disp-freq 1u --overwrite {flags}",
        folder,
        args,
    )


def _write(path: Path, units: Iterable[np.ndarray]) -> None:
    """Our ids as Marian's words. It adds the end symbol itself."""
    path.write_text("".join(" ".join(f"w{number}" for number in ids[:-1]) + "\n" for ids in units))


def _marian(flags: str, folder: Path, args: argparse.Namespace) -> str:
    command = [sys.executable, "-m", "pymarian", *flags.split(), "--cpu-threads", str(args.threads)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"Marian failed:\n{done.stderr[-2000:]}")
    return done.stderr
