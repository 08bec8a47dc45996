"""Variational dropout (Gal and Ghahramani, 2016): one mask per sequence, the same at every step."""

import torch
from torch import Tensor, nn

from .config import ContextLSTMConfig


class SequenceDropout(nn.Module):
    """Draws masks for sequences [B,T,D]. With `variational` off, each step has a mask of its own."""

    def __init__(self, rate: float, variational: bool = True) -> None:
        super().__init__()
        self.rate = rate
        self.variational = variational

    def mask(self, sequences: Tensor, size: int) -> Tensor:
        """A factor [B,1,size] or [B,T,size] with mean 1; all ones in evaluation."""
        batch, steps = sequences.shape[:2]
        if not self.training or self.rate == 0:
            return sequences.new_ones(batch, 1, size)
        noise = torch.rand(batch, 1 if self.variational else steps, size, device=sequences.device)
        return noise.ge_(self.rate).div_(1 - self.rate).to(sequences.dtype)

    def forward(self, sequences: Tensor) -> Tensor:
        if not self.training or self.rate == 0:
            return sequences
        return sequences * self.mask(sequences, sequences.size(-1))


def input_dropout(config: ContextLSTMConfig) -> SequenceDropout:
    return SequenceDropout(config.dropout, not config.no_variational_dropout)


def output_dropout(config: ContextLSTMConfig) -> SequenceDropout:
    return SequenceDropout(config.output_dropout, not config.no_variational_dropout)


def state_dropout(config: ContextLSTMConfig) -> SequenceDropout:
    return SequenceDropout(0.0 if config.no_variational_dropout else config.recurrent_dropout)
