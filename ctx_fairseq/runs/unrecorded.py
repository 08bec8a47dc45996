"""Runs of the first release have no records. Their checkpoints still say with which flags they were trained."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from .. import register
from .records import flag_changes, parse_flags

_LEARNING = ("task", "model", "criterion", "optimizer", "lr_scheduler", "optimization", "dataset")
_OF_THE_DATA = ("--pair", "--encoding", "--bpe", "--clean")  # resuming checks the vocabulary
_SET_BY_THE_RUN = ("data", "source_lang", "target_lang", "precision", "_name")


def training_changes(checkpoint: Path, flags: dict[str, str]) -> list[str]:
    """How these flags of ``fairseq-train`` differ from those that ``checkpoint`` was trained with, in words."""
    register()
    from fairseq import options
    from fairseq.dataclass.utils import convert_namespace_to_omegaconf

    from ..checkpoints import read_checkpoint

    words = [f"{name}={value}" if value else name for name, value in flags.items() if name not in _OF_THE_DATA]
    args = options.parse_args_and_arch(options.get_training_parser(), ["data", *words])
    before, now = _settings(read_checkpoint(checkpoint)["cfg"]), _settings(convert_namespace_to_omegaconf(args))
    shared = before.keys() & now.keys()  # the checkpoint lacks the flags of later releases
    changes = flag_changes({name: before[name] for name in shared}, {name: now[name] for name in shared})
    added = [name for name in now.keys() - before.keys() if name in flags]
    return changes + flag_changes({}, {name: flags[name] for name in added})


def _settings(cfg: Any) -> dict[str, str]:
    """The settings that decide what a model learns, as flags."""
    groups = {name: vars(group) if isinstance(group, Namespace) else group for name, group in cfg.items()}
    groups = {name: group for name, group in groups.items() if hasattr(group, "items")}
    # The group of a model without a dataclass holds a copy of every other group.
    others = {key for name, group in groups.items() if name not in _LEARNING for key in group}
    values = {key: value for name in _LEARNING for key, value in groups.get(name, {}).items() if key not in others}
    values = {key: value for key, value in values.items() if key not in _SET_BY_THE_RUN and value is not None}
    values |= {"seed": cfg.common.seed, "arch": groups["model"]["_name"]}
    values["finetune_from_model"] = bool(cfg.checkpoint.finetune_from_model)
    return parse_flags(f"--{key.replace('_', '-')}={value}" for key, value in values.items())
