"""The search's record of every step, from which finished hypotheses are read by back-pointers at the end."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor


class Lattice:
    """A node is one hypothesis at one step: the token that it read, its parent, its log P and its attention."""

    def __init__(self) -> None:
        self._steps: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self._attention: list[Tensor] = []
        self._ends: list[tuple[np.ndarray, ...]] = []
        self._size = 0

    def add(self, tokens: np.ndarray, parents: np.ndarray, totals: np.ndarray, attention: Tensor | None) -> np.ndarray:
        """Record a step of [B,K] hypotheses, and return their nodes."""
        self._steps.append((tokens.ravel(), parents.ravel(), totals.ravel()))
        if attention is not None:
            self._attention.append(attention)
        self._size += tokens.size
        return np.arange(self._size - tokens.size, self._size).reshape(tokens.shape)

    def finish(self, sentences: np.ndarray, nodes: np.ndarray, totals: np.ndarray) -> None:
        """Record that ``</s>`` follows these nodes of the last step, which brings log P to ``totals``."""
        self._ends.append((sentences, nodes, totals, np.full(len(nodes), len(self._steps))))

    def close(self) -> None:
        """Make `sentences`, `totals` and `lengths` of the finished hypotheses, and the `paths` of their nodes."""
        self.tokens, parents, self.node_totals = map(np.concatenate, zip(*self._steps, strict=True))
        self.sentences, nodes, self.totals, self.lengths = map(np.concatenate, zip(*self._ends, strict=True))
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.paths = np.empty(self.lengths.sum(), dtype=np.int64)
        for back in range(1, len(self._steps) + 1):
            long = slice(np.searchsorted(self.lengths, back), None)  # hypotheses finish in order of length
            self.paths[self.starts[long] + self.lengths[long] - back] = nodes[long]
            nodes[long] = parents[nodes[long]]

    def path(self, hypothesis: int) -> np.ndarray:
        return self.paths[self.starts[hypothesis] : self.starts[hypothesis] + self.lengths[hypothesis]]

    @cached_property
    def attention(self) -> np.ndarray:
        """[nodes,S]."""
        return torch.cat(self._attention).cpu().numpy()

    def coverage(self, forced: np.ndarray) -> np.ndarray:
        """The attention of each finished hypothesis, summed over its steps after the first ``forced``: [F,S]."""
        steps = np.arange(len(self.paths)) - np.repeat(self.starts, self.lengths)
        generated = self.paths[steps >= np.repeat(forced, self.lengths)]
        counts = self.lengths - forced
        return np.add.reduceat(self.attention[generated], np.cumsum(counts) - counts)
