"""Multi-head dot-product attention in which each query names the rows that it may see."""

import torch
from torch import Tensor

from .native import kernel


@kernel
def attend_heads(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    visible: Tensor,
    heads: int,
    scale: float,
    bias: Tensor | None,
    out: Tensor,
    weights: Tensor | None,
) -> None:
    """out [N,D] = softmax(scale * queries [N,D] . keys [M,D] + bias [H,T]) values [M,D], head by head.

    `visible` [N,T] holds each query's rows of the keys and values, then -1. `weights` [N,T] gets the heads' mean.
    """
    size = max(2**24 // (visible.size(1) * queries.size(1)), 1)  # queries at a time, to bound the gathered copies
    for start in range(0, len(queries), size):
        now = slice(start, start + size)
        rows = visible[now].clamp(min=0)
        q, k, v = (x.unflatten(-1, (heads, -1)) for x in (queries[now], keys[rows], values[rows]))
        energies = scale * torch.einsum("nhd,nthd->nht", q, k) + (0 if bias is None else bias)
        alpha = energies.masked_fill_(visible[now, None] < 0, -torch.inf).softmax(dim=-1)
        out[now] = torch.einsum("nht,nthd->nhd", alpha, v).flatten(1)
        if weights is not None:
            weights[now] = alpha.mean(dim=1)
