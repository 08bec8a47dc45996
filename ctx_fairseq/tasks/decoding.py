"""From fairseq's generation options to our generator."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from fairseq.data.data_utils import post_process

from ctx_preprocessing.errors import InputError

from ..generation.generator import ContextGenerator
from ..generation.searcher import MAX_TOKENS
from ..generation.writers import DumpFormatter, SplitFiles
from .config import search_settings
from .refusals import check_ordered_output, option, refuse

if TYPE_CHECKING:
    from .context_translation import ContextTranslationTask


def build_generator(task: "ContextTranslationTask", models: Sequence[Any], args: Any) -> ContextGenerator:
    """For ``fairseq-generate``, ``fairseq-interactive`` and the hub."""
    cfg, root, settings = task.cfg, task.root, search_settings(task.cfg, args)
    split = task.datasets.get(option(root, "dataset", "gen_subset"))
    scores, alignment = bool(getattr(args, "score_reference", False)), getattr(args, "print_alignment", None)
    alignment = None if not alignment else "soft" if str(alignment) == "soft" else "hard"
    if getattr(args, "prefix_size", 0) and (task.window.target > 1 or split is None or scores):
        raise refuse("prefix_size", "it needs fairseq-generate to search, with a window N+1")
    if scores and settings.target_context == "own":
        raise InputError("--score-reference scores after the references, so it conflicts with --target-context own")
    if alignment == "soft" and split is None:
        raise refuse("print_alignment soft", "only fairseq-generate can print it")
    for name in ("dump_attention", "output_text"):
        if getattr(args, name, None):
            raise refuse(name, "from Python, Translator.stream writes these")
    if cfg.output_text or cfg.dump_attention:
        check_ordered_output(cfg, root, has_split=split is not None)

    max_tokens, batch_size = option(root, "dataset", "max_tokens"), option(root, "dataset", "batch_size")
    decoder = replace(
        task.build_decoder(models, settings),
        keep_attention=bool(alignment or cfg.dump_attention),
        max_tokens=max_tokens or (batch_size * task.framing.max_source if batch_size else MAX_TOKENS),
        batch_size=batch_size,
    )
    files = None
    if split is not None:
        mode = "reference" if scores else settings.target_context
        formatter = DumpFormatter(task.lexicon, task.framing, mode, partial(_finish, task))
        files = SplitFiles(len(split), formatter, cfg.output_text, cfg.dump_attention)
    return ContextGenerator(decoder, partial(task.feed.locate, task.datasets, {}), scores, alignment, files)


def build_bleu_generator(task: "ContextTranslationTask", model: Any, args: Any) -> ContextGenerator:
    """For ``--eval-bleu``, which always generates whole windows."""
    if getattr(args, "target_context", "free") != "free":
        raise InputError("--eval-bleu-args: --eval-bleu always uses the target context 'free'")
    decoder = task.build_decoder([model], search_settings(task.cfg, args, target_context="free"))
    return ContextGenerator(decoder, partial(task.feed.locate, task.datasets, {}))


def _finish(task: "ContextTranslationTask", pieces: Sequence[str]) -> str:
    """A model without preprocessing of its own gives segmented text, unless ``--remove-bpe`` says how to join it."""
    text, symbol = task.text_steps.target.join(pieces), option(task.root, "common_eval", "post_process")
    return text if task.lexicon.target_pipeline else post_process(text, symbol)
