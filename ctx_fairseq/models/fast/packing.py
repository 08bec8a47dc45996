"""Sequences without their padding, laid out step by step."""

from itertools import accumulate

import torch
from torch import Tensor


class Packing:
    """Orders the N real tokens of `real` [B,T] by step, and within a step by the length of their sequence.

    The sequences still running at a step are then the first rows of the step before.
    """

    def __init__(self, real: Tensor, reverse: bool = False) -> None:
        self.shape = real.shape
        lengths, self.order = real.sum(dim=1).sort(descending=True, stable=True)
        running = torch.arange(real.size(1), device=real.device)[:, None] < lengths
        counts = running.sum(dim=1)
        steps, ranks = running.nonzero(as_tuple=True)
        self.sentences = self.order[ranks]  # [N] the sequence of each token
        columns = real.logical_not().to(torch.uint8).argsort(dim=1, stable=True)  # real tokens first
        self.columns = columns[self.sentences, lengths[ranks] - 1 - steps if reverse else steps]  # [N]
        self.positions = self.sentences * real.size(1) + self.columns
        self.ranks = self.order.argsort()  # [B] the row of each sequence within a step
        self.last = (counts.cumsum(0) - counts)[lengths - 1][self.ranks] + self.ranks  # [B] its last token
        self.counts: list[int] = [count for count in counts.tolist() if count]
        self.steps = [slice(end - count, end) for count, end in zip(self.counts, accumulate(self.counts), strict=True)]

    def pack(self, padded: Tensor) -> Tensor:
        """[B,T,D] to [N,D] in fp32. [B,1,D] counts as the same at every step."""
        index = self.sentences if padded.size(1) == 1 else self.positions
        return padded.flatten(0, 1).index_select(0, index).float()

    def unpack(self, packed: Tensor) -> Tensor:
        """[N,D] to [B,T,D], with 0 on padding."""
        padded = packed.new_zeros(self.shape.numel(), packed.size(1))
        return padded.index_copy_(0, self.positions, packed).unflatten(0, self.shape)

    def sort(self, sequences: Tensor) -> Tensor:
        """[B,...] in the order of a step's rows, in fp32."""
        return sequences.index_select(0, self.order).float()
