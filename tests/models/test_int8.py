"""Products with 8-bit weights against the same rounding in torch."""

import pytest
import torch
from torch.testing import assert_close

from ctx_fairseq.models.kernels import native
from ctx_fairseq.models.kernels.int8 import quantised, rounded


@pytest.mark.parametrize("shape", [(1, 1, 1), (13, 7, 33), (25, 1101, 70), (300, 513, 17), (0, 3, 2)])
def test_only_the_weights_lose_precision(backend, monkeypatch, shape):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    (rows, depth, columns), _ = shape, torch.manual_seed(0)
    x, bias = torch.randn(rows, depth), torch.randn(columns)
    weight = torch.randint(-126, 127, (columns, depth)).index_fill(1, torch.tensor(0), 127) / 64
    noisy = weight + 0.007 * torch.rand_like(weight).index_fill(1, torch.tensor(0), 0)
    matrix, total = quantised(noisy), torch.ones(rows, columns)
    assert_close(rounded(noisy, 127), weight)
    assert_close(matrix.multiply(x, bias), x @ weight.T + bias, atol=4e-4 * depth**0.5 + 4e-5 * depth, rtol=0)
    assert_close(matrix.multiply(x, total, total), matrix.multiply(x) + 1, atol=1e-3, rtol=0)


@pytest.mark.parametrize("depth", [512, 16384])
def test_the_largest_values_neither_saturate_nor_overflow(backend, depth):
    signs = torch.tensor([[1.0], [-1.0], [0.0]])
    found = quantised(signs.expand(3, depth)).multiply(signs.expand(3, depth))
    assert_close(found, depth * signs * signs.T, atol=0, rtol=1e-5)


def test_a_row_does_not_depend_on_the_others(backend):
    torch.manual_seed(0)
    x, matrix = torch.randn(9, 40), quantised(torch.randn(20, 40))
    x[0], x[1, 3] = 1e6 * x[0], torch.nan
    together, tolerance = matrix.multiply(x), 0 if native.library else 1e-5
    assert_close(together[8:], matrix.multiply(x[8:]), atol=tolerance, rtol=0)
    assert together[1].isnan().all()
