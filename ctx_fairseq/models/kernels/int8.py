"""Matrix products in 8 bits, for ``--precision int8``.

Each row of a weight, and each run of 32 values in a row of inputs, has a scale of its own, so no result depends on the
rest of its batch. torch has deprecated its quantised tensors, and its oneDNN product was slower on AVX2.
"""

import torch
from torch import Tensor

from . import native
from .operations import sampled_products, topk
from .products import CompiledMatrix, Matrix, prepare

_RUN = 32  # as in cpp/int8.cpp
_REFINED = 16


def quantised(weight: Tensor) -> Matrix:
    """Get ``weight`` [N,K] ready for products x @ weight.T."""
    if native.serves(weight) and hasattr(native.library, "multiply_in_int8"):
        return Int8Matrix(weight)
    return prepare(rounded(weight, 127).T, torch.float32)  # the twin, which leaves the inputs as they are


def refine(logits: Tensor, x: Tensor, weight: Tensor, bias: Tensor) -> None:
    """Compute the largest few of each row's ``logits`` = x @ weight.T + bias again, in fp32.

    They decide the search, and most of what rounding does to T5's log-probabilities is done in this one product.
    """
    columns = topk(logits, min(_REFINED, len(weight)))[1]
    rows, exact = torch.arange(len(x)).repeat_interleave(columns.size(1)), logits.new_empty(columns.numel())
    sampled_products(x, weight, rows, columns.flatten(), exact)
    logits.scatter_(1, columns, exact.view_as(columns) + bias[columns])


def rounded(rows: Tensor, limit: int) -> Tensor:
    """Each row as whole multiples of a step, which is its largest magnitude over ``limit``."""
    steps = rows.float().abs().amax(dim=1, keepdim=True).clamp(min=1e-30) / limit
    return (rows / steps).round_().mul_(steps)


class Int8Matrix(CompiledMatrix):
    """Multiplies with cpp/int8.cpp, which explains the layout and why nothing overflows."""

    def __init__(self, weight: Tensor) -> None:
        assert native.library is not None
        (self.columns, self.depth), panel = weight.shape, 2 * native.library.panel_width()
        panels, runs = -(-self.columns // panel), -(-self.depth // _RUN)
        self.packed = torch.zeros(panels, runs, _RUN + 2, panel, dtype=torch.int8).view(torch.float32)
        self.scales, squares = self.packed.new_empty(self.columns), self.packed.new_zeros(panels, runs)
        native.call("pack_weights_int8", weight.float().contiguous(), self.packed, self.scales, squares)
        # Rounding moves each input by at most a half, and so adds at most √32 / 2 < 3 to a run's length.
        self.lengths = (2**15 - 1) / squares.amax(dim=0).clamp_(min=1).sqrt_() - 3

    def multiply(self, x: Tensor, add: Tensor | None = None, out: Tensor | None = None) -> Tensor:
        add, out = self._operands(x, add, out)
        native.call("multiply_in_int8", x.float().contiguous(), self.lengths, self.packed, self.scales, add, out)
        return out
