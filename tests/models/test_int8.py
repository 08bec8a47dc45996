"""Products with 8-bit weights against torch."""

import pytest
import torch
from torch.testing import assert_close

from ctx_fairseq.models.kernels import native
from ctx_fairseq.models.kernels.int8 import quantised, refine, rounded


@pytest.mark.parametrize("shape", [(1, 1, 1), (13, 7, 33), (25, 1101, 70), (300, 513, 17), (0, 3, 2)])
def test_products_are_within_the_rounding_of_their_operands(backend, monkeypatch, shape):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    (rows, depth, columns), _ = shape, torch.manual_seed(0)
    x, bias = torch.randn(rows, depth), torch.randn(columns)
    weight = torch.randint(-126, 127, (columns, depth)).index_fill(1, torch.tensor(0), 127) / 64
    noisy = weight + 0.007 * torch.rand_like(weight).index_fill(1, torch.tensor(0), 0)
    matrix, total = quantised(noisy), torch.ones(rows, columns)
    assert_close(rounded(noisy, 127), weight)
    error = matrix.multiply(x, bias) - bias - x @ weight.T
    assert error.norm() <= 0.04 * (x @ weight.T).norm() and not error.abs().gt(0.25 * depth**0.5).any()
    assert_close(matrix.multiply(x, total, total), matrix.multiply(x) + 1, atol=1e-3, rtol=0)


@pytest.mark.parametrize("filled", [1, 2, 4, 17, 32])
def test_rows_that_point_the_same_way_neither_saturate_nor_overflow(backend, filled):
    order = torch.arange(32).view(2, 16).T.flatten()  # so that both halves of a pair are at their largest
    rows = torch.tensor([[1.0], [-1.0], [0.0]]) * torch.zeros(32).index_fill(0, order[:filled], 1).repeat(40)
    assert_close(quantised(rows).multiply(rows), rows @ rows.T, atol=0, rtol=0.07)


def test_a_row_does_not_depend_on_the_others(backend):
    torch.manual_seed(0)
    x, matrix = torch.randn(9, 40), quantised(torch.randn(20, 40))
    x[0], x[1, 3] = 1e6 * x[0], torch.nan
    together, tolerance = matrix.multiply(x), 0 if native.library else 1e-5
    assert_close(together[8:], matrix.multiply(x[8:]), atol=tolerance, rtol=0)
    assert together[1].isnan().all()


@pytest.mark.parametrize("words", [7, 100])
def test_the_best_logits_are_exact(backend, words):
    torch.manual_seed(0)
    x, weight, bias = torch.randn(5, 40), torch.randn(words, 40), torch.randn(words)
    logits = quantised(weight).multiply(x, bias)
    refine(logits, x, weight, bias)
    assert_close(logits.topk(6), (x @ weight.T + bias).topk(6))
