"""Training speed: whole updates by fairseq's Trainer, on the same batches for every system."""

import argparse
import statistics
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from fairseq import options, tasks
from fairseq.data.data_utils import numpy_seed
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.trainer import Trainer

from ctx_fairseq.models.kernels.products import prepare

from . import marian
from .rounds import in_own_process, print_table, ratios, spread, take_turns
from .systems import (
    FAIRSEQ,
    OPTIMIZER,
    System,
    add_common_arguments,
    clock,
    ours,
    positive,
    precisions,
    set_up,
    set_up_process,
    shared_flags,
)

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_common_arguments(parser)
    parser.add_argument("--max-tokens", type=positive, default=2000, help="in a batch (default: %(default)s)")
    parser.add_argument("--batches", type=positive, default=8, help="in a round (default: %(default)s)")


class Training:
    """A system as fairseq-train sets it up."""

    def __init__(self, system: System, data: Path, args: argparse.Namespace, seed: int = 1) -> None:
        flags = f"{shared_flags(args)} {system.task} {system.model} {OPTIMIZER}"
        parsed = options.parse_args_and_arch(options.get_training_parser(), [str(data), *flags.split()])
        cfg = convert_namespace_to_omegaconf(parsed)
        cfg.common.seed = seed
        torch.manual_seed(seed)
        self.task = tasks.setup_task(cfg.task)
        self.model = self.task.build_model(cfg.model)
        self.trainer = Trainer(cfg, self.task, self.model, self.task.build_criterion(cfg.criterion))
        self.parameters = sum(parameter.numel() for parameter in self.model.parameters())

    def batches(self, split: str, max_tokens: int) -> list[np.ndarray]:
        """The units of each batch of an epoch, from the shortest sentences to the longest."""
        self.task.load_dataset(split)
        dataset = self.task.dataset(split)
        with numpy_seed(0):
            return dataset.batch_by_size(dataset.ordered_indices(), max_tokens, required_batch_size_multiple=8)

    def samples(self, split: str, batches: list[np.ndarray]) -> list[dict]:
        self.task.load_dataset(split)
        dataset = self.task.dataset(split)
        return [dataset.collater([dataset[unit] for unit in batch]) for batch in batches]

    def timer(self, samples: list[dict]) -> Callable[[], float]:
        """A job that trains on the samples, and returns target tokens per second."""

        def job() -> float:
            start = clock()
            for sample in samples:
                self.trainer.train_step([sample])
            return sum(sample["ntokens"] for sample in samples) / (clock() - start)

        self.trainer.train_step(samples[-1:])
        return job


def run(args: argparse.Namespace) -> None:
    if args.marian:
        marian.require()
    data = set_up(args)
    peer = Training(FAIRSEQ, data, args)
    epoch = peer.batches("train", args.max_tokens)
    batches = [epoch[int((number + 0.5) * len(epoch) / args.batches)] for number in range(args.batches)]
    jobs = {FAIRSEQ.name: in_own_process(_fairseq_timer, data, batches, args)}
    sizes, limits = {FAIRSEQ.name: peer.parameters}, {}
    for precision in precisions(args):
        system = ours(precision)
        training = Training(system, data, args)
        samples = training.samples("train", batches)
        jobs[system.name], sizes[system.name] = training.timer(samples), training.parameters
        limits[system.name] = f"its products alone, {precision}"
        jobs[limits[system.name]] = _limit(training.model, samples, DTYPES[precision])
    spelled = sum(len(sample["net_input"].get("src_spellings", ())) for sample in samples)
    print(
        f"Training: {len(samples)} batches spread over an epoch's lengths, --max-tokens {args.max_tokens}: "
        f"{sum(sample['ntokens'] for sample in samples):,} target tokens, {spelled} spelled source words, "
        f"{len(peer.task.target_dictionary):,} target symbols. Median (lowest to highest) of {args.repeats} rounds.",
        flush=True,
    )
    speeds = take_turns(jobs, args.repeats)
    rows = [["", "parameters", "target tokens/s", "x fairseq", "of its limit"]]
    for name, speed in speeds.items():
        size = f"{sizes[name] / 1e6:.1f}M" if name in sizes else ""
        gain = spread(ratios(speed, speeds[FAIRSEQ.name]), "{:.2f}")
        share = spread(ratios(speed, speeds[limits[name]]), "{:.0%}") if name in limits else ""
        rows.append([name, size, spread(speed, "{:,.0f}"), gain, share])
    if args.marian:
        tokens_per_second, parameters = marian.train(data, np.concatenate(batches), args)
        ratio = tokens_per_second / statistics.median(speeds[FAIRSEQ.name])
        size = f"{parameters / 1e6:.1f}M"
        rows.append([marian.NAME, size, f"{tokens_per_second:,.0f} (one run)", f"{ratio:.2f}", ""])
    print_table(rows)


def _fairseq_timer(data: Path, batches: list[np.ndarray], args: argparse.Namespace) -> Callable[[], float]:
    set_up_process(args)
    peer = Training(FAIRSEQ, data, args)
    return peer.timer(peer.samples("train", batches))


def _limit(model: torch.nn.Module, samples: list[dict], dtype: torch.dtype) -> Callable[[], float]:
    """A job that does a batch's forward product and two backward products of each weight, and nothing else.

    Each product takes all the batch's real tokens at once, as if no step had to wait for the one before.
    """
    layers = {name: layer.weight for name, layer in model.named_modules() if isinstance(layer, torch.nn.Linear)}
    layers = {name: weight for name, weight in layers.items() if "characters" not in name}
    layers["output"] = model.get_parameter("decoder.embed_tokens.weight")

    def rows(name: str, sample: dict) -> int:
        if name.startswith("encoder") or name.endswith("attention.key"):
            return int(sample["net_input"]["src_lengths"].sum())
        return sample["nsentences"] if "first_" in name else sample["ntokens"]

    @torch.no_grad()
    def job() -> float:
        seconds = 0.0
        for name, weight in layers.items():
            forward, backward, d_weight = prepare(weight.T, dtype), prepare(weight, dtype), torch.zeros_like(weight)
            for sample in samples:
                x, y = (weight.new_ones(rows(name, sample), size) for size in weight.T.shape)
                inputs = prepare(x, dtype)
                start = clock()
                forward.multiply(x, None, y)
                inputs.multiply(y.T, None, d_weight)
                backward.multiply(y, None, x)
                seconds += clock() - start
        return sum(sample["ntokens"] for sample in samples) / seconds

    return job
