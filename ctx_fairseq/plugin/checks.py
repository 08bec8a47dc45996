"""Every check of the task's flags. One that cannot be honoured is refused by name, and a doubtful one gets a warning.

The checks come in the order of a run: the task is set up, then it trains or it decodes. ``cfg`` is the task's own
group of flags, and ``root`` is all of fairseq's, or None where there is no command line.
"""

import json
import logging
import os
import shutil
from argparse import Namespace
from collections.abc import Mapping, Sequence
from typing import Any

from fairseq.dataclass.configs import GenerationConfig
from fairseq.models import ARCH_MODEL_REGISTRY

from ctx_fairseq.compat.flags import PRECISIONS, flag_name, require
from ctx_fairseq.data.identity import Identity
from ctx_fairseq.data.lexicon import Lexicon
from ctx_fairseq.data.windows import UNMARKED, Window
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import claim_outputs

from .config import DECODING_ONLY, SCORING, default, kind_settings

logger = logging.getLogger(__name__)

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
_LEARNING = {
    "context_discount": ("criterion", 1.0),
    "coword_dropout": ("task", 0.0),
    "sample_context": ("task", False),
    "focus": ("task", 0.0),
    "focus_weight": ("task", 1.0),
}


def refuse(name: str, why: str) -> InputError:
    """The error for a flag that the task does not support."""
    return InputError(f"{flag_name(name)} is not supported by context_translation: {why}")


def option(root: Any, group: str, name: str) -> Any:
    """A flag from outside the task's own group; None where there is no command line."""
    return getattr(getattr(root, group, None), name, None)


# Setting up the task


def check_task_flags(cfg: Any, root: Any) -> None:
    """What can be refused before any file is read."""
    Window.parse(cfg.context, kinds=kind_settings(cfg))
    for name, why in _TASK.items():
        if getattr(cfg, name) != default(name):
            raise refuse(name, why)
    if str(cfg.dataset_impl) not in ("None", "mmap"):
        raise refuse("dataset_impl", "windows are built from fairseq's default format, mmap")
    if option(root, "common", "bf16") or option(root, "common", "memory_efficient_bf16"):
        raise refuse("bf16", "in fairseq it works on TPUs only; use --precision bf16")
    require(cfg, "precision", cfg.precision in PRECISIONS, " or ".join(PRECISIONS))
    for name in ("fp16", "amp"):
        if cfg.precision != "auto" and option(root, "common", name):
            raise InputError(f"--precision {cfg.precision} conflicts with --{name}")
    require(cfg, "focus", 0 <= cfg.focus <= 1, "between 0 and 1")
    require(cfg, "focus_weight", 1 <= cfg.focus_weight < float("inf"), "1 or more")
    if cfg.focus_weight != 1 and not cfg.focus:
        raise InputError("--focus-weight goes with --focus")
    require(cfg, "coword_dropout", 0 <= cfg.coword_dropout < 1, "at least 0 and below 1")


def check_marker(cfg: Any, window: Window) -> None:
    """Refuse the training flags that need breaks between the units, if there are none."""
    if cfg.segment_embeddings and window.marker == "prefix":
        raise InputError("--segment-embeddings counts breaks, and --context-marker prefix marks context already")
    for name in ("segment_embeddings", "coword_dropout", "eval_bleu"):
        if window.marker == UNMARKED and window.source > 1 and getattr(cfg, name):
            raise InputError(f"{flag_name(name)} finds the units by their breaks, and --context-marker none has none")


def check_flags_fit(cfg: Any, identity: Identity) -> None:
    """Outside training, a flag that describes the model may only repeat what its checkpoint says."""
    given = {
        "--context-marker": cfg.context_marker,
        **{flag_name(name): value for name, value in kind_settings(cfg).items()},
        "--segment-embeddings": cfg.segment_embeddings,
        "--source-lang": cfg.source_lang,
        "--target-lang": cfg.target_lang,
    }
    lexicon = identity.lexicon
    stored = {**identity.flags, "--source-lang": lexicon.source_lang, "--target-lang": lexicon.target_lang}
    for flag, value in given.items():
        if value and value != stored[flag]:
            raise InputError(f"{flag} {value} conflicts with the checkpoint, which has {stored[flag]}")


def check_model_flags(model_cfg: Any, window: Window) -> None:
    name = getattr(model_cfg, "_name", None) or getattr(model_cfg, "arch", None)
    if name and name not in ARCH_MODEL_REGISTRY:
        raise InputError(f"the architecture {name!r} is unknown; name the plugin that defines it with --user-dir DIR")
    if window.marker == "prefix" and getattr(model_cfg, "share_all_embeddings", False):
        raise InputError("--context-marker prefix doubles the source vocabulary, so --share-all-embeddings cannot work")


def check_speakers_are_known(window: Window, labelled: bool, training: bool, where: str) -> None:
    """A model cannot learn speaker tags from a split without labels, but it can translate one."""
    if window.reads_speakers and not labelled:
        if training:
            raise InputError(
                f"{where} has no speaker labels for --speaker-tags; prepare it with a PREFIX.speakers file"
            )
        logger.warning("%s has no speaker labels, so the model gets no speaker tags", where)


# Training


def check_not_decoding(cfg: Any) -> None:
    """Refuse the flags that only decoding uses."""
    for name in DECODING_ONLY:
        if getattr(cfg, name) != default(name):
            raise InputError(f"{flag_name(name)} is for fairseq-generate; training and validation do not use it")


def check_scoring_is_used(cfg: Any) -> None:
    """Refuse the search's flags in a training run that does not search, and its precision in any."""
    if cfg.precision == "int8":
        raise InputError("--precision int8 is for translating; train in auto, fp32 or bf16, and translate in int8 then")
    for name in SCORING:
        if getattr(cfg, name) != default(name) and not cfg.eval_bleu:
            raise InputError(f"{flag_name(name)} is for the search; training uses it only with --eval-bleu")


def eval_bleu_flags(cfg: Any) -> tuple[Namespace, dict[str, Any]]:
    """The search's and the detokenizer's flags for ``--eval-bleu``."""
    try:
        search, detokenizer = (dict(json.loads(text)) for text in (cfg.eval_bleu_args, cfg.eval_bleu_detok_args))
    except (TypeError, ValueError):
        raise InputError('--eval-bleu-args and --eval-bleu-detok-args take JSON, such as {"beam": 4}') from None
    check_search_flags(Namespace(**search), {})
    if search.get("target_context", "free") != "free":
        raise InputError("--eval-bleu-args: --eval-bleu always uses the target context 'free'")
    return Namespace(**search), detokenizer


def _learning_flag(root: Any, name: str) -> Any:
    group, default = _LEARNING[name]
    return default if (value := option(root, group, name)) is None else value


def about_idle_flags(root: Any, identity: Identity) -> None:
    """Warn about the flags that need more context than the window has."""
    window = identity.window
    for flag, idle in (
        ("--context-discount", _learning_flag(root, "context_discount") != 1 and window.target == 1),
        ("--sample-context", _learning_flag(root, "sample_context") and window.source == 1),
        ("--segment-embeddings", identity.segment_embeddings and not window.has_context),
        ("--speaker-tags", window.reads_speakers and not window.has_context),
    ):
        if idle:
            logger.warning("%s has no context to act on with --context %s", flag, window)


def about_resuming(path: str, saved: Any, root: Any) -> None:
    """Warn if the way of learning context has changed. ``saved`` is the checkpoint's ``root``."""
    for name in _LEARNING:
        if (before := _learning_flag(saved, name)) != (now := _learning_flag(root, name)):
            logger.warning("resuming %s, which had %s %s, with %s", path, flag_name(name), before, now)


def about_fine_tuning(path: str, earlier: Identity, identity: Identity) -> None:
    """Warn about what the model at ``path`` has learned and this run leaves out."""
    for kind in earlier.window.kinds:
        if kind.name not in identity.window.settings:
            logger.warning("%s was trained with %s, and this run is not", path, kind.flag())
    if earlier.segment_embeddings and not identity.segment_embeddings:
        logger.warning("dropping the segment embeddings of %s; --segment-embeddings keeps them", path)
    if earlier.window.marker == "prefix" != identity.window.marker:
        logger.warning("dropping the cc_ embeddings of %s; --context-marker prefix keeps them", path)


def check_disk_space(options: Any, model: Any) -> None:
    """Saving needs room for at least two files, each with the parameters and Adam's two moments."""
    if options.no_save or not os.path.isdir(options.save_dir):
        return
    copies = 2 if options.no_save_optimizer_state else 6
    needed = copies * sum(parameter.numel() * parameter.element_size() for parameter in model.parameters())
    if (free := shutil.disk_usage(options.save_dir).free) < needed:
        raise InputError(f"{options.save_dir}: {free / 1e6:,.1f} MB free, but checkpoints need {needed / 1e6:,.1f} MB")


# Decoding


def check_search_flags(args: Any, extras: Mapping[str, Any]) -> None:
    """Refuse all but beam search. ``extras`` are the arguments of `build_generator` that choose another."""
    for name in _NOT_BEAM_SEARCH:
        if getattr(args, name, None) not in (None, getattr(GenerationConfig, name)):
            raise refuse(name, "its search is a beam search with length and coverage terms")
    for name, value in extras.items():
        if value:
            raise InputError(f"build_generator's {name} is not supported by context_translation")


def check_generation_flags(args: Any, window: Window, target_context: str, has_split: bool) -> None:
    """``args`` are fairseq's generation flags. Only ``fairseq-generate`` has a split."""
    scores = getattr(args, "score_reference", False)
    if getattr(args, "prefix_size", 0) and (window.target > 1 or not has_split or scores):
        raise refuse("prefix_size", "it needs fairseq-generate to search, with a window N+1")
    if scores and target_context == "own":
        raise InputError("--score-reference scores after the references, so it conflicts with --target-context own")
    if str(getattr(args, "print_alignment", None)) == "soft" and not has_split:
        raise refuse("print_alignment soft", "only fairseq-generate can print it")
    for name in ("dump_attention", "output_text"):
        if getattr(args, name, None):
            raise refuse(name, "from Python, Translator.stream writes these")


def check_interactive(cfg: Any, window: Window) -> None:
    """``fairseq-interactive`` answers each buffer before it reads the next, so it cannot look ahead."""
    if window.following:
        raise InputError(
            f"this model was trained with --following {window.following}, and fairseq-interactive cannot wait for "
            "the following lines; use ctx-fairseq translate"
        )
    if cfg.speakers:
        window.require_speaker_tags()


def checked_speakers(speakers: Sequence[str] | None, count: int, window: Window, where: str) -> list[str]:
    """A label for each of ``count`` lines, all blank if none were given."""
    check_speakers_are_known(window, speakers is not None, False, where)
    if speakers is None:
        return [""] * count
    window.require_speaker_tags()
    if isinstance(speakers, str) or len(speakers) != count:
        raise InputError(f"{where} has {count:,} lines, and needs a list of as many speakers")
    return [str(label or "") for label in speakers]


def check_own_preprocessing(lexicon: Lexicon, flag: str, args: Any) -> None:
    """Refuse fairseq's ``--tokenizer`` or ``--bpe`` for a model that has its own."""
    if lexicon.source_pipeline and (getattr(args, "_name", None) or getattr(args, flag, None)):
        raise refuse(flag, "this checkpoint brings its own preprocessing, which fairseq's would not match")


def check_ordered_output(cfg: Any, root: Any, has_split: bool) -> None:
    """``--output-text`` and ``--dump-attention`` need every unit of a split, and must not destroy a file."""
    flag = "--output-text" if cfg.output_text else "--dump-attention"
    if not has_split:
        raise InputError(f"{flag} is for fairseq-generate; for raw text, ctx-fairseq translate writes the same files")
    if other := leaves_units_out(root):
        raise InputError(f"{flag} writes every unit of the split, and {other} would leave some out")
    checkpoints = (option(root, "common_eval", "path") or "").split(os.pathsep)
    claim_outputs("fairseq-generate", checkpoints, [cfg.output_text, cfg.dump_attention], cfg.overwrite)


def leaves_units_out(root: Any) -> str | None:
    """The flag, if any, under which this process of ``fairseq-generate`` may not see every unit of its split."""
    flags = {
        "--num-shards": (option(root, "dataset", "num_shards") or 1) > 1,
        "--distributed-world-size": (option(root, "distributed_training", "distributed_world_size") or 1) > 1,
        "--skip-invalid-size-inputs-valid-test": option(root, "dataset", "skip_invalid_size_inputs_valid_test"),
    }
    return next((flag for flag, is_given in flags.items() if is_given), None)
