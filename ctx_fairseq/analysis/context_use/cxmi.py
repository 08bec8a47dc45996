"""CXMI (Fernandes et al., 2021): how much likelier a translation is with its true context than with a control."""

import logging
from collections.abc import Sequence

from ctx_preprocessing.errors import InputError

from ..inputs.corpus import EvaluationSet
from ..inputs.dump import Record
from .cxmi_results import Cxmi, TokenGains
from .scoring import Scorer, TextWindow, Unit, score_once
from .shuffling import draw_donors

logger = logging.getLogger(__name__)


def measure_cxmi(
    score: Scorer, size: tuple[int, int], corpus: EvaluationSet, records: Sequence[Record] | None = None, seed: int = 1
) -> Cxmi:
    """Score the references under a model's window ``size`` and, given its dump's ``records``, its own output too."""
    if size[0] == 1:
        logger.warning("a 1+1 model reads no context, so its CXMI is 0")
    elif not any(corpus.depths):
        raise InputError(f"{corpus.name}: every document has one line, so there is no context to measure")
    donors = draw_donors(corpus, size[0] - 1, seed)
    sources, references = corpus.required("sources"), corpus.required("references")
    starts = [i - context for i, context in enumerate(corpus.context_sizes(size[0] - 1))]
    windows = [
        TextWindow([*sources[start : i + 1]], [*references[start : i + 1]]).limited(size)
        for i, start in enumerate(starts)
    ]
    controls = ["none", "shuffled"]
    sides = ["shuffled_source", "shuffled_target"] if size[1] > 1 else []
    reference = _token_gains(score, windows, donors, controls + sides)
    output = None
    if records is not None:
        own = [TextWindow(w.source, _own_target(records, i, len(w.target))) for i, w in enumerate(windows)]
        output = _token_gains(score, own, donors, controls)
    return Cxmi(f"{size[0]}+{size[1]}", reference, output)


def _own_target(records: Sequence[Record], i: int, units: int) -> list[Unit]:
    """The output of unit ``i`` behind the context that it was written with, or else the outputs before it."""
    return [records[i].target_pieces(back) or records[i - back].target_pieces() for back in reversed(range(units))]


def _controls(window: TextWindow, donor: TextWindow) -> dict[str, TextWindow]:
    """The current unit without context, and with as much of the donor's as it had of its own."""
    source, target = (theirs[-len(ours) : -1] + ours[-1:] for ours, theirs in zip(window, donor, strict=True))
    return {
        "none": window.limited((1, 1)),
        "shuffled": TextWindow(source, target),
        "shuffled_source": TextWindow(source, window.target),
        "shuffled_target": TextWindow(window.source, target),
    }


def _token_gains(score: Scorer, windows: list[TextWindow], donors: list[int], controls: list[str]) -> list[TokenGains]:
    wanted = []
    for window, donor in zip(windows, donors, strict=True):
        variants = _controls(window, windows[donor])
        wanted += [window, *(variants[name] for name in controls)]
    scores = iter(score_once(score, wanted))
    units = []
    for _ in windows:
        true = next(scores)
        gains = {
            name: [round(a - b, 5) for a, b in zip(true.log_probs, next(scores).log_probs, strict=True)]
            for name in controls
        }
        units.append(TokenGains(list(true.tokens), gains))
    return units
