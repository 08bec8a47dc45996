"""Our vocabulary and windows in the forms that fairseq takes: a dictionary and a dataset."""

import itertools
from typing import Any

import numpy as np
import torch
from fairseq.data import Dictionary, FairseqDataset

from .batches import Collation
from .focus import Focus
from .lexicon import TokenIds
from .windows import Windows


class SourceLine(str):
    """A source window as text. ``fairseq-generate`` offers it to the target's detokenizer, which leaves it alone."""


class FairseqDictionary(Dictionary):
    """The markers have ids and symbols, but `index` never finds them."""

    def __init__(self, is_source: bool) -> None:
        super().__init__()
        self.is_source = is_source

    def fill(self, token_ids: TokenIds) -> None:
        """Load the symbols in place: ``fairseq-generate`` holds this dictionary before it reads the checkpoint."""
        self.symbols = token_ids.all_symbols()
        self.count = [1] * len(self.symbols)
        self.indices = {symbol: number for number, symbol in enumerate(token_ids.symbols)}

    def string(self, *args: Any, **kwargs: Any) -> str:
        text = super().string(*args, **kwargs)
        return SourceLine(text) if self.is_source else text


_keys = itertools.count()


class WindowDataset(FairseqDataset):
    """Units before ``first`` serve as context only. With ``sampling_seed``, context sizes are drawn for each epoch.

    With ``focus``, the units of each epoch are drawn too, and some come more than once.

    A batch has fairseq's usual keys, and also ``target_context``, each row's number of target tokens before the
    current unit, and ``dataset``, the `key` by which a generator finds the documents around the rows.
    """

    def __init__(
        self,
        name: str,
        windows: Windows,
        collation: Collation,
        first: int = 0,
        shuffle: bool = False,
        sampling_seed: int | None = None,
        focus: Focus | None = None,
    ) -> None:
        self.name, self.windows, self.collation, self.first = name, windows, collation, first
        self.shuffle, self.sampling_seed = shuffle, sampling_seed
        self.focus = focus
        self.key = next(_keys)
        self._epoch: int | None = None

    def __len__(self) -> int:
        return len(self.windows) - self.first

    def __getitem__(self, index: int) -> dict[str, Any]:
        windows, unit = self.windows, self.first + int(index)
        item: dict[str, Any] = {"id": int(index), "source": windows.source(unit)}
        if windows.target_units is not None:
            item["target"] = windows.target(unit).ids
            item["target_context"] = len(item["target"]) - windows.target_units.sizes.item(unit)
        return item

    def collater(self, samples: list[dict[str, Any]]) -> dict[str, Any]:
        if not samples:
            return {}
        samples = sorted(samples, key=lambda sample: -len(sample["source"].ids))
        sources = [sample["source"] for sample in samples]
        targets = [sample["target"] for sample in samples] if "target" in samples[0] else None
        batch = {
            "id": torch.tensor([sample["id"] for sample in samples]),
            "dataset": self.key,
            "nsentences": len(samples),
            "ntokens": sum(map(len, targets or [source.ids for source in sources])),
            "net_input": self.collation.net_input(sources, targets),
            "target": targets and self.collation.pad(targets),
        }
        if targets:
            batch["target_context"] = torch.tensor([sample["target_context"] for sample in samples])
            if pronouns := self.focus and self.focus.pronouns:
                batch["pronoun_ids"] = torch.tensor(pronouns.ids)
                batch["pronoun_target"] = self.collation.pad([pronouns.within(target) for target in targets])
        return batch

    @property
    def src_sizes(self) -> np.ndarray:
        return self.windows.source_sizes[self.first :]

    @property
    def tgt_sizes(self) -> np.ndarray:
        return self.windows.target_sizes[self.first :]

    def size(self, index: int) -> tuple[int, int]:
        return self.src_sizes.item(index), self.tgt_sizes.item(index)

    def num_tokens(self, index: int) -> int:
        return max(self.size(index))

    def num_tokens_vec(self, indices: np.ndarray) -> np.ndarray:
        return np.maximum(self.src_sizes, self.tgt_sizes)[indices].astype(np.int64)

    def ordered_indices(self) -> np.ndarray:
        """By source size, then target size, as in fairseq. numpy sorts 16-bit keys in linear time."""
        if self.focus:
            indices, rounds = self.focus.draw(len(self), self._epoch or 1)
            return indices[np.lexsort((self.tgt_sizes[indices], self.src_sizes[indices], rounds))]
        indices = np.random.permutation(len(self)) if self.shuffle else np.arange(len(self))
        for sizes in (self.tgt_sizes, self.src_sizes):
            keys = np.minimum(sizes, np.iinfo(np.uint16).max).astype(np.uint16)
            indices = indices[np.argsort(keys[indices], kind="stable")]
        return indices.astype(np.int64, copy=False)

    def batch_by_size(
        self, indices: np.ndarray, max_tokens: int | None = None, max_sentences: int | None = None, **options: Any
    ) -> list[np.ndarray]:
        """A window of more than ``max_tokens`` is a batch of its own, so that it does not depend on the batch size."""
        large = self.num_tokens_vec(indices) > (max_tokens or np.inf)
        batches = super().batch_by_size(indices[~large], max_tokens, max_sentences, **options)
        return [*batches, *indices[large, None]]

    @property
    def can_reuse_epoch_itr_across_epochs(self) -> bool:
        return self.sampling_seed is None and self.focus is None

    def set_epoch(self, epoch: int) -> None:
        is_new, self._epoch = epoch != self._epoch, epoch
        if self.sampling_seed is None or not is_new:
            return
        old = self.windows
        random = np.random.default_rng([self.sampling_seed % 2**32, epoch])
        most = random.integers(old.framing.window.source, size=len(old), dtype=np.int8)
        self.windows = Windows(old.framing, old.source_units, old.target_units, old.doc_starts, most, old.speakers)
