"""Validation loss after training in fp32 and in bf16, from the same initial values, batches and dropout masks."""

import argparse
import math
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from .rounds import print_table
from .systems import add_corpus_arguments, ours, positive, set_up
from .train import Training


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_arguments(parser)
    add = parser.add_argument
    add("--arch", default="ctx_lstm_small", help="(default: %(default)s)")
    add("--updates", type=positive, default=350, help="of each run (default: %(default)s)")
    add("--max-tokens", type=positive, default=1000, help="in a batch (default: %(default)s)")
    add("--seeds", type=positive, default=2, help="their differences show the noise (default: %(default)s)")


def run(args: argparse.Namespace) -> None:
    data = set_up(args)
    print(f"Validation loss in bits per token: {args.arch}, {args.updates} updates, --max-tokens {args.max_tokens}")
    rows = [["seed", "fp32", "bf16", "difference"]]
    for seed in range(1, args.seeds + 1):
        fp32, bf16 = (_loss_after_training(precision, seed, data, args) for precision in ("fp32", "bf16"))
        rows.append([str(seed), f"{fp32:.3f}", f"{bf16:.3f}", f"{bf16 - fp32:+.3f}"])
    print_table(rows)


def _loss_after_training(precision: str, seed: int, data: Path, args: argparse.Namespace) -> float:
    training = Training(ours(precision, args.arch), data, args, seed)
    epoch = training.batches("train", args.max_tokens)
    order = np.resize(np.random.default_rng(seed).permutation(len(epoch)), args.updates)
    samples = training.samples("train", [epoch[number] for number in order])
    for sample in tqdm(samples, desc=f"seed {seed}, {precision}", leave=False, disable=None):
        training.trainer.train_step([sample])
    samples = training.samples("valid", training.batches("valid", args.max_tokens))
    with torch.no_grad():
        total = sum(training.trainer.criterion(training.model.eval(), sample)[0].item() for sample in samples)
    return total / sum(sample["ntokens"] for sample in samples) / math.log(2)
