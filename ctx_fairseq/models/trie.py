"""The target tokens of a batch as a tree, so that what rows have in common is computed once."""

from itertools import accumulate, pairwise

import numpy as np
import torch
from torch import Tensor


class Trie:
    """Rows of ``tokens`` [B,T] share a node as long as they have the same one of ``sources`` [B] and the same tokens.

    ``real`` [B,T] is False on the padding at the end of a row. The N nodes are numbered position by position.
    """

    def __init__(self, tokens: Tensor, real: Tensor, sources: Tensor) -> None:
        ids, live, groups = tokens.cpu().numpy(), real.cpu().numpy(), sources.cpu().numpy().copy()
        nodes, owners, count = np.full(ids.shape, -1), [], 0
        for position in range(ids.shape[1]):
            (rows,) = live[:, position].nonzero()
            keys = groups[rows] << 32 | ids[rows, position]
            _, first, groups[rows] = np.unique(keys, return_index=True, return_inverse=True)
            nodes[rows, position] = groups[rows] + count
            owners.append(rows[first])
            count += len(first)
        sizes = list(map(len, owners))
        self.levels = [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0)) if ends[0] < ends[1]]
        self.nodes = torch.from_numpy(nodes).to(tokens.device)  # [B,T], with -1 on padding
        # One place [N] at which each node is found, and its token and source.
        self.rows = torch.from_numpy(np.concatenate(owners)).to(tokens.device)
        self.positions = torch.from_numpy(np.repeat(np.arange(len(sizes)), sizes)).to(tokens.device)
        self.tokens, self.sources = tokens[self.rows, self.positions], sources[self.rows]
