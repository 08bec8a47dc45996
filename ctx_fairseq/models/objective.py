"""Weighted, label-smoothed cross entropy over the real tokens of a batch.

`Objective.loss` is the plain form. `output_loss` joins it with the output layer and takes a chunk of tokens at a time,
so that a batch's logits never exist.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .kernels.operations import cross_entropy
from .kernels.products import prepare

# Rows of logits held at once. On a CPU they should stay in its caches; a GPU wants few, large launches.
CPU_CHUNK, GPU_CHUNK = 288, 4096


class Choice(NamedTuple):
    """An extra loss on the tokens that choose between some ``pieces``: -log p(the right piece | it is one of them).

    Counting such tokens' ordinary loss several times would also teach a model to write them where none belongs.
    """

    pieces: Tensor  # [S] their ids
    chosen: Tensor  # [N] each token's id, or one that is not among the pieces if the token is no such choice
    weight: float

    def loss(self, logits: Tensor) -> Tensor:
        """From the logits [N,S] that the N tokens give to the pieces."""
        return -self.weight * logits.float().log_softmax(dim=1)[self.chosen[:, None] == self.pieces].sum()


class Objective(NamedTuple):
    positions: Tensor  # [N] where the real tokens are in the flattened [B,T] target
    targets: Tensor  # [N]
    weights: Tensor  # [N]
    smoothing: float  # the probability that is spread evenly over the wrong words, as in fairseq
    choice: Choice | None = None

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
        loss = (self.weights * losses).sum()
        if self.choice:
            loss = loss + self.choice.loss(log_probs[:, self.choice.pieces])
        return loss, nll.detach()


def output_loss(
    features: Tensor, weight: Tensor, bias: Tensor, objective: Objective, dtype: torch.dtype
) -> tuple[Tensor, Tensor]:
    """`objective.loss` of the logits features [N,E] @ weight.T + bias."""
    loss, nll = _OutputLoss.apply(features.float(), weight, bias, objective, dtype, torch.is_grad_enabled())
    if choice := objective.choice:
        loss = loss + choice.loss(features @ weight[choice.pieces].T + bias[choice.pieces])
    return loss, nll


class _OutputLoss(torch.autograd.Function):
    """The gradients are taken in the forward pass, while each chunk is at hand, and only scaled in the backward one."""

    @staticmethod
    def forward(
        ctx: Any, features: Tensor, weight: Tensor, bias: Tensor, objective: Objective, dtype: torch.dtype, learn: bool
    ) -> tuple[Tensor, Tensor]:
        size = CPU_CHUNK if features.is_cpu else GPU_CHUNK
        to_logits = prepare(weight.T, dtype)
        scratch = features.new_empty(min(size, len(features)), len(weight))
        losses, nll = features.new_empty(len(features)), features.new_empty(len(features))
        if learn:
            from_logits = prepare(weight, dtype)
            d_features = features.new_empty(features.shape)
            d_weight, d_bias = (features.new_zeros(x.shape) if x.requires_grad else None for x in (weight, bias))
            ctx.save_for_backward(d_features, d_weight, d_bias)
        for start in range(0, len(features), size):
            now = slice(start, start + size)
            chunk = to_logits.multiply(features[now], bias, scratch[: len(features) - start])
            targets, weights = objective.targets[now], objective.weights[now]
            cross_entropy(chunk, targets, weights, float(objective.smoothing), losses[now], nll[now])
            if learn:
                from_logits.multiply(chunk, None, d_features[now])
                if d_weight is not None:
                    prepare(features[now], dtype).multiply(chunk.T, d_weight, d_weight)
                if d_bias is not None:
                    d_bias += chunk.sum(dim=0)
        ctx.mark_non_differentiable(nll)
        return losses.sum(), nll

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_loss: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        return *(None if gradient is None else gradient * d_loss for gradient in ctx.saved_tensors), None, None, None
