"""Beam search. With the penalties off it finds what fairseq's generator finds.

At each step the K best extensions of a sentence's hypotheses are looked at: those that end in ``</s>`` are finished.
The K best that do not end go on. A sentence leaves the batch once K hypotheses have finished. Tensors as wide as the
vocabulary stay on the model's device; the bookkeeping is in numpy.
"""

import math
from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from ctx_fairseq.data.lexicon import BOS, EOS, PAD, TokenIds
from ctx_fairseq.models.contract import ModelContract, NetInput, contract_of
from ctx_fairseq.models.kernels import logsumexp, topk
from ctx_preprocessing.errors import InputError

from .hypothesis import Request
from .settings import SearchSettings


class EnsembleStepper:
    """A `Stepper` over all the models, with sentences and hypotheses in one dimension."""

    def __init__(self, models: Sequence[Any], net_input: NetInput, temperature: float) -> None:
        self.device = net_input["src_tokens"].device
        self.steppers = [model.start_search(inputs, temperature) for model, inputs in _members(models, net_input)]

    def read(self, tokens: np.ndarray) -> Tensor | None:
        return _mean([stepper.read(torch.from_numpy(tokens).to(self.device)) for stepper in self.steppers])

    def step(self, tokens: Tensor) -> tuple[Tensor, Tensor | None]:
        """From tokens [B,K]: logits [B*K,V], which the caller may overwrite, and attention [B*K,S]."""
        results = [stepper.step(tokens) for stepper in self.steppers]
        attention = _mean([attention for _, attention in results])
        attention = None if attention is None else attention.flatten(0, 1)
        each = [logits.flatten(0, 1) for logits, _ in results]
        if len(each) == 1:
            return each[0], attention
        return reduce(torch.logaddexp, (logits - logsumexp(logits)[:, None] for logits in each)), attention

    def reorder(self, sentences: Tensor | None, beams: Tensor) -> None:
        for stepper in self.steppers:
            stepper.reorder(sentences, beams)


def teacher_force(
    models: Sequence[Any], net_input: NetInput, sources: Tensor, target: Tensor, scored: Tensor
) -> tuple[Tensor, Tensor | None]:
    """`ModelContract.score` over all the models, with log-probabilities [B,T] that are 0 where not ``scored``."""
    results = [model.score(inputs, sources, target, scored) for model, inputs in _members(models, net_input)]
    each, attentions = zip(*results, strict=True)
    mean = torch.stack(each).logsumexp(dim=0) - math.log(len(models))
    return mean.new_zeros(target.shape).masked_scatter(scored, mean), _mean(attentions)


def required(attention: Tensor | None) -> Tensor:
    if attention is None:
        raise InputError(
            "this model returns no attention, which --dump-attention, --print-alignment, --coverage-penalty and "
            "--overattention-penalty need"
        )
    return attention


def _members(models: Sequence[Any], net_input: NetInput) -> list[tuple[ModelContract, NetInput]]:
    """Each model with its inputs. Only those that read spellings get them."""
    plain = {key: value for key, value in net_input.items() if key not in ("src_spellings", "src_spelled")}
    return [(model, net_input if model.reads_spellings else plain) for model in map(contract_of, models)]


def _mean(tensors: Sequence[Tensor | None]) -> Tensor | None:
    present = [tensor for tensor in tensors if tensor is not None]
    if len(present) < len(tensors):
        return None
    return present[0] if len(present) == 1 else torch.stack(present).mean(dim=0)


_NEVER = -1e30  # a log P below this marks a place in the beam that holds no hypothesis


class Lattice:
    """The record of a search. A node is one hypothesis at one step: its token, parent, log P and attention."""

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


class Rules:
    """Which tokens each sentence of a batch may produce at a step.

    The first `read` tokens of each prefix come before the first step: all of them if the models can take ``uneven``
    lengths, or else as many as the shortest prefix has. The rest are `forced`, one at each step.
    """

    def __init__(
        self,
        requests: Sequence[Request],
        settings: SearchSettings,
        token_ids: TokenIds,
        max_positions: int,
        uneven: bool,
    ) -> None:
        self.settings, self.break_id = settings, token_ids.break_id
        self.never = [BOS, PAD, token_ids.mask_id, *token_ids.banned]
        self.may_break = np.array([request.may_break for request in requests])
        self._inputs = np.full((len(requests), max(len(request.prefix) for request in requests) + 1), PAD)
        for row, request in zip(self._inputs, requests, strict=True):
            row[0], row[1 : len(request.prefix) + 1] = EOS, request.prefix
        prefixes = self._inputs[:, 1:]
        lengths = ((prefixes != PAD) & (prefixes != EOS)).sum(axis=1)
        self.read = lengths if uneven else np.full_like(lengths, lengths.min())
        self.forced = lengths - self.read
        sizes = [request.unit_sizes or (len(request.source.ids),) for request in requests]
        most = [min(sum(map(settings.length_limit, units)) + len(units) - 1, max_positions) for units in sizes]
        last = lengths + np.where((prefixes == EOS).any(axis=1), 0, most)
        self.last_step = last.clip(max=np.maximum(lengths, max_positions - 1)) - self.read

    def opening(self) -> np.ndarray:
        """The decoder's inputs [B,P] before the first step, padded."""
        return np.where(np.arange(self.read.max()) < self.read[:, None], self._inputs[:, : self.read.max()], PAD)

    def given(self, sentences: np.ndarray, step: int) -> np.ndarray:
        """The decoder's input at the first step, or at one that follows a forced token."""
        return self._inputs[sentences, self.read[sentences] + step]

    def restrict(self, logits: Tensor, sentences: np.ndarray, step: int, history: np.ndarray) -> None:
        """Set the logits [B,K,V] of what may not come next to -inf."""
        settings, forced, last = self.settings, self.forced[sentences], self.last_step[sentences] == step
        logits.index_fill_(2, torch.tensor(self.never, device=logits.device), -math.inf)
        _ban(logits, ~self.may_break[sentences], self.break_id)
        _ban(logits, (step - forced < settings.min_len) & ~last, EOS)
        if 0 < (size := settings.no_repeat_ngram_size) <= history.shape[-1]:
            grams = sliding_window_view(history, size, axis=-1)
            repeats = (grams[..., :-1] == history[:, :, None, history.shape[-1] - size + 1 :]).all(axis=-1)
            logits[(*repeats.nonzero()[:2], grams[..., -1][repeats])] = -math.inf
        if last.any():
            _ban(logits, last, slice(EOS))
            _ban(logits, last, slice(EOS + 1, None))


def _ban(logits: Tensor, rows: np.ndarray, tokens: int | slice) -> None:
    if rows.all():
        logits[:, :, tokens] = -math.inf
    elif rows.any():
        logits[torch.from_numpy(rows.nonzero()[0]), :, tokens] = -math.inf


def beam_search(stepper: EnsembleStepper, rules: Rules, keep_attention: bool) -> Lattice:
    """Search a batch whose `Rules.opening` has been read. Forced tokens have a log P of 0."""
    beam, lattice = rules.settings.beam, Lattice()
    sentences = np.arange(len(rules.forced))
    finished = np.zeros(len(sentences), dtype=np.int64)
    tokens, nodes = rules.given(sentences, 0)[:, None], np.zeros((len(sentences), 1), dtype=np.int64)
    totals = np.zeros(tokens.shape, dtype=np.float32)
    history = np.zeros((*tokens.shape, 0), dtype=np.int64)  # the unit's tokens so far, for n-gram blocking only

    def on_device(array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(stepper.device)

    for step in range(rules.last_step.max() + 1):
        forcing = rules.forced[sentences] > step
        logits, attention = stepper.step(on_device(tokens))
        nodes = lattice.add(tokens, nodes, totals, required(attention) if keep_attention else None)
        normaliser = logsumexp(logits)
        rules.restrict(logits.unflatten(0, tokens.shape), sentences, step, history)
        totals, origins, tokens = _best_extensions(logits, normaliser, totals, beam)
        if forcing.any():
            totals[forcing], origins[forcing], tokens[forcing] = -np.inf, 0, PAD
            totals[forcing, 0], tokens[forcing, 0] = 0, rules.given(sentences[forcing], step + 1)

        real, ends = totals > _NEVER, tokens == EOS
        real[:, 0] = True  # so that every sentence gets an output, whatever the model does
        rows, ranks = (ends & real & (np.cumsum(ends, axis=1) <= beam - finished[:, None]))[:, :beam].nonzero()
        lattice.finish(sentences[rows], nodes[rows, origins[rows, ranks]], totals[rows, ranks])
        finished += np.bincount(rows, minlength=len(sentences))

        (kept,) = ((finished < beam) & (real & ~ends).any(axis=1)).nonzero()
        if not len(kept):
            break
        rows = kept[:, None]
        ranks = np.argsort(ends[kept], axis=1, kind="stable")[:, :beam]
        totals, origins, tokens = (
            np.where(ends, -np.inf, totals)[rows, ranks],
            origins[rows, ranks],
            tokens[rows, ranks],
        )
        nodes = nodes[rows, origins]
        if rules.settings.no_repeat_ngram_size:
            generated = np.where(forcing[rows], PAD, tokens)
            history = np.concatenate([history[rows, origins], generated[..., None]], axis=-1)
            history[generated == rules.break_id] = PAD  # a unit may repeat the one before it
        stepper.reorder(on_device(kept) if len(kept) < len(sentences) else None, on_device(origins))
        sentences, finished = sentences[kept], finished[kept]
    lattice.close()
    return lattice


def _best_extensions(logits: Tensor, normaliser: Tensor, totals: np.ndarray, beam: int) -> list[np.ndarray]:
    """Each sentence's 2K best extensions, best first: their log P, the hypotheses that they extend, and their tokens.

    A hypothesis ends in one way only, so its K + 1 best tokens hold all that can be needed.
    """
    count = min(beam + 1, logits.size(1))
    values, tokens = topk(logits, count)
    if not bool(normaliser.isfinite().all()):
        raise InputError("the model's output is not finite: its training has diverged, or --fp16 overflows")
    candidates = ((values - normaliser[:, None]).cpu().numpy() + totals.reshape(-1, 1)).reshape(len(totals), -1)
    best = np.argsort(-candidates, axis=1, kind="stable")[:, : 2 * beam]
    rows = np.arange(len(totals))[:, None]
    return [candidates[rows, best], best // count, tokens.cpu().numpy().reshape(len(totals), -1)[rows, best]]
