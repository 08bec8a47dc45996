"""The output layer and the loss in one, a chunk of tokens at a time, so that a batch's logits never exist."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from ...kernels.products import prepare
from ...kernels.vocabulary import cross_entropy
from ..objective import Objective

# Rows of logits held at once. On a CPU they should stay in its caches; a GPU wants few, large launches.
CPU_CHUNK, GPU_CHUNK = 288, 4096


def output_loss(
    features: Tensor, weight: Tensor, bias: Tensor, objective: Objective, dtype: torch.dtype
) -> tuple[Tensor, Tensor]:
    """`objective.loss` of the logits features [N,E] @ weight.T + bias."""
    return _OutputLoss.apply(features.float(), weight, bias, objective, dtype, torch.is_grad_enabled())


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
