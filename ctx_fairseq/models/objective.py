"""Weighted, label-smoothed cross entropy over the real tokens of a batch: the plain twin of `fast.output`."""

from typing import NamedTuple

from torch import Tensor


class Objective(NamedTuple):
    positions: Tensor  # [N] where the real tokens are in the flattened [B,T] target
    targets: Tensor  # [N]
    weights: Tensor  # [N]
    smoothing: float  # the probability that is spread evenly over the wrong words, as in fairseq

    def select(self, padded: Tensor) -> Tensor:
        """[B,T,...] to [N,...]."""
        return padded.flatten(0, 1).index_select(0, self.positions)

    def loss(self, log_probs: Tensor) -> tuple[Tensor, Tensor]:
        """From log-probabilities [N,V]: the summed loss, and each token's plain NLL [N], which has no gradient."""
        nll = -log_probs.gather(1, self.targets[:, None])[:, 0]
        losses = nll
        if self.smoothing:
            wrong = -log_probs.sum(dim=1) - nll
            losses = (1 - self.smoothing) * nll + self.smoothing / (log_probs.size(1) - 1) * wrong
        return (self.weights * losses).sum(), nll.detach()
