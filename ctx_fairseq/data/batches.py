"""Padding windows into batches of tensors, and the operations on those batches in training."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from .lexicon import EOS, PAD, TokenIds, Tokens

MAX_SPELLING = 32  # characters of a longer word are taken from its two ends


@dataclass(frozen=True)
class Collation:
    """What the models want of a batch."""

    left_pad: bool = False
    spellings: bool = False
    length_multiple: int = 1

    def net_input(self, sources: Sequence[Tokens], targets: Sequence[np.ndarray] | None = None) -> dict[str, Tensor]:
        """The arguments of a model's `forward`. fairseq's LSTM needs the longest source to come first."""
        tokens = self.pad([source.ids for source in sources], self.left_pad)
        inputs = {"src_tokens": tokens, "src_lengths": torch.tensor([len(source.ids) for source in sources])}
        if self.spellings and any(source.spellings for source in sources):
            inputs["src_spellings"], inputs["src_spelled"] = self._spell(sources, tokens.size(1))
        if targets is not None:
            inputs["prev_output_tokens"] = self.pad([np.concatenate(([EOS], ids[:-1])) for ids in targets])
        return inputs

    def pad(self, rows: Sequence[np.ndarray], left: bool = False) -> Tensor:
        width = -(-max(map(len, rows)) // self.length_multiple) * self.length_multiple
        padded = np.full((len(rows), width), PAD, dtype=np.int64)
        for row, ids in zip(padded, rows, strict=True):
            row[slice(width - len(ids), None) if left else slice(len(ids))] = ids
        return torch.from_numpy(padded)

    def columns(self, length: int, width: int) -> slice:
        """Where a source of ``length`` tokens lies in its padded row."""
        return slice(width - length, width) if self.left_pad else slice(0, length)

    def _spell(self, sources: Sequence[Tokens], width: int) -> tuple[Tensor, Tensor]:
        """The distinct unknown words' code points [W,C], and each token's row among them, or -1 [B,S]."""
        rows: dict[str, int] = {}
        spelled = np.full((len(sources), width), -1, dtype=np.int64)
        for row, source in zip(spelled, sources, strict=True):
            start = self.columns(len(source.ids), width).start
            for position, word in source.spellings.items():
                if len(word) > MAX_SPELLING:
                    word = word[: MAX_SPELLING // 2] + word[-MAX_SPELLING // 2 :]
                row[start + position] = rows.setdefault(word, len(rows))
        code_points = np.array(list(rows)).view(np.uint32).reshape(len(rows), -1)
        return torch.from_numpy(code_points.astype(np.int64)), torch.from_numpy(spelled)


def signed_segments(tokens: Tensor, break_id: int, next_id: int | None) -> Tensor:
    """`Windows.segments` for source rows [B,S], read back from their markers, since a model is given only the ids.

    A break counts with the unit before it, and any other marker with the unit after it.
    """
    earlier = tokens.eq(break_id).flip(-1).cumsum(-1).flip(-1)
    return earlier if next_id is None else earlier - tokens.eq(next_id).cumsum(-1)


def drop_current_words(net_input: dict[str, Tensor], rate: float, token_ids: TokenIds) -> dict[str, Tensor]:
    """CoWord dropout: mask each token of the current source unit with probability ``rate``."""
    tokens = net_input["src_tokens"]
    real = tokens.ne(PAD)
    is_text = real & tokens.lt(token_ids.break_id) & tokens.ne(EOS) & real.cumsum(1).gt(len(token_ids.prompt))
    current = is_text & signed_segments(tokens, token_ids.break_id, token_ids.next_id).eq(0)
    masked = current & torch.rand(tokens.shape, device=tokens.device).lt(rate)
    changed = {"src_tokens": tokens.masked_fill(masked, token_ids.mask_id)}
    if "src_spelled" in net_input:
        changed["src_spelled"] = net_input["src_spelled"].masked_fill(masked, -1)
    return {**net_input, **changed}
