"""Finding the training units that need context: by pronoun rules, or by what a model gains from context."""

import random
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ctx_preprocessing.errors import InputError

from .analysis.context_use.shuffling import draw_donors
from .analysis.inputs.corpus import EvaluationSet
from .analysis.progress import progress
from .analysis.quality.pronoun_rules import PronounRules
from .data.text_windows import text_windows
from .data.training_text import TrainingText

if TYPE_CHECKING:
    from .translator import Translator

_CHUNK = 1000  # units that are scored together
_MAX_WORDS = 12  # a longer unit often holds its pronoun's antecedent itself


class Mark(NamedTuple):
    unit: int
    reason: str  # the pronoun's translation, or the piece that gains most


def mark_by_rules(corpus: TrainingText, rule_sets: Sequence[PronounRules]) -> list[Mark]:
    """The short units with an earlier one and a pronoun whose translation the rules could swap for another.

    A model guesses a pronoun's commonest translation without any context. So of that one, a sample is kept that is
    no larger than all the others together.
    """
    if corpus.lexicon.source_pipeline is None:
        raise InputError(f"{corpus.name} has no tokenizer to give its text back, which pronoun rules need; use --cxmi")
    marks: dict[int, str] = {}
    for rules in rule_sets:
        by_translation: dict[str, list[int]] = defaultdict(list)
        for unit in progress(_candidates(corpus, rules), f"finding {rules.name}", "units"):
            source = corpus.text(0, unit)
            if len(source.split()) > _MAX_WORDS:
                continue
            reference = corpus.text(1, unit)
            for occurrence in rules.classify(source, reference):
                if rules.wrong_variants(occurrence, source, reference):
                    by_translation[f"{rules.name}: {occurrence.translation}"].append(unit)
        if not by_translation:
            continue
        commonest, *others = sorted(by_translation.values(), key=len, reverse=True)
        if 0 < (most := sum(map(len, others))) < len(commonest):
            commonest[:] = random.Random(1).sample(commonest, most)
        marks.update({unit: reason for reason, units in by_translation.items() for unit in units})
    return [Mark(*mark) for mark in sorted(marks.items())]


def _candidates(corpus: TrainingText, rules: PronounRules) -> list[int]:
    """The units, other than a document's first, with a piece that is the pronoun and one that the rules can swap.

    This looks only at ids, which is far quicker than making each unit's text. It misses a word that is split.
    """
    is_candidate = corpus.has_word(0, rules.finds) & corpus.has_word(1, rules.can_swap)
    is_candidate[corpus.split.doc_starts] = False
    return np.flatnonzero(is_candidate).tolist()


def mark_by_gain(corpus: TrainingText, model: "Translator", percent: float, seed: int = 1) -> list[Mark]:
    """The ``percent`` of units in which one target piece gains most from true over shuffled context (P-CXMI).

    The best come first.
    """
    window, framing, split = model.window, model.decoder.framing, corpus.split
    if not window.has_context:
        raise InputError("--cxmi needs a model that reads context, and this one is 1+1")
    if not 0 < percent <= 100:
        raise InputError(f"--top {percent:g}: must be above 0 and at most 100")
    fits = (corpus.sides[0].sizes <= framing.max_source_unit) & (corpus.sides[1].sizes <= framing.max_target)
    units = np.flatnonzero(fits).tolist()
    starts = np.union1d(split.doc_starts, np.flatnonzero(~fits))  # the neighbours of a dropped unit stay apart
    docs = np.searchsorted(starts, units, side="right").tolist()
    speakers = [] if split.speakers is None else [str(number or "") for number in split.speakers[units]]
    sources, targets = ([corpus.pieces(side, unit) for unit in units] for side in (0, 1))
    windows = text_windows(window, docs, sources, targets, speakers)
    donors = draw_donors(EvaluationSet(corpus.name, docs, units), window.source - 1, seed, window.following)

    gains = []
    with_context = [row for row, donor in enumerate(donors) if donor != row and targets[row]]
    for start in progress(range(0, len(with_context), _CHUNK), "scoring", "thousand units"):
        rows = with_context[start : start + _CHUNK]
        true = model.score([windows[row] for row in rows])
        shuffled = model.score([windows[row].in_context_of(windows[donors[row]]) for row in rows])
        for row, one, other in zip(rows, true, shuffled, strict=True):
            by_piece = np.subtract(one.log_probs, other.log_probs)[:-1]
            gains.append((by_piece.max(), Mark(units[row], one.tokens[by_piece.argmax()])))
    gains.sort(key=lambda gain: -gain[0])
    return [mark for _, mark in gains[: max(round(len(corpus) * percent / 100), 1)]]
