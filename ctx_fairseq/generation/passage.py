"""Translating the units of documents, each in its window, with free, own or reference target context."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ctx_preprocessing.errors import InputError

from ..data.lexicon import EOS
from ..data.vocabulary import Tokens
from ..data.windows import Framing, UnitList, Units, Windows, as_context, source_segments
from .hypothesis import Hypothesis, Output, Request
from .searcher import Searcher

_SPECULATIVE_PASSES = 8


class Passage:
    """Units to translate. Those before ``first`` came with an earlier passage, and serve as context only."""

    def __init__(
        self, framing: Framing, source: Units, doc_starts: np.ndarray, references: Units | None = None, first: int = 0
    ) -> None:
        self.windows = Windows(framing, source, None, doc_starts)  # the reference must not decide what a window holds
        self.references, self.first = references, first
        self._own: dict[int, list[Output]] = {}
        self._translations: dict[int, np.ndarray] = {}

    @classmethod
    def of(cls, framing: Framing, units: Sequence[Tokens], after: "Passage | None" = None) -> "Passage":
        """Monolingual text, in which a blank unit ends a document. ``after`` is the text that came just before."""
        history: list[Tokens] = []
        carried = range(0)
        if after is not None:
            carried = range(max(len(after.windows) - framing.window.source + 1, 0), len(after.windows))
            history = [after.windows.source(unit, context=0) for unit in carried]
        source = UnitList([*history, *units])
        blank = source.sizes == 1
        passage = cls(framing, source, np.flatnonzero(blank | np.append(True, blank[:-1])), first=len(history))
        if after is not None and after._translations:
            passage._translations = {new: after._translations[old] for new, old in enumerate(carried)}
        return passage

    @property
    def units(self) -> range:
        return range(self.first, len(self.windows))

    def is_blank(self, unit: int) -> bool:
        return self.windows.source_units.sizes.item(unit) == 1

    def translate(
        self, decoder: Searcher, units: Sequence[int], beginnings: Sequence[np.ndarray] | None = None
    ) -> list[list[Output]]:
        """The n-best list of each unit. Without target context, ``beginnings`` may force their first tokens."""
        mode = decoder.settings.target_context if decoder.framing.window.target > 1 else "free"
        if mode == "own":
            if not self._own:
                self._find_fixed_point(decoder)
            return [self._own[unit] for unit in units]
        if mode == "reference":
            return self._search(decoder, units, [self._forcing(decoder, unit, self._reference) for unit in units])
        plans = [self._plan(decoder, unit, self.windows.context.item(unit)) for unit in units]
        if beginnings is not None:
            plans = [
                (context, replace(plan, prefix=ids)) for (context, plan), ids in zip(plans, beginnings, strict=True)
            ]
        return self._search(decoder, units, plans)

    def score_references(self, decoder: Searcher, units: Sequence[int]) -> list[Output]:
        """Force each unit's reference, after the references before it."""
        plans = [self._forcing(decoder, unit, self._reference, len(self._reference(unit))) for unit in units]
        targets = [np.append(plan.prefix, self._reference(unit)) for unit, (_, plan) in zip(units, plans, strict=True)]
        hypotheses = decoder.force([plan for _, plan in plans], targets)
        return [
            Output(hypothesis, hypothesis.segments(decoder.framing.target.break_id), context)
            for hypothesis, (context, _) in zip(hypotheses, plans, strict=True)
        ]

    def _reference(self, unit: int) -> np.ndarray:
        if self.references is None:
            raise InputError("--target-context reference and --score-reference need references, and there are none")
        return self.references.ids(unit)

    def _plan(
        self, decoder: Searcher, unit: int, context: int, prefix: np.ndarray | None = None
    ) -> tuple[int, Request]:
        """The request for a unit with ``context`` earlier source units, after a forced ``prefix`` if there is one."""
        framing, scope = decoder.framing, 0
        if decoder.settings.coverage_scope == "current" and context:
            oldest = framing.target_context(context) if prefix is None else 0
            numbers = source_segments(self.windows, unit, context)
            scope = next((at for at, n in enumerate(numbers) if n is not None and n <= oldest), len(numbers) - 1)
        request = Request(self.windows.source(unit, context), scope)
        if prefix is None:
            return context, replace(request, may_break=framing.window.target > 1)
        return context, replace(request, prefix=prefix)

    def _forcing(
        self, decoder: Searcher, unit: int, earlier: Callable[[int], np.ndarray], room: int | None = None
    ) -> tuple[int, Request]:
        """The request that forces ``earlier`` translations. The oldest go while they leave less than ``room``."""
        framing, context = decoder.framing, self.windows.context.item(unit)
        room = min(framing.max_target // 2, decoder.settings.max_len_b + 1) if room is None else room
        while True:
            before = [earlier(other) for other in range(unit - framing.target_context(context), unit)]
            if not before or sum(map(len, before)) + room <= framing.max_target:
                prefix = np.concatenate([np.zeros(0, dtype=np.int64), *as_context(before, framing.target)])
                return self._plan(decoder, unit, context, prefix)
            context = len(before) - 1

    def _search(
        self, decoder: Searcher, units: Sequence[int], plans: Sequence[tuple[int, Request]]
    ) -> list[list[Output]]:
        """A blank unit has a blank translation. An output of nothing but breaks is made again, without context."""
        break_id = decoder.framing.target.break_id
        found = iter(
            decoder.search([plan for unit, (_, plan) in zip(units, plans, strict=True) if not self.is_blank(unit)])
        )
        results = []
        for unit, (context, request) in zip(units, plans, strict=True):
            if self.is_blank(unit):
                results.append([Output(_silence(request), [range(0)], context)])
                continue
            breaks = decoder.framing.target_context(context)
            outputs = [Output.generated(hypothesis, break_id, context, breaks) for hypothesis in next(found)]
            if outputs[0].fallback and not outputs[0].segments[-1]:
                (alone,) = decoder.search([Request(self.windows.source(unit, context=0))])
                outputs = [replace(Output.generated(other, break_id, 0, 0), fallback=True) for other in alone]
            results.append(outputs)
        return results

    def _find_fixed_point(self, decoder: Searcher) -> None:
        """Translate all units at once, then again those whose prefix has changed, until none has.

        The first guess is each unit alone. After a few passes a unit waits until those before it have settled, so a
        model whose every change spreads does not have all its units translated in every pass.
        """
        reach, translations = decoder.framing.window.target, self._translations
        asked: dict[int, tuple[int, bytes]] = {}
        stale = {unit: self._plan(decoder, unit, 0, np.zeros(0, dtype=np.int64)) for unit in self.units}
        passes = 0
        while stale:
            passes += 1
            units = sorted(stale)
            if passes > _SPECULATIVE_PASSES:
                units = [unit for unit in units if stale.keys().isdisjoint(range(unit - reach + 1, unit))]
            plans = [stale.pop(unit) for unit in units]
            for unit, (context, request), outputs in zip(
                units, plans, self._search(decoder, units, plans), strict=True
            ):
                asked[unit] = context, request.prefix.tobytes()
                self._own[unit], translations[unit] = outputs, outputs[0].ids
            for unit in {near for done in units for near in range(done, min(done + reach, len(self.windows)))}:
                context, request = stale[unit] = self._forcing(decoder, unit, translations.__getitem__)
                if asked[unit] == (context, request.prefix.tobytes()):
                    del stale[unit]


def _silence(request: Request) -> Hypothesis:
    attention = np.zeros((1, len(request.source.ids)), dtype=np.float32)
    attention[0, -1] = 1
    return Hypothesis(np.array([EOS]), np.zeros(1, dtype=np.float32), attention, 0.0)
