"""Additive attention for B sentences with K successive rows each. `real` [B,S] is False on padding."""

import torch
from torch import Tensor

from .native import kernel


@kernel
def attend(queries: Tensor, keys: Tensor, v: Tensor, real: Tensor, alpha: Tensor) -> None:
    """alpha [BK,S] = softmax(v . tanh(keys [B,S,A] + queries [BK,A]))."""
    energies = (keys[:, None] + queries.unflatten(0, (len(keys), -1, 1))).tanh_() @ v
    alpha.copy_(energies.masked_fill_(~real[:, None], -torch.inf).softmax(dim=-1).flatten(0, 1))


@kernel
def mix(alpha: Tensor, values: Tensor, real: Tensor, out: Tensor) -> None:
    """out [BK,D] += alpha [BK,S] @ values [B,S,D], where alpha is 0 on padding."""
    out += (alpha.unflatten(0, (len(values), -1)) @ values).flatten(0, 1)


@kernel
def attend_backward(
    queries: Tensor,
    keys: Tensor,
    v: Tensor,
    real: Tensor,
    alpha: Tensor,
    values: Tensor,
    d_alpha: Tensor,
    d_context: Tensor,
    d_queries: Tensor,
    d_keys: Tensor,
    d_v: Tensor,
) -> None:
    """Back through `mix` and `attend` for K = 1: write `d_queries`, and add to `d_alpha`, `d_keys` and `d_v` [B,A]."""
    d_alpha += (values @ d_context[..., None])[..., 0]
    d_energies = alpha * (d_alpha - (alpha * d_alpha).sum(dim=1, keepdim=True))
    y = (keys + queries[:, None]).tanh_()
    d_v += (d_energies[:, None] @ y)[:, 0]
    d_sums = (1 - y * y).mul_(v).mul_(d_energies[..., None])
    d_keys += d_sums
    torch.sum(d_sums, dim=1, out=d_queries)
