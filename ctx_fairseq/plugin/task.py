"""Translation in which each unit comes with the units round it (Tiedemann and Scherrer, 2017, section 4)."""

import logging
import math
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from fairseq import utils
from fairseq.data import encoders
from fairseq.data.data_utils import post_process
from fairseq.optim.amp_optimizer import AMPOptimizer
from fairseq.tasks import FairseqTask, register_task
from fairseq.tasks.translation import TranslationTask
from torch import Tensor

from ctx_fairseq.compat import activate
from ctx_fairseq.data.batches import Collation, drop_current_words
from ctx_fairseq.data.checkpoints import save_checkpoint
from ctx_fairseq.data.dataset import FairseqDictionary, WindowDataset
from ctx_fairseq.data.focus import Focus, Marks, Pronouns, marks_digest, read_marks
from ctx_fairseq.data.folder import DataFolder
from ctx_fairseq.data.identity import Identity, require_same_symbols
from ctx_fairseq.data.lexicon import Lexicon
from ctx_fairseq.data.windows import UNMARKED, Framing, Window, Windows
from ctx_fairseq.models.contract import contract_of
from ctx_fairseq.models.kernels.adam import optimizer_step
from ctx_fairseq.models.kernels.memory import keep_freed_memory
from ctx_fairseq.models.pretrained.model import refuse_unknown_pair
from ctx_fairseq.models.segments import add_segment_embeddings
from ctx_fairseq.search.attention_dump import DumpFormatter
from ctx_fairseq.search.codec import Codec
from ctx_fairseq.search.searcher import MAX_TOKENS, Searcher
from ctx_fairseq.search.settings import SearchSettings
from ctx_fairseq.search.writers import SplitFiles
from ctx_preprocessing.errors import InputError

from . import checks
from .config import PER_RUN, ContextTranslationConfig, default, search_settings
from .feed import ContextHubInterface, FairseqBPE, Feed
from .generator import ContextGenerator
from .starting_point import check_starting_point, fit_on_loading, identity_from_flags, reconcile

logger = logging.getLogger(__name__)


@register_task("context_translation", dataclass=ContextTranslationConfig)
class ContextTranslationTask(TranslationTask):
    """Windows for any fairseq encoder-decoder.

    In training, the flags and the data folder say what the model is. Everywhere else the checkpoint does: fairseq
    calls `load_state_dict` before `build_model`, and until then the task stays undecided.
    """

    cfg: ContextTranslationConfig
    hub_interface = ContextHubInterface
    save_checkpoint = staticmethod(save_checkpoint)

    def __init__(self, cfg: ContextTranslationConfig) -> None:
        activate()
        super().__init__(cfg, FairseqDictionary(is_source=True), FairseqDictionary(is_source=False))
        self.root = cfg._get_parent() if hasattr(cfg, "_get_parent") else None  # the other groups of flags
        checks.check_task_flags(cfg, self.root)
        self.collation = Collation(left_pad=cfg.left_pad_source, length_multiple=cfg.required_seq_len_multiple)
        self._identity: Identity | None = None

    @classmethod
    def setup_task(cls, cfg: ContextTranslationConfig, **kwargs: Any) -> "ContextTranslationTask":
        return cls(cfg)

    @classmethod
    def for_checkpoints(cls, context: str | None = None, precision: str = "auto") -> "ContextTranslationTask":
        """A task with no data folder, to load checkpoints into."""
        unlinked: dict[str, Any] = {"train_subset": "train", "dataset_impl": None, "required_seq_len_multiple": 1}
        return cls(ContextTranslationConfig(context=context, precision=precision, **unlinked))

    # What the model is

    @property
    def identity(self) -> Identity:
        if self._identity is None:
            identity = identity_from_flags(self.cfg, self.root)
            self._decide(identity, identity.window)
        assert self._identity is not None
        return self._identity

    @property
    def lexicon(self) -> Lexicon:
        return self.identity.lexicon

    @property
    def window(self) -> Window:
        """The window in use, which may be narrower than the one that the model was trained with."""
        return self.framing.window

    def state_dict(self) -> dict[str, Any]:
        return self.identity.to_state()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take on a checkpoint's window and vocabulary. An ensemble's checkpoints must agree."""
        identity, window = reconcile(self.cfg, state_dict)
        if self._identity is None:
            self._decide(identity, window)
        self.identity.require_same(identity, "the checkpoints of the ensemble")

    def _decide(self, identity: Identity, window: Window) -> None:
        self._identity, lexicon = identity, identity.lexicon
        self.cfg.source_lang, self.cfg.target_lang = lexicon.source_lang, lexicon.target_lang
        self.cfg.max_source_positions, self.cfg.max_target_positions = identity.max_source, identity.max_target
        self._set_framing(Framing.of(window, lexicon, identity.max_source, identity.max_target))
        self.src_dict.fill(self.framing.source)
        self.tgt_dict.fill(self.framing.target)
        logger.info("window %s (%s), %d and %d types", window, window.marker, len(self.src_dict), len(self.tgt_dict))

    def _set_framing(self, framing: Framing) -> None:
        self.framing = framing
        self.bpe = FairseqBPE(*Codec.pair(self.lexicon, framing))
        self.feed = Feed(framing, self.bpe.source, self.identity.sentences, self.cfg.speakers)

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> Any:
        if from_checkpoint and self._identity is None:
            self.load_state_dict({})
        identity = self.identity
        checks.check_model_flags(cfg, identity.window)
        model = FairseqTask.build_model(self, cfg, from_checkpoint)
        contract, window, ids = contract_of(model), identity.window, self.framing.source
        collation = contract.set_up(self.cfg.precision, self.collation)
        self.collation = replace(collation, spellings=collation.spellings or contract.reads_spellings)
        if identity.segment_embeddings:
            add_segment_embeddings(model, ids.break_id, window.source, ids.next_id, window.following)
        model.register_load_state_dict_pre_hook(partial(fit_on_loading, identity))
        most = utils.resolve_max_positions((self.framing.max_source, self.framing.max_target), model.max_positions())
        self._set_framing(replace(self.framing, max_source=int(most[0]), max_target=int(most[1])))
        if self.cfg.eval_bleu:
            self._prepare_bleu(model)
        return model

    # Data

    def load_dataset(self, split: str, epoch: int = 1, combine: bool = False, **kwargs: Any) -> None:
        paths, is_training = utils.split_paths(self.cfg.data), split == self.cfg.train_subset
        path = paths[(epoch - 1) % len(paths) if is_training else 0]
        folder = DataFolder(path, self.lexicon.source_lang, self.lexicon.target_lang)
        require_same_symbols(self.lexicon, folder.lexicon, f"the model and {path}")
        if combine and folder.has_split(f"{split}1"):
            raise InputError(f"{path}: fairseq would join '{split}1' to '{split}'; give each part a folder, as A:B")
        units, name = folder.split(split), f"{path} ({split})"
        if self.cfg.speakers:
            raise checks.refuse("speakers", "a data folder holds its own labels; this flag is for fairseq-interactive")
        seed, focus = self.training_seed if is_training else None, None
        checks.check_speakers_are_known(self.window, units.speakers is not None, seed is not None, name)
        if seed is not None and not self.lexicon.is_pretrained:
            self._identity = replace(self.identity, sentences=self.bpe.source.most_sentences(units.source))
        if self.cfg.focus and seed is not None:
            marks = self._read_marks(path)
            focus = Focus(marks.units, self.cfg.focus, seed, self._weighted_pronouns(marks))
        self.datasets[split] = WindowDataset(
            name,
            Windows(self.framing, units.source, units.target, units.doc_starts, speakers=units.speakers),
            self.collation,
            shuffle=split != "test",
            sampling_seed=seed if self.cfg.sample_context else None,
            focus=focus,
        )
        logger.info("%s %s: %d units in %d documents", path, split, len(units.source), len(units.doc_starts))

    def _weighted_pronouns(self, marks: Marks) -> Pronouns | None:
        if self.cfg.focus_weight == 1:
            return None
        if not (marks.pronouns and (tokenization := self.lexicon.target_pipeline)):
            logger.warning("--focus-weight has no effect: it needs marks that come from pronoun rules")
            return None
        return Pronouns(marks.pronouns, self.framing.target, tokenization)

    def _read_marks(self, path: str) -> Marks:
        folder, split = DataFolder(path, self.lexicon.source_lang, self.lexicon.target_lang), self.cfg.train_subset
        return read_marks(folder.marks_path(split), len(folder.split(split).source))

    def filter_indices_by_size(
        self, indices: np.ndarray, dataset: Any, max_positions: Any = None, ignore_invalid_inputs: bool = False
    ) -> np.ndarray:
        """Windows have shed their context by now, so only a unit that is too long by itself is left out."""
        limits = self.framing.max_source, self.framing.max_target
        too_long = (dataset.src_sizes > limits[0]) | (dataset.tgt_sizes > limits[1])
        if not too_long.any():
            return indices
        unit = int(too_long.argmax())
        problem = f"{dataset.name}: unit {unit + 1} has {dataset.size(unit)} tokens, but the model takes {limits}"
        if not ignore_invalid_inputs or too_long.all():
            raise InputError(f"{problem}; see --max-source-positions and --skip-invalid-size-inputs-valid-test")
        logger.warning("%s; skipping %d such units", problem, too_long.sum())
        return indices[~too_long[indices]]

    def get_interactive_tokens_and_lengths(
        self, lines: list[str], encode_fn: Callable[[str], str]
    ) -> tuple[list[Tensor], list[int]]:
        checks.check_interactive(self.cfg, self.window)
        tensors = self.feed.read(lines, encode_fn)
        return tensors, [len(tensor) for tensor in tensors]

    def build_dataset_for_inference(
        self, src_tokens: Sequence[Tensor], src_lengths: Any, constraints: Tensor | None = None
    ) -> WindowDataset:
        """The rows are consecutive units; an empty one ends a document."""
        return self.feed.dataset(src_tokens, self.collation)

    # Training

    training_seed: int | None = None  # if set, `load_dataset` gives the training split as fairseq-train would see it
    _marks: str | None = None  # the digest of the marks that --focus draws from

    def begin_training(self, root: Any, model: Any) -> None:
        """Called before fairseq loads a checkpoint and the training data."""
        checks.check_scoring_is_used(self.cfg)
        if self.cfg.focus:
            self._marks = marks_digest([self._read_marks(path) for path in utils.split_paths(self.cfg.data)])
        check_starting_point(root, model, self.identity, self._marks)
        checks.about_idle_flags(root, self.identity)
        checks.check_disk_space(root.checkpoint, model)
        self.training_seed = root.common.seed
        self._identity = replace(self.identity, writes_context=getattr(root.criterion, "context_discount", 1) > 0)

    def amend_checkpoint(self, state: dict[str, Any]) -> None:
        """Called before a checkpoint is written, to note the marks and take out the flags of this run alone."""
        state["extra_state"]["focus_marks"] = self._marks
        state["cfg"]["task"].update({name: default(name) for name in PER_RUN})

    def build_criterion(self, cfg: Any) -> Any:
        checks.check_not_decoding(self.cfg)
        return super().build_criterion(cfg)

    def train_step(
        self, sample: Any, model: Any, criterion: Any, optimizer: Any, update_num: int, ignore_grad: bool = False
    ) -> tuple[Tensor, int, dict[str, Any]]:
        keep_freed_memory()
        model.train()
        model.set_num_updates(update_num)
        if rate := self.cfg.coword_dropout:
            sample = {**sample, "net_input": drop_current_words(sample["net_input"], rate, self.framing.source)}
        is_amp = isinstance(optimizer, AMPOptimizer)
        with torch.autocast("cuda") if is_amp else contract_of(model).autocast(self.cfg.precision):
            loss, sample_size, log = criterion(model, sample)
        optimizer.backward(loss * 0 if ignore_grad else loss)
        return loss, sample_size, log

    def optimizer_step(self, optimizer: Any, model: Any, update_num: int) -> None:
        optimizer_step(optimizer)

    def valid_step(self, sample: Any, model: Any, criterion: Any) -> tuple[Tensor, int, dict[str, Any]]:
        with contract_of(model).autocast(self.cfg.precision):
            return super().valid_step(dict(sample), model, criterion)  # a copy, since --eval-bleu trims its target

    def _prepare_bleu(self, model: Any) -> None:
        cfg = self.cfg
        search, detokenizer = checks.eval_bleu_flags(cfg)
        searcher = self.build_searcher([model], search_settings(cfg, search, target_context="free"))
        self.sequence_generator = ContextGenerator(searcher, self.feed, self.datasets, warns=False)
        self.tokenizer = encoders.build_tokenizer(Namespace(tokenizer=cfg.eval_bleu_detok, **detokenizer))
        if self.lexicon.target_pipeline and cfg.eval_bleu_detok == "space" and not cfg.eval_tokenized_bleu:
            self.tokenizer = self.bpe

    # Decoding

    def build_searcher(self, models: Sequence[Any], settings: SearchSettings) -> Searcher:
        has_breaks = self.window.marker != UNMARKED
        writes_context = self.identity.writes_context and has_breaks
        longest = min(contract_of(model).longest_window for model in models) if has_breaks else math.inf
        return Searcher(models, self.framing, self.collation, settings, self.cfg.precision, writes_context, longest)

    def build_generator(
        self,
        models: Sequence[Any],
        args: Any,
        seq_gen_cls: Any = None,
        extra_gen_cls_kwargs: dict[str, Any] | None = None,
        prefix_allowed_tokens_fn: Any = None,
    ) -> ContextGenerator:
        extras = {"seq_gen_cls": seq_gen_cls, "prefix_allowed_tokens_fn": prefix_allowed_tokens_fn}
        checks.check_search_flags(args, {**extras, **(extra_gen_cls_kwargs or {})})
        cfg, settings, flag = self.cfg, search_settings(self.cfg, args), partial(checks.option, self.root, "dataset")
        split = self.datasets.get(flag("gen_subset"))  # None outside fairseq-generate
        checks.check_generation_flags(args, self.window, settings.target_context, has_split=split is not None)
        if cfg.output_text or cfg.dump_attention:
            checks.check_ordered_output(cfg, self.root, has_split=split is not None)
        scores, alignment = bool(getattr(args, "score_reference", False)), getattr(args, "print_alignment", None)
        if not scores:
            refuse_unknown_pair(models, self.lexicon)
        batch_size = flag("batch_size")
        searcher = replace(
            self.build_searcher(models, settings),
            keep_attention=bool(alignment or cfg.dump_attention),
            max_tokens=flag("max_tokens") or (batch_size * self.framing.max_source if batch_size else MAX_TOKENS),
            batch_size=batch_size,
        )
        files = None
        if split is not None and not checks.leaves_units_out(self.root):
            mode = "reference" if scores else searcher.settings.target_context
            formatter = DumpFormatter(self.lexicon, self.framing, mode, self._finish)
            files = SplitFiles(len(split), formatter, cfg.output_text, cfg.dump_attention)
        return ContextGenerator(searcher, self.feed, self.datasets, scores, alignment, files)

    def _finish(self, pieces: Sequence[str]) -> str:
        """A model without preprocessing of its own gives segmented text, unless ``--remove-bpe`` says how to join."""
        text, symbol = self.bpe.target.join(pieces), checks.option(self.root, "common_eval", "post_process")
        return text if self.lexicon.target_pipeline else post_process(text, symbol)

    def build_tokenizer(self, args: Any) -> Any:
        checks.check_own_preprocessing(self.lexicon, "tokenizer", args)
        return super().build_tokenizer(args)

    def build_bpe(self, args: Any) -> Any:
        checks.check_own_preprocessing(self.lexicon, "bpe", args)
        return self.bpe if self.lexicon.source_pipeline else super().build_bpe(args)
