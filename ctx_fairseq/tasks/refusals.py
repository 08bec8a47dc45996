"""fairseq's flags that the task cannot honour. Each is refused by name, never ignored."""

from collections.abc import Mapping
from typing import Any

from fairseq.dataclass.configs import GenerationConfig

from ctx_preprocessing.errors import InputError

from ..models.arithmetic import check_precision
from .config import DECODING_ONLY, SCORING, default

_TASK = {
    "load_alignments": "word alignments do not carry over to windows",
    "left_pad_target": "targets are padded on the right",
    "upsample_primary": "a split is one corpus",
    "truncate_source": "it would keep the context and cut the current unit; a long window sheds context by itself",
    "num_batch_buckets": "batches are padded to their longest window",
}
_NOT_BEAM_SEARCH = (
    *("sampling", "sampling_topk", "sampling_topp", "constraints", "lm_path", "lm_weight", "match_source_len"),
    *("diverse_beam_groups", "diverse_beam_strength", "diversity_rate", "replace_unk", "no_early_stop", "eos_token"),
    *("print_step", "retain_iter_history", "retain_dropout", "retain_dropout_modules", "decoding_format"),
    *("iter_decode_eos_penalty", "iter_decode_max_iter", "iter_decode_force_max_iter", "iter_decode_with_beam"),
    "iter_decode_with_external_reranker",
)


def refuse(name: str, why: str) -> InputError:
    return InputError(f"--{name.replace('_', '-')} is not supported by context_translation: {why}")


def option(root: Any, group: str, name: str) -> Any:
    """A flag from outside the task's own group; None where there is no command line."""
    return getattr(getattr(root, group, None), name, None)


def check_task_flags(cfg: Any, root: Any) -> None:
    for name, why in _TASK.items():
        if getattr(cfg, name) != default(name):
            raise refuse(name, why)
    if str(cfg.dataset_impl) not in ("None", "mmap"):
        raise refuse("dataset_impl", "windows are built from fairseq's default format, mmap")
    if option(root, "common", "bf16") or option(root, "common", "memory_efficient_bf16"):
        raise refuse("bf16", "in fairseq it works on TPUs only; use --precision bf16")
    check_precision(cfg.precision)
    for name in ("fp16", "amp"):
        if cfg.precision != "auto" and option(root, "common", name):
            raise InputError(f"--precision {cfg.precision} conflicts with --{name}")
    if not 0 <= cfg.coword_dropout < 1:
        raise InputError(f"--coword-dropout {cfg.coword_dropout}: must be at least 0 and below 1")


def check_not_decoding(cfg: Any) -> None:
    for name in DECODING_ONLY:
        if getattr(cfg, name) != default(name):
            raise InputError(
                f"--{name.replace('_', '-')} is for fairseq-generate; training and validation do not use it"
            )


def check_scoring_is_used(cfg: Any) -> None:
    for name in SCORING:
        if getattr(cfg, name) != default(name) and not cfg.eval_bleu:
            raise InputError(f"--{name.replace('_', '-')} is for the search; training uses it only with --eval-bleu")


def check_search_flags(args: Any, extras: Mapping[str, Any]) -> None:
    """``extras`` are the arguments of `build_generator` that choose another kind of search."""
    for name in _NOT_BEAM_SEARCH:
        if getattr(args, name, None) not in (None, getattr(GenerationConfig, name)):
            raise refuse(name, "its search is a beam search with length and coverage terms")
    for name, value in extras.items():
        if value:
            raise InputError(f"build_generator's {name} is not supported by context_translation")


def check_ordered_output(cfg: Any, root: Any, has_split: bool) -> None:
    """``--output-text`` and ``--dump-attention`` need every unit of a split."""
    flag = "--output-text" if cfg.output_text else "--dump-attention"
    if not has_split:
        raise InputError(f"{flag} is for fairseq-generate; for raw text, ctx-fairseq translate writes the same files")
    if cfg.output_text == cfg.dump_attention:
        raise InputError("--output-text and --dump-attention name the same file")
    for name, leaves_out in (
        ("--num-shards", (option(root, "dataset", "num_shards") or 1) > 1),
        ("--distributed-world-size", (option(root, "distributed_training", "distributed_world_size") or 1) > 1),
        ("--skip-invalid-size-inputs-valid-test", option(root, "dataset", "skip_invalid_size_inputs_valid_test")),
    ):
        if leaves_out:
            raise InputError(f"{flag} writes every unit of the split, and {name} would leave some out")
