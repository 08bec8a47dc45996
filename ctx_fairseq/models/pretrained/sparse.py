"""T5's feed-forward layer on a CPU. Its plain twin is in ``t5.py``.

In t5-small, about 4% of the ReLU's outputs are not zero. Of the layer's six matrix products, forward and
backward, five need only those. Leaving out the zeros changes no result.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from ctx_fairseq.models.arithmetic import Arithmetic
from ctx_fairseq.models.kernels.operations import count_positive, list_positive, sampled_products, transpose
from ctx_fairseq.models.kernels.products import prepare


class SparseFeedForward(nn.Module):
    """wo dropout(relu(wi x)), with the parameters of ``dense`` under the same names."""

    def __init__(self, dense: Any, arithmetic: Arithmetic) -> None:
        super().__init__()
        self.wi, self.wo, self.dropout, self.act = dense.wi, dense.wo, dense.dropout, dense.act
        self.arithmetic = arithmetic

    def forward(self, x: Tensor) -> Tensor:
        if self.arithmetic.plain or not (x.is_cpu and x.dtype == torch.float32):
            return self.wo(self.dropout(self.act(self.wi(x))))
        if not (self.training or torch.is_grad_enabled()):
            if self.wo.transposed is None:
                self.wo.transposed = _transposed(self.wo.weight)
            active = _Active(self.wi(x.flatten(0, -2)))
            return active.multiply(active.values, self.wo.transposed).view(x.shape)
        dtype = self.arithmetic.dtype(self.wi.weight)
        return _FeedForward.apply(x.flatten(0, -2), self.wi.weight, self.wo.weight, self.dropout, dtype).view(x.shape)


class _Active:
    """Where a matrix H [N,F] is positive, row by row. Its methods take H's ``values`` [P] in those places."""

    def __init__(self, hidden: Tensor) -> None:
        counts = torch.empty(len(hidden), dtype=torch.int64)
        count_positive(hidden, counts)
        self.width, self.starts = hidden.size(1), _starts(counts)
        self.rows, self.columns = torch.empty(2, int(self.starts[-1]), dtype=torch.int64)
        self.values = hidden.new_empty(len(self.rows))
        list_positive(hidden, self.starts, self.rows, self.columns, self.values)

    def multiply(self, values: Tensor, matrix: Tensor) -> Tensor:
        """H @ matrix [F,D]."""
        return _weighted_sums(matrix, self.columns, self.starts, values)

    def multiply_transposed(self, *pairs: tuple[Tensor, Tensor]) -> list[Tensor]:
        """H.T @ matrix [N,D], for each pair of values and matrix."""
        order = self.columns.int().argsort(stable=True)
        rows, starts = self.rows[order], _starts(self.columns.bincount(minlength=self.width))
        return [_weighted_sums(matrix, rows, starts, values[order]) for values, matrix in pairs]


def _starts(counts: Tensor) -> Tensor:
    return nn.functional.pad(counts.cumsum(0), (1, 0))


def _weighted_sums(matrix: Tensor, rows: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
    """Row i is the sum of weights[j] * matrix[rows[j]] for j from starts[i] up to starts[i + 1]."""
    options: dict[str, Any] = {"mode": "sum", "per_sample_weights": weights, "include_last_offset": True}
    return nn.functional.embedding_bag(rows, matrix.detach().contiguous(), starts, **options)


def _transposed(matrix: Tensor) -> Tensor:
    out = matrix.new_empty(matrix.T.shape)
    transpose(matrix, out)
    return out


class _FeedForward(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, wi: Tensor, wo: Tensor, dropout: nn.Module, dtype: torch.dtype) -> Tensor:
        ctx.active = active = _Active(prepare(wi.T, dtype).multiply(x))
        mask, wo_rows = dropout(torch.ones_like(active.values)), _transposed(wo)
        ctx.save_for_backward(x, wi, wo_rows, mask)
        return active.multiply(active.values * mask, wo_rows)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_y: Tensor) -> tuple[Tensor | None, ...]:
        (x, wi, wo_rows, mask), active, d_y = ctx.saved_tensors, ctx.active, d_y.contiguous()
        d_values = torch.empty_like(mask)
        sampled_products(d_y, wo_rows, active.rows, active.columns, d_values)
        d_values *= mask
        d_wi, d_wo_rows = active.multiply_transposed((d_values, x), (active.values * mask, d_y))
        return active.multiply(d_values, wi), d_wi, _transposed(d_wo_rows), None, None
