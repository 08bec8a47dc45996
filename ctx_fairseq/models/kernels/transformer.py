"""What a transformer computes between its matrix products in training: attention, RMS norm and dropout.

Each is a function for autograd, over kernels whose twins in torch operations are here too.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .native import kernel


class SentenceAttention(torch.autograd.Function):
    """Multi-head attention within each of B sentences, whose tokens follow each other without padding.

    Sentence b has the rows from starts[b] up to starts[b + 1] of the queries [N,D], and of the keys and values [M,D].
    Returns (alpha * mask [BH,T,S]) values, and alpha = softmax(queries . keys + bias [H,T,S]), which is 0 on padding.
    """

    @staticmethod
    def forward(
        ctx: Any,
        queries: Tensor,
        keys: Tensor,
        values: Tensor,
        starts: tuple[Tensor, Tensor],
        causal: bool,
        bias: Tensor | None,
        mask: Tensor,
    ) -> tuple[Tensor, Tensor]:
        out, alpha = torch.empty_like(queries), torch.empty_like(mask)
        attend_within(queries, keys, values, *starts, causal, bias, mask, alpha, out)
        ctx.save_for_backward(queries, keys, values, mask, alpha)
        ctx.starts, ctx.causal = starts, causal
        return out, alpha

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor, d_alpha: Tensor) -> tuple[Tensor | None, ...]:
        (q, k, v, mask, alpha), (asking, asked), d_out = ctx.saved_tensors, ctx.starts, d_out.contiguous()
        d_q, d_k, d_v = map(torch.empty_like, (q, k, v))
        d_energies = d_alpha.clone(memory_format=torch.contiguous_format)
        attend_within_backward(q, k, v, asking, asked, ctx.causal, mask, alpha, d_out, d_energies, d_q, d_k, d_v)
        d_bias = d_energies.unflatten(0, (len(asking) - 1, -1)).sum(dim=0) if ctx.needs_input_grad[5] else None
        return d_q, d_k, d_v, None, None, d_bias, None


def _sentences(starts: Tensor, alpha: Tensor, *matrices: Tensor) -> Iterator[list[Tensor]]:
    """For each sentence, its rows of each of the matrices, as views [H,tokens,D/H]."""
    heads = len(alpha) // (len(starts) - 1)
    for start, end in pairwise(starts.tolist()):
        yield [x[start:end].unflatten(1, (heads, -1)).transpose(0, 1) for x in matrices]


@kernel
def attend_within(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    query_starts: Tensor,
    key_starts: Tensor,
    causal: bool,
    bias: Tensor | None,
    mask: Tensor,
    alpha: Tensor,
    out: Tensor,
) -> None:
    alpha.zero_()
    sides = _sentences(query_starts, alpha, queries, out), _sentences(key_starts, alpha, keys, values)
    for number, ((q, mixed), (k, v)) in enumerate(zip(*sides, strict=True)):
        now = slice(number * len(q), (number + 1) * len(q)), slice(q.size(1)), slice(k.size(1))
        energies = q @ k.mT + (0 if bias is None else bias[:, now[1], now[2]])
        if causal:
            energies += torch.full_like(energies, -torch.inf).triu(1)
        alpha[now] = energies.softmax(dim=-1)
        mixed[:] = (alpha[now] * mask[now]) @ v


@kernel
def attend_within_backward(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    query_starts: Tensor,
    key_starts: Tensor,
    causal: bool,
    mask: Tensor,
    alpha: Tensor,
    d_out: Tensor,
    d_alpha: Tensor,
    d_queries: Tensor,
    d_keys: Tensor,
    d_values: Tensor,
) -> None:
    """Write the three gradients, and turn `d_alpha` into the gradient of the softmax's input."""
    asking = _sentences(query_starts, alpha, queries, d_out, d_queries)
    asked = _sentences(key_starts, alpha, keys, values, d_keys, d_values)
    for number, ((q, d_mixed, d_q), (k, v, d_k, d_v)) in enumerate(zip(asking, asked, strict=True)):
        now = slice(number * len(q), (number + 1) * len(q)), slice(q.size(1)), slice(k.size(1))
        a, d = alpha[now], d_alpha[now] + mask[now] * (d_mixed @ v.mT)
        d_alpha[now[0]] = 0
        d_alpha[now] = d = a * (d - (a * d).sum(dim=-1, keepdim=True))
        d_q[:], d_k[:], d_v[:] = d @ k, d.mT @ q, (a * mask[now]).mT @ d_mixed


class RMSNorm(torch.autograd.Function):
    """gain * x / sqrt(mean(x^2) + epsilon), for each row of x [N,D]."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, gain: Tensor, epsilon: float) -> Tensor:
        scales, out = x.new_empty(len(x), 1), torch.empty_like(x)
        rms_forward(x, gain, float(epsilon), scales, out)
        ctx.save_for_backward(x, gain, scales)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        x, gain, scales = ctx.saved_tensors
        d_x, d_gains = torch.empty_like(x), x.new_zeros(32, len(gain))  # threads share out these partial sums
        rms_backward(x, gain, scales, d_out.contiguous(), d_x, d_gains)
        return d_x, d_gains.sum(dim=0), None


@kernel
def rms_forward(x: Tensor, gain: Tensor, epsilon: float, scales: Tensor, out: Tensor) -> None:
    torch.rsqrt(x.square().mean(dim=1, keepdim=True) + epsilon, out=scales)
    torch.mul(x * scales, gain, out=out)


@kernel
def rms_backward(x: Tensor, gain: Tensor, scales: Tensor, d_out: Tensor, d_x: Tensor, d_gains: Tensor) -> None:
    """Write `d_x`, and add the gain's gradient to any rows of `d_gains`."""
    normed, d_normed = x * scales, d_out * gain
    d_gains[0] += (d_out * normed).sum(dim=0)
    torch.mul(scales, d_normed - normed * (d_normed * normed).mean(dim=1, keepdim=True), out=d_x)


class Dropout(torch.autograd.Function):
    """Stores no mask: the backward pass makes it again from the seed, which torch's generator draws."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, rate: float) -> Tensor:
        ctx.seed, ctx.rate = torch.randint(2**62, (1,)), float(rate)
        return _dropped(x, ctx.seed, ctx.rate)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        return _dropped(d_out, ctx.seed, ctx.rate), None


def _dropped(x: Tensor, seed: Tensor, rate: float) -> Tensor:
    out = x.new_empty(x.shape)
    drop(x.contiguous().view(-1), seed, rate, out.view(-1))
    return out


@kernel
def drop(x: Tensor, seed: Tensor, rate: float, out: Tensor) -> None:
    """Dropout of x [N]. The kernel draws other numbers than this twin, which takes four from each of torch's."""
    generator = torch.Generator().manual_seed(int(seed))
    numbers = torch.empty(-(-len(x) // 4), dtype=torch.int64).random_(-(2**63), None, generator=generator)
    noise = numbers.view(torch.int16)[: len(x)].float()
    torch.mul(x, noise.ge_((rate - 0.5) * 2**16).div_(1 - rate), out=out)
