"""Which implementation a model computes with, and in which precision it multiplies matrices."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from .kernels.int8 import quantised
from .kernels.products import Matrix, has_native_bf16, prepare

_is_searching = ContextVar("is_searching", default=False)


@contextmanager
def searching() -> Iterator[None]:
    """The block in which ``--precision int8`` applies. Outside it, as in scoring, that means fp32."""
    token = _is_searching.set(True)
    try:
        yield
    finally:
        _is_searching.reset(token)


@dataclass
class Arithmetic:
    """One instance is shared by all the parts of a model."""

    plain: bool = False
    precision: str = "auto"

    def dtype(self, parameter: Tensor) -> torch.dtype:
        """The type of the fast path's operands. --fp16, which converts the parameters, and --amp come first."""
        device = parameter.device
        if parameter.dtype in (torch.float16, torch.bfloat16):
            return parameter.dtype
        if torch.is_autocast_enabled(device.type):
            return torch.get_autocast_dtype(device.type)
        bf16 = has_native_bf16(device) if self.precision == "auto" else self.precision == "bf16"
        return torch.bfloat16 if bf16 else torch.float32

    def inference_dtype(self, parameter: Tensor) -> torch.dtype:
        """The type of a weight that is laid out once for products without gradients; see `prepare_weight`."""
        return torch.int8 if self.precision == "int8" and _is_searching.get() else self.dtype(parameter)

    def affine(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        """x @ weight.T + bias."""
        if self.plain:
            return nn.functional.linear(x, weight, bias)
        return linear(x, weight, bias, self.dtype(weight)).to(weight.dtype)

    def linear(self, layer: nn.Linear, x: Tensor) -> Tensor:
        return self.affine(x, layer.weight, layer.bias)


def prepare_weight(weight: Tensor, dtype: torch.dtype) -> Matrix:
    """Get ``weight`` [N,D] ready for products x @ weight.T without gradients."""
    return quantised(weight) if dtype == torch.int8 else prepare(weight.T, dtype)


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
