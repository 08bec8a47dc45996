"""A linear layer whose products, forward and backward, round their operands to a chosen type."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from ...kernels.products import prepare


def linear(x: Tensor, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> Tensor:
    """x [...,D] @ weight.T + bias, in fp32."""
    return _Linear.apply(x.flatten(0, -2), weight, bias, dtype).unflatten(0, x.shape[:-1])


def weight_gradient(d_y: Tensor, x: Tensor, dtype: torch.dtype) -> Tensor:
    """The gradient of W in y = x W.T, summed over all rows."""
    return prepare(x, dtype).multiply(d_y.T)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.dtype = dtype
        return prepare(weight.T, dtype).multiply(x, bias)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_y: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        d_bias = d_y.sum(dim=0) if ctx.needs_input_grad[2] else None
        return prepare(weight, ctx.dtype).multiply(d_y), weight_gradient(d_y, x, ctx.dtype), d_bias, None
