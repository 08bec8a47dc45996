"""Translating the units of documents, each in its window, with free, own or reference target context."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate, count
from math import isqrt
from typing import NamedTuple

import numpy as np

from ctx_fairseq.data.lexicon import EOS, Tokens
from ctx_fairseq.data.windows import Framing, UnitList, Units, Windows, as_context
from ctx_preprocessing.documents import Boundaries, speaker_numbers
from ctx_preprocessing.errors import InputError

from .hypothesis import Hypothesis, Output, Request
from .searcher import Searcher

_SPECULATIVE_PASSES = 20
_SHORTEST_STRETCH = 6


class _Plan(NamedTuple):
    """How one unit is to be translated."""

    unit: int
    context: int  # earlier units in the request's source
    request: Request

    @property
    def key(self) -> tuple[int, bytes]:
        """Equal for those plans of one unit that give the same result."""
        return self.context, self.request.prefix.tobytes()


class Passage:
    """Units to translate. Those before ``first`` and the last ``ahead`` ones serve as context only.

    ``speakers`` has each unit's speaker as a number, 0 if unknown.
    """

    def __init__(
        self,
        framing: Framing,
        source: Units,
        doc_starts: np.ndarray,
        references: Units | None = None,
        first: int = 0,
        ahead: int = 0,
        speakers: np.ndarray | None = None,
    ) -> None:
        self.windows = Windows(framing, source, None, doc_starts, speakers=speakers)  # references must not shed context
        self.references, self.first = references, first
        self.ahead = ahead
        self._labels: list[str] = []
        self._own: dict[int, list[Output]] | None = None  # of the units whose translation is target context
        self._translations: dict[int, np.ndarray | None] = {}  # as target context; None if unfit for that

    @classmethod
    def of(
        cls,
        framing: Framing,
        units: Sequence[Tokens],
        after: "Passage | None" = None,
        speakers: Sequence[str] | None = None,
        ahead: int = 0,
    ) -> "Passage":
        """Source text, in which a blank unit ends a document, with a speaker's label for each unit if known.

        ``after`` is the passage that came just before. Its last units and their translations become context.
        """
        history: list[Tokens] = []
        labels = list(speakers or [""] * len(units))
        carried = range(0)
        if after is not None:
            carried = range(max(after.units.stop - framing.window.source + 1, 0), after.units.stop)
            history = [after.windows.unit(unit) for unit in carried]
            labels = (after._labels[carried.start : carried.stop] or [""] * len(carried)) + labels
        source = UnitList([*history, *units])
        doc_starts = np.flatnonzero(list(map(Boundaries().starts, (source.sizes == 1).tolist())))
        passage = cls(framing, source, doc_starts, None, len(history), ahead, speaker_numbers(labels))
        passage._labels = labels
        if after is not None and after._translations:
            passage._translations = {new: after._translations.get(old) for new, old in enumerate(carried)}
        return passage

    @property
    def units(self) -> range:
        return range(self.first, len(self.windows) - self.ahead)

    def is_blank(self, unit: int) -> bool:
        return self.windows.source_units.sizes.item(unit) == 1

    def unread(self, searcher: Searcher, unit: int) -> list[str]:
        """The unit's pieces that are outside the vocabulary, unless the model reads such pieces by their letters."""
        return [] if searcher.collation.spellings else self.windows.source_units.spellings(unit)

    def translate(
        self, searcher: Searcher, units: Sequence[int], beginnings: Sequence[np.ndarray] | None = None
    ) -> list[list[Output]]:
        """The n-best list of each unit. Without target context, ``beginnings`` may force their first tokens."""
        mode = searcher.settings.target_context if searcher.framing.window.target > 1 else "free"
        if mode != "free":
            context = self._reference_or_own if mode == "reference" else self._translations.get
            if self._own is None:
                lacking = [unit for unit in self.units if mode == "own" or len(self._reference(unit)) == 1]
                self._own = self._translate_in_turn(searcher, lacking, context)
            others = [self._plan_after(searcher, unit, context) for unit in units if unit not in self._own]
            found = iter(self._search(searcher, others))
            return [self._own[unit] if unit in self._own else next(found) for unit in units]
        plans = [self._plan(searcher, unit, self._context(searcher, unit)) for unit in units]
        if beginnings is not None:
            plans = [
                plan._replace(request=replace(plan.request, prefix=ids))
                for plan, ids in zip(plans, beginnings, strict=True)
            ]
        return self._search(searcher, plans)

    def score_references(self, searcher: Searcher, units: Sequence[int]) -> list[Output]:
        """Force each unit's reference, after the references before it."""
        plans = [self._plan_after(searcher, unit, self._reference, len(self._reference(unit))) for unit in units]
        targets = [np.append(plan.request.prefix, self._reference(plan.unit)) for plan in plans]
        hypotheses = searcher.force([plan.request for plan in plans], targets)
        return [Output.forced(found, plan.request, plan.context) for found, plan in zip(hypotheses, plans, strict=True)]

    def _reference(self, unit: int) -> np.ndarray:
        if self.references is None:
            raise InputError("--target-context reference and --score-reference need references, and there are none")
        return self.references.ids(unit)

    def _reference_or_own(self, unit: int) -> np.ndarray | None:
        """The model's own translation stands in for a missing reference."""
        return reference if len(reference := self._reference(unit)) > 1 else self._translations.get(unit)

    # From units to requests

    def _context(self, searcher: Searcher, unit: int) -> int:
        """How many earlier units a search gets: the window's, less those that would keep the model from finishing."""
        context, sizes = self.windows.context.item(unit), self.windows.source_units.sizes
        while written := searcher.framing.target_context(context):
            if sizes[unit - written : unit + 1].sum() <= searcher.longest_window:
                break
            context = written - 1
        return context

    def _plan(self, searcher: Searcher, unit: int, context: int, before: Sequence[np.ndarray] | None = None) -> _Plan:
        """With ``context`` earlier source units. The target context is ``before``, or else is generated too."""
        framing, windows = searcher.framing, self.windows
        oldest = framing.target_context(context) if before is None else 0  # of the units that the output translates
        sizes = windows.source_units.sizes[unit - oldest : unit + 1]
        request = Request(windows.source(unit, context), unit_sizes=tuple(sizes.tolist()))
        if searcher.settings.coverage_scope == "current" and len(request.source.ids) > sizes[-1]:
            span = windows.span(unit, context, oldest)
            request = replace(request, scope=span.start, unscored=range(span.stop, len(request.source.ids) - 1))
        if before is None:
            return _Plan(unit, context, replace(request, may_break=framing.window.target > 1))
        marked = as_context(before, framing.target)
        starts = accumulate(map(len, marked), initial=0)
        places = tuple(range(start, start + len(ids) - 1) for start, ids in zip(starts, before, strict=False))
        prefix = np.concatenate([request.prefix, *marked])
        return _Plan(unit, context, replace(request, prefix=prefix, prefix_units=places))

    def _plan_after(
        self, searcher: Searcher, unit: int, translation: Callable[[int], np.ndarray | None], room: int | None = None
    ) -> _Plan:
        """Force the ``translation`` of each earlier unit as target context.

        The oldest context units are dropped until at least ``room`` target positions are free for the current one.
        So is a unit whose translation is None, with those before it.
        """
        framing, context = searcher.framing, self.windows.context.item(unit)
        if room is None:  # the unit is to be searched for, not scored
            context, room = self._context(searcher, unit), min(framing.max_target // 2, searcher.settings.max_len_b + 1)
        while True:
            wanted = range(unit - framing.target_context(context), unit)
            before = [ids for other in wanted if (ids := translation(other)) is not None]
            if not wanted or (len(before) == len(wanted) and sum(map(len, before)) + room <= framing.max_target):
                return self._plan(searcher, unit, context, before)
            context = len(wanted) - 1

    # From requests to outputs

    def _search(self, searcher: Searcher, plans: Sequence[_Plan]) -> list[list[Output]]:
        """The n-best list for each plan, in which every output is a translation of the current unit."""
        spoken = [plan.request for plan in plans if not self.is_blank(plan.unit)]
        found = iter(searcher.search(spoken))
        results = [
            [_silence(plan)] if self.is_blank(plan.unit) else [_read(searcher, plan, one) for one in next(found)]
            for plan in plans
        ]
        again = {
            row: second
            for row, plan in enumerate(plans)
            if (second := self._second_try(searcher, plan, results[row][0])) is not None
        }
        for row, outputs in zip(again, self._search(searcher, list(again.values())) if again else [], strict=True):
            results[row] = [replace(output, fallback=results[row][0].fallback) for output in outputs]
        return [outputs if row in again else _without_fallbacks(outputs) for row, outputs in enumerate(results)]

    def _second_try(self, searcher: Searcher, plan: _Plan, best: Output) -> _Plan | None:
        """What to do about a generated window that does not hold a proper translation of the current unit.

        With wrong breaks no segment can be trusted, so the unit is translated without the earlier ones. If only its
        length is outside the limits, which the search applies to the whole window, it is translated again after the
        target context that was generated.
        """
        if best.fallback:
            return self._plan(searcher, plan.unit, 0, before=[])
        if len(plan.request.unit_sizes) == 1:
            return None
        settings, ids = searcher.settings, best.hypothesis.ids
        fits = settings.min_len <= len(best.segments[-1]) <= settings.length_limit(plan.request.unit_sizes[-1])
        if fits and not best.hypothesis.cut_short:
            return None
        before = [np.append(ids[part.start : part.stop], EOS) for part in best.segments[:-1]]
        return self._plan_after(searcher, plan.unit, lambda other: before[other - plan.unit])

    def _translate_in_turn(
        self, searcher: Searcher, units: Sequence[int], context: Callable[[int], np.ndarray | None]
    ) -> dict[int, list[Output]]:
        """Translate units whose translations are the next ones' ``context``, with the result of going one by one.

        To fill batches, documents are cut into stretches, which advance side by side. A stretch has to start without
        the translations before it. Once those are known its first unit is translated again, and so is any unit whose
        context that changes. Few do, so most units are encoded and searched once.

        An output that was cut at the length limit is no context. It is mostly a loop, which the model would copy from
        line to line until the document ends.
        """
        reach, results = searcher.framing.window.target - 1, {}
        asked: dict[int, tuple[int, bytes]] = {}

        def run(plans: list[_Plan]) -> None:
            for plan, outputs in zip(plans, self._search(searcher, plans), strict=True):
                asked[plan.unit], results[plan.unit] = plan.key, outputs
                self._translations[plan.unit] = None if outputs[0].hypothesis.cut_short else outputs[0].ids

        def needs(unit: int) -> range:
            return range(unit - min(self.windows.context.item(unit), reach), unit)

        # Longer stretches mean fewer units to translate again, but smaller batches.
        turns: list[list[int]] = [[] for _ in range(max(isqrt(len(units)) // 2, _SHORTEST_STRETCH))]
        turn_of: dict[int, int] = {}
        for unit in units:
            earlier = [turn_of[other] for other in needs(unit) if other in turn_of]
            turn_of[unit] = (earlier[-1] + 1) % len(turns) if earlier else 0
            turns[turn_of[unit]].append(unit)
        for turn in turns:
            run([self._plan_after(searcher, unit, context) for unit in turn])

        suspects = {unit for unit in units if any(turn_of.get(other, -1) >= turn_of[unit] for other in needs(unit))}
        for passes in count(1):
            plans = [self._plan_after(searcher, unit, context) for unit in sorted(suspects)]
            stale = {plan.unit: plan for plan in plans if plan.key != asked[plan.unit]}
            if not stale:
                break
            ready = [plan for unit, plan in stale.items() if stale.keys().isdisjoint(needs(unit))]
            if passes > _SPECULATIVE_PASSES:  # this model's changes spread far, so only the first is sure to last
                del ready[1:]
            run(ready)
            suspects = {*stale, *(plan.unit + step for plan in ready for step in range(1, reach + 1))} & asked.keys()
        return results


def _read(searcher: Searcher, plan: _Plan, hypothesis: Hypothesis) -> Output:
    if plan.request.prefix_units is not None:
        return Output.forced(hypothesis, plan.request, plan.context)
    framing = searcher.framing
    return Output.generated(hypothesis, framing.target.break_id, plan.context, framing.target_context(plan.context))


def _without_fallbacks(outputs: list[Output]) -> list[Output]:
    """An n-best list of the same length, in which the last sound output fills in for those with wrong breaks."""
    sound = [output for output in outputs if not output.fallback]
    return sound + sound[-1:] * (len(outputs) - len(sound))


def _silence(plan: _Plan) -> Output:
    """The blank translation of a blank unit."""
    attention = np.zeros((1, len(plan.request.source.ids)), dtype=np.float32)
    attention[0, -1] = 1
    return Output(Hypothesis(np.array([EOS]), np.zeros(1, dtype=np.float32), attention, 0.0), [range(0)], plan.context)
