"""Tracking document boundaries and context through fairseq's programs, which handle only single sentences."""

import logging
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from fairseq.hub_utils import GeneratorHubInterface
from torch import Tensor

from ctx_fairseq.data.batches import Collation
from ctx_fairseq.data.dataset import SourceLine, WindowDataset
from ctx_fairseq.data.lexicon import EOS, PAD, Tokens
from ctx_fairseq.data.windows import Framing, UnitList
from ctx_fairseq.search.codec import Codec, check_length
from ctx_fairseq.search.passage import Passage
from ctx_preprocessing.documents import is_blank
from ctx_preprocessing.errors import MAX_LINE_CHARS, InputError
from ctx_preprocessing.files import read_lines
from ctx_preprocessing.sentences import split_sentences

from .checks import checked_speakers

logger = logging.getLogger(__name__)


class FairseqBPE:
    """A checkpoint's own preprocessing, in the place of fairseq's ``--bpe``."""

    def __init__(self, source: Codec, target: Codec) -> None:
        self.source, self.target = source, target

    def encode(self, line: str) -> str:
        return " ".join(self.source.split(line))

    def decode(self, line: str) -> str:
        return line if isinstance(line, SourceLine) else self.target.join(line.split())


class LiveDataset(WindowDataset):
    """Text that was typed or passed in. ``fairseq-interactive`` drops a batch's ids, so the last batch is kept."""

    def __init__(self, passage: Passage, collation: Collation) -> None:
        super().__init__("input", passage.windows, collation, first=passage.first)
        self.passage = passage
        self.last_batch: dict[str, Any] = {}

    def collater(self, samples: list[dict[str, Any]]) -> dict[str, Any]:
        self.last_batch = super().collater(samples)
        return self.last_batch


class Feed:
    """Makes units of lines and datasets of units, and finds a batch's place in them again."""

    def __init__(self, framing: Framing, source: Codec, sentences: int, speakers_file: str | None) -> None:
        """``sentences`` is the most that a training unit held. ``speakers_file`` labels the lines of `read`."""
        self.framing, self.source, self.sentences = framing, source, max(sentences, 1)
        self.speakers_file = speakers_file
        self._live: LiveDataset | None = None
        self._lines_read = 0
        self._continues = False
        self._labels: Sequence[str] | None = None  # of the units that `dataset` gets next

    def binarize(self, pieces: str, where: str) -> Tensor:
        """The ids of a segmented line. The spellings of its unknown words travel as an attribute."""
        unit = self.source.encode(self.source.split(pieces) if self.source.pipeline is None else pieces.split(), where)
        if (count := len(split_sentences(self.source.join(pieces.split())))) > self.sentences:
            logger.warning(
                "%s: %d sentences as one unit; ctx-fairseq translate and Translator split them", where, count
            )
        tensor = torch.from_numpy(unit.ids)
        vars(tensor)["spellings"] = unit.spellings
        return tensor

    def read(self, lines: Sequence[str], encode: Callable[[str], str]) -> list[Tensor]:
        """A buffer of ``fairseq-interactive``, which goes on from the one before."""
        places = [f"input:{self._lines_read + number}" for number in range(1, len(lines) + 1)]
        tensors = []
        for where, line in zip(places, lines, strict=True):
            check_length(line, where)
            tensors.append(self.binarize(encode(line), where))
        if self.speakers_file:
            self._labels = [self._file_label(number, line) for number, line in enumerate(lines, self._lines_read + 1)]
        elif not self._lines_read:
            self.label(None, len(lines))
        self._continues, self._lines_read = self._lines_read > 0, self._lines_read + len(lines)
        return tensors

    def _file_label(self, number: int, line: str) -> str:
        label = self._file_labels[number - 1] if number <= len(self._file_labels) else None
        if (is_blank(line) and label and not is_blank(label)) or (label is None and not is_blank(line)):
            raise InputError(f"{self.speakers_file}:{number}: out of step with the input; each line needs one label")
        return label or ""

    @cached_property
    def _file_labels(self) -> list[str]:
        return list(read_lines(str(self.speakers_file), max_length=MAX_LINE_CHARS, flag=None))

    def label(self, speakers: Sequence[str] | None, count: int) -> None:
        """Give the speakers of the next ``count`` units."""
        self._labels = checked_speakers(speakers, count, self.framing.window, "the input")

    def dataset(self, tensors: Sequence[Tensor], collation: Collation) -> LiveDataset:
        """The units that `binarize` or `read` has made, in their documents."""
        units = [Tokens(tensor.cpu().numpy().astype(np.int64), getattr(tensor, "spellings", {})) for tensor in tensors]
        before = self._live.passage if self._live is not None and self._continues else None
        self._live = LiveDataset(Passage.of(self.framing, units, before, self._labels), collation)
        self._continues, self._labels = False, None
        return self._live

    def locate(
        self, splits: dict[str, Any], passages: dict[int, Passage], sample: dict[str, Any]
    ) -> tuple[Passage, list[int]]:
        """A batch's passage and units. ``passages`` keeps those of the ``splits`` for one generator."""
        tokens = sample["net_input"]["src_tokens"].cpu()
        for split in splits.values():
            if getattr(split, "key", -1) == sample.get("dataset"):
                if split.key not in passages:
                    units = split.windows
                    passages[split.key] = Passage(
                        self.framing, units.source_units, units.doc_starts, units.target_units, speakers=units.speakers
                    )
                return passages[split.key], sample["id"].tolist()
        if (live := self._live) is not None:
            if sample.get("dataset") == live.key:
                return live.passage, (sample["id"] + live.first).tolist()
            if live.last_batch and torch.equal(tokens, live.last_batch["net_input"]["src_tokens"]):
                return live.passage, (live.last_batch["id"] + live.first).tolist()
        return self._from_finished_windows(tokens.numpy())

    def _from_finished_windows(self, rows: np.ndarray) -> tuple[Passage, list[int]]:
        """A batch made by other code. Each row is cut at its breaks into a small document."""
        token_ids, starts = self.framing.source, []
        units: list[Tokens] = []
        for row in rows:
            ids = row[row != PAD]
            if np.array_equal(ids[: len(token_ids.prompt)], token_ids.prompt):
                ids = ids[len(token_ids.prompt) :]
            starts.append(len(units))
            for unit in np.split(ids, np.flatnonzero(ids == token_ids.break_id) + 1):
                units.append(Tokens(np.where(unit == token_ids.break_id, EOS, unit), {}))
        return Passage(self.framing, UnitList(units), np.array(starts)), [end - 1 for end in [*starts[1:], len(units)]]


class ContextHubInterface(GeneratorHubInterface):
    """What ``from_pretrained`` returns. A list of sentences is a document, and gets the checkpoint's preprocessing."""

    def __init__(self, cfg: Any, task: Any, models: Any) -> None:
        super().__init__(cfg, task, models)
        self.tokenizer, self.bpe = task.build_tokenizer(cfg.tokenizer), task.build_bpe(cfg.bpe)

    def binarize(self, sentence: str) -> Tensor:
        return self.task.feed.binarize(sentence, "a sentence")

    def generate(self, tokenized_sentences: Any, *args: Any, **kwargs: Any) -> Any:
        """fairseq's `generate`. For a model with speaker tags, ``speakers=`` takes a label for each sentence."""
        if torch.is_tensor(tokenized_sentences) and tokenized_sentences.dim() == 1:
            return self.generate([tokenized_sentences], *args, **kwargs)[0]  # a view would lose the spellings
        self.task.feed.label(kwargs.pop("speakers", None), len(tokenized_sentences))
        return super().generate(tokenized_sentences, *args, **kwargs) if len(tokenized_sentences) else []

    def score(self, *args: Any, **kwargs: Any) -> Any:
        raise InputError("fairseq's score() is for language models; use ctx_fairseq.Translator.score")
