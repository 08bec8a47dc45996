"""The decoder one step at a time. Hypotheses that share a source, a prefix or a last word share that computation."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from ctx_fairseq.data.lexicon import PAD
from ctx_fairseq.models.arithmetic import prepare_weight
from ctx_fairseq.models.kernels.int8 import refine
from ctx_fairseq.models.kernels.operations import attend_at, cell_forward, mix_at
from ctx_fairseq.models.kernels.products import Matrix
from ctx_fairseq.models.lstm.decoder import Decoder
from ctx_fairseq.models.lstm.encoder import Encoding
from ctx_fairseq.models.trie import Trie


class FastStepper:
    """Behaves like `PlainStepper`, without gradients.

    The gates are W_y E y + sum_j alpha_j (W_c a_j) + U h. W_c a_j is computed once per source token, W_y E y once per
    distinct word of a step, and U h once per hypothesis that survived the step before.
    """

    @torch.no_grad()
    def __init__(self, decoder: Decoder, source: Encoding) -> None:
        self.decoder = decoder
        self.dtype = decoder.arithmetic.inference_dtype(decoder.output_bias)
        memory, h, c = decoder.start(source)
        word_weight, context_weight = decoder.split_input_weight()
        self.word_gates, self.state_gates = self._prepare(word_weight), self._prepare(decoder.cell.recurrent.weight)
        self.state_query = self._prepare(decoder.attention.query.weight)
        self.state_readout = self._prepare(decoder.readout.weight)
        self.word_query, self.word_readout = (
            None if layer is None else self._prepare(layer.weight)
            for layer in (decoder.attention.word_query, decoder.word_readout)
        )
        self.norm, self.v = decoder.cell.stacked_norm(), decoder.attention.v.float()
        annotations = memory.annotations
        projected = self._prepare(context_weight).multiply(annotations.flatten(0, 1))
        self.projected = projected.unflatten(0, annotations.shape[:2])  # [B,S,4H]
        self.real, self.keys = memory.real.contiguous(), memory.keys.float()
        self.shortcuts = None if memory.shortcuts is None else memory.shortcuts.float()
        self.h, self.c = h[:, 0].float(), c[:, 0].float()
        self.sources = torch.arange(len(h), device=h.device)  # [B] each sentence's row in what the encoder gave
        self.parents = self.sources[:, None]  # [B,K] each hypothesis's row in h and c

    def _prepare(self, weight: Tensor) -> Matrix:
        return prepare_weight(weight, self.dtype)

    @cached_property
    def output(self) -> Matrix:
        return self._prepare(self.decoder.embed_tokens.weight)

    @torch.no_grad()
    def read(self, tokens: Tensor) -> Tensor:
        real, count = tokens.ne(PAD), len(tokens)
        trie = Trie(tokens, real, self.sources)
        self.h, self.c, alpha = self._grow(trie)
        last = trie.nodes.amax(dim=1, keepdim=True)
        self.parents = torch.where(last >= 0, count + last, self.parents)
        return alpha[trie.nodes] * real[..., None]

    @torch.no_grad()
    def force(self, sources: Tensor, tokens: Tensor) -> tuple[Tensor, dict[str, Any]]:
        """What `FastModel.force` returns, in place of a search."""
        trie = Trie(tokens, tokens.ne(PAD), sources)
        h, _, alpha = self._grow(trie)
        features = self._read_out(h[len(self.h) :], *self._embed(trie.tokens), alpha, trie.sources)
        return features[trie.nodes], {"attn": [alpha[trie.nodes]], "nodes": trie.nodes}

    def _grow(self, trie: Trie) -> tuple[Tensor, Tensor, Tensor]:
        """h and c [B+N,H], in which the nodes follow the sentences' first states, and the nodes' attention [N,S]."""
        count, size = len(self.h), len(trie.tokens)
        h, c = (torch.cat([first, first.new_empty(size, first.size(1))]) for first in (self.h, self.c))
        parents = torch.where(trie.positions > 0, count + trie.nodes[trie.rows, trie.positions - 1], trie.sources)
        queries, gates = self._word_terms(*self._embed(trie.tokens))
        alpha = h.new_empty(size, self.real.size(1))
        for now in trie.levels:
            state, query, gate = h.index_select(0, parents[now]), queries[now], gates[now]
            self.state_query.multiply(state, query, query)
            self.state_gates.multiply(state, gate, gate)
            self._attend(query, trie.sources[now], alpha[now], gate)
            cell_forward(gate, c.index_select(0, parents[now]), self.norm, c[count:][now], h[count:][now])
        return h, c, alpha

    @torch.no_grad()
    def step(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        parents, of_parent = self.parents.flatten().unique(return_inverse=True)
        h, (words, of_word) = self.h.index_select(0, parents), self._embed(tokens.flatten())
        queries, gates = self._word_terms(words, of_word)
        queries += self.state_query.multiply(h).index_select(0, of_parent)
        gates += self.state_gates.multiply(h).index_select(0, of_parent)
        alpha = queries.new_empty(len(queries), self.real.size(1))
        self._attend(queries, self.sources, alpha, gates)
        self.c = self.c.index_select(0, self.parents.flatten())
        self.h = torch.empty_like(self.c)
        cell_forward(gates, self.c, self.norm, self.c, self.h)
        self.parents = torch.arange(len(gates), device=gates.device).view(tokens.shape)
        features = self._read_out(self.h, words, of_word, alpha, self.sources)
        logits = self.output.multiply(features, self.decoder.output_bias)
        if self.dtype == torch.int8:
            refine(logits, features, self.decoder.embed_tokens.weight, self.decoder.output_bias)
        return logits.unflatten(0, tokens.shape), alpha.unflatten(0, tokens.shape)

    def _embed(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """The vectors of the distinct tokens, and each token's row among them."""
        distinct, of_word = tokens.unique(return_inverse=True)
        return self.decoder.embed(distinct), of_word

    def _word_terms(self, words: Tensor, of_word: Tensor) -> tuple[Tensor, Tensor]:
        """What each token adds to the attention's query and to the gates."""
        gates = self.word_gates.multiply(words, self.decoder.cell.input.bias).index_select(0, of_word)
        if self.word_query is None:
            return gates.new_zeros(len(gates), len(self.v)), gates
        return self.word_query.multiply(words).index_select(0, of_word), gates

    def _attend(self, queries: Tensor, sources: Tensor, alpha: Tensor, gates: Tensor) -> None:
        """Write ``alpha``, and add the context's term to ``gates``."""
        attend_at(queries, self.keys, self.v, self.real, sources, alpha)
        mix_at(alpha, self.projected, self.real, sources, gates)

    def _read_out(self, h: Tensor, words: Tensor, of_word: Tensor, alpha: Tensor, sources: Tensor) -> Tensor:
        decoder = self.decoder
        hidden = self.state_readout.multiply(h, decoder.readout.bias)
        if self.word_readout is not None and self.shortcuts is not None:
            hidden += self.word_readout.multiply(words).index_select(0, of_word)
            mix_at(alpha, self.shortcuts, self.real, sources, hidden)
        return decoder.readout_norm(hidden.to(decoder.output_bias.dtype)).tanh_()

    def reorder(self, sentences: Tensor | None, beams: Tensor) -> None:
        if sentences is not None:
            self.parents, self.sources = self.parents[sentences], self.sources[sentences]
        self.parents = self.parents.gather(1, beams)
