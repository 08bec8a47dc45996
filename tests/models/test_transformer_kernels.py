"""Attention, RMS norm and dropout for training, against torch and its autograd."""

import pytest
import torch
from torch.testing import assert_close

from ctx_fairseq.models.kernels.transformer import Dropout, RMSNorm, SentenceAttention


def assert_same_with_gradients(found, wanted, inputs):
    slopes = [torch.randn_like(x) for x in wanted]
    results = [[*outputs, *torch.autograd.grad(outputs, inputs, slopes)] for outputs in (found, wanted)]
    assert_close(*results, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("heads, size", [(1, 1), (3, 21), (2, 64), (2, 83)])
def test_attention_stays_within_each_sentence(backend, causal, heads, size):
    torch.manual_seed(0)
    lengths = torch.tensor([[5, 1, 19], [5, 1, 19] if causal else [2, 21, 1]])
    asking, asked = (torch.arange(side.max()) < side[:, None] for side in lengths)
    q, k, v = (0.5 * torch.randn(*real.shape, heads * size, requires_grad=True) for real in (asking, asked, asked))
    bias = torch.randn(heads, q.size(1), k.size(1), requires_grad=True)
    mask = torch.rand(3, *bias.shape).round()
    starts = tuple(torch.nn.functional.pad(lengths.cumsum(1), (1, 0)))
    found = SentenceAttention.apply(q[asking], k[asked], v[asked], starts, causal, bias, mask.flatten(0, 1))

    queries, keys, values = (x.unflatten(2, (heads, size)).transpose(1, 2) for x in (q, k, v))
    hidden = ~asked[:, None, None] | (torch.ones_like(bias).triu(1).bool() & causal)
    alpha = (queries @ keys.mT + bias).masked_fill(hidden, -torch.inf).softmax(dim=-1) * asking[:, None, :, None]
    mixed = ((alpha * mask) @ values).transpose(1, 2).flatten(2)[asking]
    assert_same_with_gradients(found, (mixed, alpha.flatten(0, 1)), [q, k, v, bias])


@pytest.mark.parametrize("shape", [(1, 1), (70, 37)])
def test_rms_norm(backend, shape):
    torch.manual_seed(0)
    x, gain = torch.randn(shape, requires_grad=True), torch.randn(shape[1], requires_grad=True)
    assert_same_with_gradients([RMSNorm.apply(x, gain, 0.1)], [torch.rms_norm(x, shape[1:], gain, 0.1)], [x, gain])


def test_dropout_drops_its_share_independently_and_the_same_entries_backwards(backend):
    torch.manual_seed(0)
    x = torch.ones(4, 20001, requires_grad=True)
    first, second = Dropout.apply(x.T, 0.3), Dropout.apply(x.T, 0.3)
    assert first.unique().tolist() == pytest.approx([0, 1 / 0.7])
    assert first.eq(0).float().mean(dim=0).tolist() == pytest.approx([0.3] * 4, abs=0.015)
    assert_close(torch.corrcoef(torch.cat([first, second], dim=1).T), torch.eye(8), atol=0.03, rtol=0)
    assert torch.equal(torch.autograd.grad(first.sum(), x)[0].T, first)
    torch.manual_seed(0)
    assert torch.equal(Dropout.apply(x.T, 0.3), first)
