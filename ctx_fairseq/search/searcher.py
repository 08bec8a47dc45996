"""`Searcher`: batches any number of requests, runs the beam search on them, and scores the hypotheses.

The score of a hypothesis of n tokens is that of Wu et al. (2016), with a third term against repetition. C_j is the
attention that source token j has received in all, and A, B and G are the flags in `settings`:

    log P / ((5 + n) / 6)^A  +  B sum_j log min(C_j, 1)  -  G max(max_j C_j - 1, 0)
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from fairseq.data.data_utils import batch_by_size
from torch import Tensor

from ctx_fairseq.data.batches import Collation
from ctx_fairseq.data.lexicon import EOS, PAD
from ctx_fairseq.data.windows import Framing
from ctx_fairseq.models.arithmetic import searching
from ctx_fairseq.models.contract import contract_of
from ctx_preprocessing.errors import InputError

from .beam import EnsembleStepper, Rules, beam_search, required, teacher_force
from .hypothesis import Hypothesis, Request
from .settings import SearchSettings

MAX_TOKENS = 2000  # source tokens in a batch, unless the user chooses
COVERAGE_FLOOR = 1e-6  # keeps the score finite when a token gets no attention at all


def length_normalised(log_probs: np.ndarray, lengths: np.ndarray, settings: SearchSettings) -> np.ndarray:
    """The score's first term; without A, fairseq's log P / n ^ lenpen."""
    if settings.length_alpha is not None:
        return log_probs / ((5 + lengths) / 6) ** settings.length_alpha
    return log_probs if settings.unnormalized else log_probs / lengths ** float(settings.lenpen)


def uses_coverage(settings: SearchSettings) -> bool:
    return bool(settings.coverage_penalty or settings.overattention_penalty)


def coverage_terms(coverage: np.ndarray, scope: np.ndarray, settings: SearchSettings) -> np.ndarray:
    """The score's other two terms, from C [...,S], over the positions where ``scope`` [...,S] is true."""
    coverage = np.where(scope, coverage, 1.0)
    missing = np.log(coverage.clip(COVERAGE_FLOOR, 1.0)).sum(axis=-1)
    excess = (coverage.max(axis=-1) - 1).clip(min=0.0)
    return settings.coverage_penalty * missing - settings.overattention_penalty * excess


@dataclass(frozen=True)
class Searcher:
    """Searches and scores any number of requests, which it sorts into batches."""

    models: Sequence[Any]
    framing: Framing
    collation: Collation
    settings: SearchSettings
    precision: str = "auto"
    writes_context: bool = True  # whether the model can write its target context and a break; if not, that is forced
    longest_window: float = math.inf  # source tokens that a target window may translate; older context is dropped
    keep_attention: bool = False
    max_tokens: int = MAX_TOKENS
    batch_size: int | None = None

    def __post_init__(self) -> None:
        if not self.writes_context and self.settings.target_context == "free":
            object.__setattr__(self, "settings", replace(self.settings, target_context="own"))
        if self.precision == "int8" and not all(next(model.parameters()).is_cpu for model in self.models):
            raise InputError("--precision int8 is for the CPU: add --cpu, or leave it out to use the GPU")

    def search(self, requests: Sequence[Request]) -> list[list[Hypothesis]]:
        """The n-best list of each request."""
        results: list[list[Hypothesis]] = [[] for _ in requests]
        sizes = [len(request.source.ids) for request in requests]
        # If prefixes must be equally long to be read at once, like ones go together.
        lengths = [0 if self._reads_uneven_prefixes else len(request.prefix) for request in requests]
        order = sorted(range(len(requests)), key=lambda row: (lengths[row], sizes[row]))
        with self._inference(), searching():
            for rows in self._batches(requests, [[row] for row in order], sizes):
                for row, best in zip(rows, self._search_batch([requests[row] for row in rows]), strict=True):
                    results[row] = best
        return results

    def force(self, requests: Sequence[Request], targets: Sequence[np.ndarray]) -> list[Hypothesis]:
        """Score given target windows. Each starts with its request's prefix, which does not count in the score."""
        results: dict[int, Hypothesis] = {}
        sizes = [max(len(request.source.ids), len(ids)) for request, ids in zip(requests, targets, strict=True)]
        # Requests with one source go in one batch, where it is encoded once, unless they are too many for that.
        by_source: dict[object, list[int]] = {}
        for row in sorted(range(len(requests)), key=lambda row: len(requests[row].source.ids)):
            by_source.setdefault(_source_key(requests[row]), []).append(row)
        groups = []
        for rows in by_source.values():
            most = max(min(self.max_tokens // max(sizes[row] for row in rows), self.batch_size or len(rows)), 1)
            groups += [rows[start : start + most] for start in range(0, len(rows), most)]
        with self._inference():
            for rows in self._batches(requests, groups, sizes):
                batch = self._force_batch([requests[row] for row in rows], [targets[row] for row in rows])
                results.update(zip(rows, batch, strict=True))
        return [results[row] for row in range(len(requests))]

    @contextmanager
    def _inference(self) -> Iterator[None]:
        with torch.no_grad(), contract_of(self.models[0]).autocast(self.precision):
            yield

    @property
    def _reads_uneven_prefixes(self) -> bool:
        return all(contract_of(model).reads_uneven_prefixes for model in self.models)

    def _batches(self, requests: Sequence[Request], groups: list[list[int]], sizes: list[int]) -> Iterator[list[int]]:
        """Join ``groups`` of rows into batches of at most `max_tokens`, padding included. A larger one stays alone."""
        tokens = np.array([len(rows) * max(sizes[row] for row in rows) for rows in groups], dtype=np.int64)
        capped = np.minimum(tokens, self.max_tokens)
        for batch in batch_by_size(np.arange(len(groups)), None, capped, self.max_tokens, self.batch_size):
            yield sorted(
                (row for group in batch for row in groups[group]), key=lambda row: -len(requests[row].source.ids)
            )

    def _net_input(self, requests: list[Request], targets: list[np.ndarray] | None = None) -> dict[str, Tensor]:
        device = next(self.models[0].parameters()).device
        inputs = self.collation.net_input([request.source for request in requests], targets)
        return {name: tensor.to(device) for name, tensor in inputs.items()}

    def _search_batch(self, requests: list[Request]) -> list[list[Hypothesis]]:
        settings, net_input = self.settings, self._net_input(requests)
        rules = Rules(requests, settings, self.framing.target, self.framing.max_target, self._reads_uneven_prefixes)
        stepper = EnsembleStepper(self.models, net_input, settings.temperature)
        opening = stepper.read(rules.opening()) if rules.read.any() else None
        lattice = beam_search(stepper, rules, self.keep_attention or uses_coverage(settings))

        width, forced = net_input["src_tokens"].size(1), rules.forced[lattice.sentences]
        columns = [self.collation.columns(len(request.source.ids), width) for request in requests]
        scores = length_normalised(lattice.totals, lattice.lengths - forced, settings)
        if uses_coverage(settings):
            scope = np.zeros((len(requests), width), dtype=bool)
            for row, request, where in zip(scope, requests, columns, strict=True):
                row[where] = request.coverage_mask()
            scores = scores + coverage_terms(lattice.coverage(forced), scope[lattice.sentences], settings)

        results: list[list[Hypothesis]] = [[] for _ in requests]
        order = np.argsort(-scores, kind="stable")
        for number, sentence in zip(order.tolist(), lattice.sentences[order].tolist(), strict=True):
            if len(results[sentence]) < settings.nbest:
                path, read, attention = lattice.path(number), rules.read[sentence], None
                ids = np.concatenate([requests[sentence].prefix[:read], lattice.tokens[path[1:]], [EOS]])
                totals = np.concatenate([np.zeros(read, dtype=np.float32), lattice.node_totals[path]])
                log_probs = np.diff(totals, append=lattice.totals[number])
                if self.keep_attention:
                    attention = lattice.attention[path, columns[sentence]]
                    if opening is not None:
                        attention = np.vstack([opening[sentence, :read, columns[sentence]].cpu().numpy(), attention])
                cut_short = bool(rules.forced[sentence] < rules.last_step[sentence] < len(path))
                results[sentence].append(Hypothesis(ids, log_probs, attention, float(scores[number]), cut_short))
        return results

    def _force_batch(self, requests: list[Request], targets: list[np.ndarray]) -> Iterator[Hypothesis]:
        distinct = {_source_key(request): request for request in requests}
        numbers = {key: number for number, key in enumerate(distinct)}
        net_input = self._net_input(list(distinct.values()), targets)
        device = net_input["src_tokens"].device
        sources = torch.tensor([numbers[_source_key(request)] for request in requests], device=device)
        padded = self.collation.pad(targets).to(device)
        starts = torch.tensor([len(request.prefix) for request in requests], device=device)
        scored = padded.ne(PAD) & (torch.arange(padded.size(1), device=device) >= starts[:, None])
        all_log_probs, all_attention = teacher_force(self.models, net_input, sources, padded, scored)
        for row, (request, ids) in enumerate(zip(requests, targets, strict=True)):
            forced, attention = len(request.prefix), None
            log_probs = all_log_probs[row, : len(ids)].cpu().numpy().copy()
            score = length_normalised(log_probs.sum(), np.array(len(ids) - forced), self.settings)
            if self.keep_attention or uses_coverage(self.settings):
                columns = self.collation.columns(len(request.source.ids), net_input["src_tokens"].size(1))
                attention = required(all_attention)[row, : len(ids), columns].cpu().numpy().copy()
                score = score + coverage_terms(attention[forced:].sum(axis=0), request.coverage_mask(), self.settings)
            yield Hypothesis(ids, log_probs, attention, float(score))


def _source_key(request: Request) -> tuple[bytes, tuple[str, ...]]:
    """Equal for requests that a model encodes alike."""
    return request.source.ids.tobytes(), tuple(request.source.spellings.values())
