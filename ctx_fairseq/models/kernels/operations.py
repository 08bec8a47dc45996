"""The fused operations, each written in torch as the twin of its compiled kernel in ``cpp/``.

- The LSTM cell after its matrix products, for R rows. `norm` [2,H] is the layer norm's gain and bias, or None.
- Additive attention, for B sentences with K successive rows each. `real` [B,S] is False on padding.
- Multi-head attention, in which each query names the rows that it may see.
- Matrices that are mostly zero, as lists of their P other entries.
- Operations on R rows as long as the vocabulary.
"""

import torch
from torch import Tensor

from .native import kernel

EPSILON = 1e-5  # nn.LayerNorm's


@kernel
def cell_forward(gates: Tensor, cell: Tensor, norm: Tensor | None, new_cell: Tensor, state: Tensor) -> None:
    """Activate the gates [R,4H] in place, and write `new_cell` and `state` [R,H]. `new_cell` may be `cell`."""
    size = cell.size(1)
    i, f, o = gates[:, : 3 * size].sigmoid_().chunk(3, dim=1)
    torch.addcmul(f * cell, i, gates[:, 3 * size :].tanh_(), out=new_cell)
    normed = new_cell if norm is None else torch.layer_norm(new_cell, [size], norm[0], norm[1], EPSILON)
    torch.mul(o, normed.tanh(), out=state)


@kernel
def cell_backward(
    gates: Tensor,
    cell: Tensor,
    norm: Tensor | None,
    new_cell: Tensor,
    d_state: Tensor,
    d_cell: Tensor,
    d_gates: Tensor,
    d_norm: Tensor,
) -> None:
    """Turn `d_cell` from the new cell's gradient into the old one's, write `d_gates`, and add to `d_norm` [R,2,H]."""
    i, f, o, g = gates.chunk(4, dim=1)
    if norm is None:
        y = new_cell.tanh()
        d_cell += d_state * o * (1 - y * y)
    else:
        x, _, scale = torch.native_layer_norm(new_cell, [cell.size(1)], None, None, EPSILON)
        y = torch.addcmul(norm[1], norm[0], x).tanh_()
        d_y = d_state * o * (1 - y * y)
        d_norm[:, 0].addcmul_(d_y, x)
        d_norm[:, 1].add_(d_y)
        d_x = d_y * norm[0]
        d_cell.addcmul_(scale, d_x - d_x.mean(dim=1, keepdim=True) - x * (d_x * x).mean(dim=1, keepdim=True))
    torch.cat([d_cell * g, d_cell * cell, d_state * y, d_cell * i * (1 - g * g)], dim=1, out=d_gates)
    sigmoids = gates[:, : -g.size(1)]
    d_gates[:, : -g.size(1)] *= sigmoids * (1 - sigmoids)
    d_cell *= f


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
def attend_at(queries: Tensor, keys: Tensor, v: Tensor, real: Tensor, sources: Tensor, alpha: Tensor) -> None:
    """`attend` with the rows `sources` [B] of `keys` and `real`."""
    attend(queries, keys[sources], v, real[sources], alpha)


@kernel
def mix_at(alpha: Tensor, values: Tensor, real: Tensor, sources: Tensor, out: Tensor) -> None:
    """`mix` with the rows `sources` [B] of `values` and `real`."""
    mix(alpha, values[sources], real[sources], out)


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


@kernel
def count_positive(x: Tensor, counts: Tensor) -> None:
    """How many entries of each row of x [R,F] are positive. NaN counts too, so that it is not hidden."""
    torch.sum(~(x <= 0), dim=1, out=counts)


@kernel
def list_positive(x: Tensor, starts: Tensor, rows: Tensor, columns: Tensor, values: Tensor) -> None:
    """Write the places and values [P] of those entries, row by row. `starts` holds where each row begins."""
    rows[:], columns[:] = (~(x <= 0)).nonzero(as_tuple=True)
    values[:] = x[rows, columns]


@kernel
def sampled_products(left: Tensor, right: Tensor, rows: Tensor, columns: Tensor, out: Tensor) -> None:
    """out [P] = the entries of left @ right.T in the given places."""
    out[:] = (left @ right.T)[rows, columns]


@kernel
def transpose(x: Tensor, out: Tensor) -> None:
    out[:] = x.T


def logsumexp(x: Tensor) -> Tensor:
    """log sum exp of each row of x [R,V], in fp32 and without a gradient."""
    x = x.detach().float().contiguous()
    out = x.new_empty(len(x))
    logsumexp_into(x, out)
    return out


def topk(x: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The k largest values in each row of x [R,V], largest first, and their columns. Values may be -inf."""
    if not 0 < k <= x.size(1):
        raise ValueError(f"cannot take {k} of {x.size(1)} columns")
    x = x.detach().float().contiguous()
    values, columns = x.new_empty(len(x), k), x.new_empty(len(x), k, dtype=torch.int64)
    topk_into(x, values, columns)
    return values, columns


@kernel
def logsumexp_into(x: Tensor, out: Tensor) -> None:
    torch.logsumexp(x, dim=1, out=out)


@kernel
def topk_into(x: Tensor, values: Tensor, columns: Tensor) -> None:
    torch.topk(x, values.size(1), dim=1, out=(values, columns))


@kernel
def cross_entropy(
    logits: Tensor, targets: Tensor, weights: Tensor, smoothing: float, losses: Tensor, nll: Tensor
) -> None:
    """Write each row's weighted, smoothed loss and plain NLL, and turn the logits [R,V] into the losses' gradient."""
    right, wrong = 1 - smoothing, smoothing / (logits.size(1) - 1)
    log_probs = logits.log_softmax(dim=1)
    torch.neg(log_probs.gather(1, targets[:, None])[:, 0], out=nll)
    torch.mul(weights, (right - wrong) * nll - wrong * log_probs.sum(dim=1), out=losses)
    torch.exp(log_probs, out=logits).sub_(wrong)
    logits.scatter_add_(1, targets[:, None], torch.full_like(nll[:, None], wrong - right)).mul_(weights[:, None])
