"""Matrix products with weights rounded to 8 bits, for ``--precision int8``.

Each row of a weight and each row of an input has a scale of its own, so no result depends on the rest of its batch.
"""

import torch
from torch import Tensor

from . import native
from .products import Matrix, prepare


def quantised(weight: Tensor) -> Matrix:
    """Get ``weight`` [N,K] ready for products x @ weight.T."""
    if native.serves(weight) and hasattr(native.library, "multiply_int8"):
        return Int8Matrix(weight)
    return prepare(rounded(weight, 127).T, torch.float32)  # the twin, which leaves the inputs as they are


def rounded(rows: Tensor, limit: int) -> Tensor:
    """Each row as whole multiples of a step, which is its largest magnitude over ``limit``."""
    steps = rows.float().abs().amax(dim=1, keepdim=True).clamp(min=1e-30) / limit
    return (rows / steps).round_().mul_(steps)


class Int8Matrix:
    """Multiplies with cpp/int8.cpp, which rounds the inputs to as many of 16 bits as a 32-bit sum has room for."""

    def __init__(self, weight: Tensor) -> None:
        assert native.library is not None
        (self.columns, self.depth), panel = weight.shape, native.library.panel_width()
        self.limit = min((2**31 - 1) // (127 * self.depth), 2**15 - 1)
        self.packed = torch.zeros(-(-self.columns // panel), -(-self.depth // 4), panel, dtype=torch.float32)
        self.scales = torch.empty(self.columns, dtype=torch.float32)
        native.call("pack_int8", weight.float().contiguous(), self.packed, self.scales)

    def multiply(self, x: Tensor, add: Tensor | None = None, out: Tensor | None = None) -> Tensor:
        shape = x.size(0), self.columns
        if out is None:
            out = self.packed.new_empty(shape)
        if x.size(1) != self.depth or out.shape != shape:
            raise ValueError(f"{list(x.shape)} times {[self.depth, self.columns]} is not {list(out.shape)}")
        if add is not None and add is not out:
            add = add.float().expand(shape)
        native.call("multiply_int8", x.float().contiguous(), self.limit, self.packed, self.scales, add, out)
        return out
