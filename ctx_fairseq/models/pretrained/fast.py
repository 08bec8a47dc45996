"""The decoder without gradients, for the search and for scoring. Its plain twin is transformers' own forward.

The target tokens of a batch form a tree, in which hypotheses or candidates with a common start share their first
nodes. Each node is computed once, and its keys and values stay where they were written: a later node finds them
through the list of its ancestors. So reordering a beam copies no state, and a sentence's hypotheses all read one copy
of the source's keys and values.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ctx_fairseq.data.lexicon import EOS, PAD
from ctx_fairseq.models.kernels.operations import attend_heads
from ctx_fairseq.models.trie import Trie

from .encoder import Encoding
from .layers import Attention, layout_of


class Tree:
    """The keys and values of a batch's sources and of the target nodes so far. Nodes are numbered as they come."""

    def __init__(self, stack: Any, attention_layer: int, source: Encoding) -> None:
        self.layout, self.attention_layer = layout_of(stack, is_decoder=True), attention_layer
        self.embed, self.scale = stack.embed_tokens, getattr(stack, "embed_scale", 1.0)  # only Marian scales outside
        states = source.states[source.real]
        self.source_nodes = torch.where(source.real, source.real.flatten().cumsum(0).view_as(source.real) - 1, -1)
        self.crosses = [layer.cross for layer in self.layout.layers if layer.cross]
        self.sources = [(cross.key(states), cross.value(states)) for cross in self.crosses]
        self.targets = [[keys.new_empty(0, keys.size(1)) for _ in range(2)] for keys, _ in self.sources]
        self.size = 0

    def grow(self, tokens: Tensor, lineage: Tensor, sentences: Tensor) -> tuple[Tensor, Tensor]:
        """Add a node for each of ``tokens`` [N]; return their final states [N,D] and attention to the source [N,S].

        ``lineage`` [N,T] holds each new node, its parent and so on, then -1. ``sentences`` [N] are rows of the source.
        """
        layout, source_nodes = self.layout, self.source_nodes[sentences]
        x = layout.place(self.embed(tokens) * self.scale, (lineage >= 0).sum(dim=1) - 1)
        bias, length = None, lineage.size(1)
        if layout.position_bias:  # by distance, as the last of `length` positions sees it
            bias = layout.position_bias(1, length, past_seen_tokens=length - 1)[0, :, 0].flip(1).float().contiguous()
        attention = x.new_empty(source_nodes.shape, dtype=torch.float32)
        parts = zip(layout.layers, self.targets, self.crosses, self.sources, strict=True)
        for number, (layer, target, cross, source) in enumerate(parts, 1):
            y = layout.before(layer.own.norm, x)
            target[:] = self._appended(target[0], layer.own.key(y)), self._appended(target[1], layer.own.value(y))
            x = layout.after(layer.own.norm, x, self._attend(layer.own, y, target, lineage, bias, None))
            y, shown = layout.before(cross.norm, x), attention if number == self.attention_layer else None
            x = layout.after(cross.norm, x, self._attend(cross, y, source, source_nodes, None, shown))
            x = layout.feed_forward(layer, x)
        self.size += len(tokens)
        return layout.final_norm(x), attention

    def _appended(self, table: Tensor, rows: Tensor) -> Tensor:
        end = self.size + len(rows)
        if end > len(table):
            old, table = table, _large(table, 4 * end if self.size else end)
            table[: self.size] = old[: self.size]
        table[self.size : end] = rows
        return table

    def _attend(
        self,
        part: Attention,
        x: Tensor,
        memory: Sequence[Tensor],
        nodes: Tensor,
        bias: Tensor | None,
        weights: Tensor | None,
    ) -> Tensor:
        queries, (keys, values) = part.query(x).float(), memory
        mixed = torch.empty_like(queries)
        attend_heads(queries, keys.float(), values.float(), nodes, self.layout.heads, part.scale, bias, mixed, weights)
        return part.output(mixed.to(x.dtype))


def _large(like: Tensor, rows: int) -> Tensor:
    """An empty table with the columns of ``like``. numpy asks for huge pages, which are much quicker to fill."""
    if like.is_cpu and like.dtype == torch.float32:
        return torch.from_numpy(np.empty((rows, like.size(1)), dtype=np.float32))
    return like.new_empty(rows, like.size(1))


def force(tree: Tree, tokens: Tensor, source: Encoding) -> tuple[Tensor, Tensor, Tensor]:
    """Read whole rows of ``tokens`` [B,T]: the final states [B,T,D], the attention [B,T,S] and the nodes [B,T]."""
    real = tokens.ne(PAD)
    real[:, 0] = True  # T5 and Marian start with <pad>
    trie = Trie(tokens, real, source.sentences)
    states, attention = tree.grow(trie.tokens, _lineage(trie, trie.rows, trie.positions), trie.sources)
    return states[trie.nodes], attention[trie.nodes], trie.nodes


def _lineage(trie: Trie, rows: Tensor, positions: Tensor) -> Tensor:
    """For each place, its node, that node's parent and so on, then -1."""
    earlier = positions[:, None] - torch.arange(trie.nodes.size(1), device=rows.device)
    return torch.where(earlier >= 0, trie.nodes[rows[:, None], earlier], -1)


class FastStepper:
    """A `Stepper` whose hypotheses are paths in a `Tree`. The model's own ``start`` takes the place of ``</s>``."""

    def __init__(self, tree: Tree, source: Encoding, start: list[int], output_layer: Callable[..., Tensor]) -> None:
        self.tree, self.source, self.start, self.output_layer = tree, source, start, output_layer
        self.lineage = source.sentences.new_empty(len(source.sentences), 1, 0)  # [B,K,steps], as for `Tree.grow`
        self.logits: Tensor | None = None  # each step writes over the last one's

    @torch.no_grad()
    def read(self, tokens: Tensor) -> Tensor:
        unseen = tokens.new_tensor(self.start[:-1]).expand(len(tokens), -1)
        real = torch.cat([torch.ones_like(unseen, dtype=torch.bool), tokens.ne(PAD)], dim=1)
        trie = Trie(torch.cat([unseen, self._own(tokens)], dim=1), real, self.source.sentences)
        _, attention = self.tree.grow(trie.tokens, _lineage(trie, trie.rows, trie.positions), trie.sources)
        self.lineage = _lineage(trie, torch.arange(len(tokens), device=tokens.device), real.sum(dim=1) - 1)[:, None]
        return self.source.aligned((attention[trie.nodes] * real[..., None])[:, unseen.size(1) :])

    @torch.no_grad()
    def step(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        if self.tree.size == 0 and len(self.start) > 1:
            self.read(tokens[:, :0])
        nodes = self.tree.size + torch.arange(tokens.numel(), device=tokens.device).view(*tokens.shape, 1)
        self.lineage = torch.cat([nodes, self.lineage], dim=2)
        sentences = self.source.sentences.repeat_interleave(tokens.size(1))
        states, attention = self.tree.grow(self._own(tokens).flatten(), self.lineage.flatten(0, 1), sentences)
        if self.logits is not None and len(self.logits) < len(states):
            self.logits = _large(self.logits, len(states))
        logits = self.output_layer(states, None if self.logits is None else self.logits[: len(states)]).float()
        self.logits = logits if self.logits is None else self.logits
        return logits.unflatten(0, tokens.shape), self.source.aligned(attention.unflatten(0, tokens.shape))

    def _own(self, tokens: Tensor) -> Tensor:
        return tokens.masked_fill(tokens == EOS, self.start[-1])

    def reorder(self, sentences: Tensor | None, beams: Tensor) -> None:
        if sentences is None:
            sentences = torch.arange(len(beams), device=beams.device)
        self.source, self.lineage = self.source.select(sentences), self.lineage[sentences[:, None], beams]
