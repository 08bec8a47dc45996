"""Parsing and checking an experiment's fairseq flags before anything is trained. fairseq is imported on demand."""

import itertools
import shlex
from argparse import Namespace
from collections.abc import Collection, Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import NoReturn

from ctx_fairseq.compat import import_fairseq_quietly
from ctx_preprocessing.errors import InputError

from .recipes import words

TASK = ("--user-dir", "ctx_fairseq", "--task", "context_translation")
SCHEDULE = ("--max-update", "--total-num-update", "--warmup-updates")  # the flags that count updates
BUDGET = (*SCHEDULE, "--max-epoch", "--batch-size", "--max-tokens", "--update-freq")  # those that say how much to train

# Every other flag that our task and our criterion add to fairseq's counts as a context flag, so a new one does too.
_NOT_ABOUT_CONTEXT = ("precision", "focus", "focus_weight", "label_smoothing", "sentence_avg")


def context_flag_names() -> set[str]:
    """The flags of ``fairseq-train`` that a control must not get."""
    import_fairseq_quietly()
    from fairseq.tasks.translation import TranslationConfig

    from ctx_fairseq.plugin.config import SCORING, ContextTranslationConfig
    from ctx_fairseq.plugin.criterion import ContextCrossEntropyConfig

    ours = {flag.name for config in (ContextTranslationConfig, ContextCrossEntropyConfig) for flag in fields(config)}
    names = ours - {*(flag.name for flag in fields(TranslationConfig)), *SCORING, *_NOT_ABOUT_CONTEXT}
    return {f"--{name.replace('_', '-')}" for name in names}


def without(flags: str, names: Collection[str]) -> str:
    """``flags`` without the named ones and their values."""
    kept, name = [], ""
    for word in words(flags):
        name = word.partition("=")[0] if word.startswith("--") else name
        if name not in names:
            kept.append(word)
    return shlex.join(kept)


def parse(program: str, flags: Sequence[str], data: Path = Path()) -> Namespace:
    """The arguments that ``fairseq-train`` or ``fairseq-generate`` would get, or an InputError that names the typo."""
    import_fairseq_quietly()
    from fairseq import options

    def refuse(problem: str) -> NoReturn:
        raise InputError(f"fairseq-train: {problem}" if program == "train" else f"--search: {problem}")

    parser = options.get_training_parser() if program == "train" else options.get_generation_parser()
    parser.error = refuse
    return options.parse_args_and_arch(parser, [str(data.absolute()), *flags])


def check_search(flags: Sequence[str]) -> None:
    """Refuse flags with which ``fairseq-generate`` would fail, once the training is over."""
    args = parse("generate", [*TASK, *flags])
    from ctx_fairseq.plugin.checks import check_search_flags
    from ctx_fairseq.plugin.config import search_settings

    check_search_flags(args, {})
    search_settings(args, args)


def tokens_by_update(data: Path, flags: Sequence[str], devices: int) -> Iterator[int]:
    """The target tokens of each update that ``fairseq-train`` will make with ``flags``, up to ``--max-epoch``.

    The seed decides the batches and their order, so this lays them out as the trainer does, without a model.
    """
    args = parse("train", flags, data)
    from fairseq import tasks

    task = tasks.setup_task(args)
    task.training_seed = args.seed
    task.load_dataset(args.train_subset)
    dataset = task.dataset(args.train_subset)
    limits = {"max_tokens": args.max_tokens, "max_sentences": args.batch_size, "max_positions": task.max_positions()}
    limits |= {"ignore_invalid_inputs": True, "required_batch_size_multiple": args.required_batch_size_multiple}
    for epoch in itertools.islice(itertools.count(1), args.max_epoch or None):
        iterator = task.get_batch_iterator(dataset, seed=args.seed, epoch=epoch, **limits)
        batches = iterator.ordered_batches(epoch, fix_batches_to_gpus=False, shuffle=epoch > args.curriculum)
        together = devices * args.update_freq[:epoch][-1]
        for first in range(0, len(batches), together):
            yield sum(int(dataset.tgt_sizes[batch].sum()) for batch in batches[first : first + together])
