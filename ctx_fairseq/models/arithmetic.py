"""Which implementation a model computes with, and in which precision it multiplies matrices."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ctx_preprocessing.errors import InputError

from ..flags import PRECISIONS
from ..kernels.products import has_native_bf16
from .fast.linear import linear


def check_precision(precision: str) -> None:
    if precision not in PRECISIONS:
        raise InputError(f"--precision {precision}: choose one of {', '.join(PRECISIONS)}")


@dataclass
class Arithmetic:
    """One instance is shared by all the parts of a model."""

    plain: bool = False
    precision: str = "auto"

    def set_precision(self, precision: str) -> None:
        check_precision(precision)
        if self.plain and precision == "bf16":
            raise InputError("--precision bf16 needs the fast path: leave out --plain-lstm, or use fp32")
        self.precision = precision

    def dtype(self, parameter: Tensor) -> torch.dtype:
        """The type of the fast path's operands. --fp16, which converts the parameters, and --amp come first."""
        device = parameter.device
        if parameter.dtype in (torch.float16, torch.bfloat16):
            return parameter.dtype
        if torch.is_autocast_enabled(device.type):
            return torch.get_autocast_dtype(device.type)
        bf16 = has_native_bf16(device) if self.precision == "auto" else self.precision == "bf16"
        return torch.bfloat16 if bf16 else torch.float32

    def affine(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        """x @ weight.T + bias."""
        if self.plain:
            return nn.functional.linear(x, weight, bias)
        return linear(x, weight, bias, self.dtype(weight)).to(weight.dtype)

    def linear(self, layer: nn.Linear, x: Tensor) -> Tensor:
        return self.affine(x, layer.weight, layer.bias)
