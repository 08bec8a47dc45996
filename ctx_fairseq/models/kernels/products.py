"""Matrix products with fp32 inputs and results, whose operands may be rounded to a shorter type on the way."""

from typing import Protocol

import torch
from torch import Tensor

from . import native

_NAMES = {torch.float32: "fp32", torch.bfloat16: "bf16"}  # as in cpp/products.cpp


class Matrix(Protocol):
    """A right operand [K,N], rounded and laid out once for any number of products."""

    def multiply(self, x: Tensor, add: Tensor | None = None, out: Tensor | None = None) -> Tensor:
        """x [M,K] @ self + add [M,N] or [N]. `out` may be `add`."""


def has_native_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def prepare(matrix: Tensor, dtype: torch.dtype) -> Matrix:
    """Get `matrix` ready for products in `dtype`."""
    if dtype == torch.bfloat16 and not has_native_bf16(matrix.device):
        return EmulatedBf16Matrix(matrix)
    return (PackedMatrix if native.serves(matrix) and _is_compiled(dtype) else TorchMatrix)(matrix, dtype)


def _is_compiled(dtype: torch.dtype) -> bool:
    """A CPU with AMX leaves bf16 to torch, which uses those matrix units."""
    if dtype == torch.bfloat16:
        return hasattr(native.library, "multiply_bf16") and not torch.cpu._is_amx_tile_supported()
    return dtype == torch.float32


class TorchMatrix:
    """Multiplies with torch, which rounds the operands and the finished product to `dtype`."""

    def __init__(self, matrix: Tensor, dtype: torch.dtype) -> None:
        self.matrix = matrix.to(dtype)

    def multiply(self, x: Tensor, add: Tensor | None = None, out: Tensor | None = None) -> Tensor:
        x = x.to(self.matrix.dtype)
        if out is None:
            out = x.new_empty(len(x), self.matrix.size(1), dtype=torch.float32)
        if x.dtype == torch.float32:
            return torch.mm(x, self.matrix, out=out) if add is None else torch.addmm(add, x, self.matrix, out=out)
        return _finish(x @ self.matrix, add, out)


class EmulatedBf16Matrix:
    """Rounds as `TorchMatrix` does in bf16, but multiplies in fp32: without the hardware, torch's bf16 is very slow."""

    def __init__(self, matrix: Tensor) -> None:
        self.exact = prepare(matrix.bfloat16().float(), torch.float32)

    def multiply(self, x: Tensor, add: Tensor | None = None, out: Tensor | None = None) -> Tensor:
        product = self.exact.multiply(x.bfloat16().float())
        return _finish(product.bfloat16(), add, product if out is None else out)


class CompiledMatrix:
    """A matrix [depth,columns] that is `packed` for a C++ kernel."""

    depth: int
    columns: int
    packed: Tensor

    def _operands(self, x: Tensor, add: Tensor | None, out: Tensor | None) -> tuple[Tensor | None, Tensor]:
        """`add` and `out` in the product's shape, which is checked here before the kernel writes to it."""
        shape = x.size(0), self.columns
        if out is None:
            out = self.packed.new_empty(shape)
        if x.size(1) != self.depth or out.shape != shape:
            raise ValueError(f"{list(x.shape)} times {[self.depth, self.columns]} is not {list(out.shape)}")
        if add is not None and add is not out:
            add = add.float().expand(shape)
        return add, out


class PackedMatrix(CompiledMatrix):
    """Multiplies with cpp/products.cpp, in fp32 sums. torch would pack the matrix again for each step's few rows."""

    def __init__(self, matrix: Tensor, dtype: torch.dtype) -> None:
        assert native.library is not None
        self.depth, self.columns = matrix.shape
        self.kernel, panel = f"multiply_{_NAMES[dtype]}", native.library.panel_width()
        words = -(-self.depth * dtype.itemsize // 4)
        self.packed = matrix.new_empty(-(-self.columns // panel), words, panel, dtype=torch.float32)
        native.call(f"pack_{_NAMES[dtype]}", *_as_stored(matrix), self.packed)

    def multiply(self, x: Tensor, add: Tensor | None = None, out: Tensor | None = None) -> Tensor:
        add, out = self._operands(x, add, out)
        native.call(self.kernel, *_as_stored(x), self.packed, add, out)
        return out


def _finish(product: Tensor, add: Tensor | None, out: Tensor) -> Tensor:
    return out.copy_(product) if add is None else torch.add(add.float(), product, out=out)


def _as_stored(matrix: Tensor) -> tuple[Tensor, bool]:
    """The matrix or its transpose, whichever has dense rows, and whether it is the transpose."""
    matrix = matrix.float()
    if native.has_dense_rows(matrix):
        return matrix, False
    return (matrix.T, True) if matrix.stride(0) == 1 else (matrix.contiguous(), False)
