"""Row-wise operations of the search."""

import torch
from torch import Tensor


def logsumexp(x: Tensor) -> Tensor:
    """log sum exp of each row of x [R,V]."""
    return torch.logsumexp(x, dim=1)


def topk(x: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The k largest values in each row of x [R,V], largest first, and their columns. Values may be -inf."""
    values, columns = torch.topk(x, k, dim=1)
    return values, columns
