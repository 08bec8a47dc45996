"""The feed-forward layer that leaves out the ReLU's zeros, against the dense one."""

from types import SimpleNamespace

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from ctx_fairseq.models.arithmetic import Arithmetic
from ctx_fairseq.models.pretrained.sparse import SparseFeedForward


def layer(size, width, dropout):
    torch.manual_seed(0)
    wi, wo = nn.Linear(size, width, bias=False), nn.Linear(width, size, bias=False)
    dense = SimpleNamespace(wi=wi, wo=wo, dropout=dropout, act=nn.ReLU())
    return SparseFeedForward(dense, Arithmetic(precision="fp32"))


@pytest.mark.parametrize("size, width, scale", [(1, 1, 1), (35, 53, 1), (32, 64, 1), (5, 9, 0)])
def test_outputs_and_gradients_are_the_dense_layers_under_the_same_dropout(backend, size, width, scale):
    def dropout(hidden):
        """Drops every third of the entries that are not zero."""
        return hidden * hidden.ne(0).flatten().cumsum(0).remainder(3).ne(0).view_as(hidden) * 1.5

    sparse, results = layer(size, width, dropout), []
    x, d_y = scale * torch.randn(2, 3, 7, size)
    x[1, 2] = 0  # a token with no active unit
    sparse.wi.weight.data[1:2] = 0  # and a unit that is never active
    for sparse.arithmetic.plain in (False, True):
        y = sparse(x.requires_grad_())
        results.append([y, *torch.autograd.grad(y, [x, *sparse.parameters()], d_y)])
    assert_close(*results)


def test_nan_is_not_taken_for_an_inactive_unit(backend):
    sparse = layer(4, 11, nn.Identity())
    sparse.wi.weight.data[9, 0] = torch.nan
    assert sparse(torch.ones(2, 4)).isnan().all()
