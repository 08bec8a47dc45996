"""Finding the training units that need context: by pronoun rules, or by what a model gains from context."""

import logging
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ctx_fairseq.analysis.context_use.controls import draw_donors
from ctx_fairseq.analysis.context_use.cxmi import p_cxmi
from ctx_fairseq.analysis.quality.pronoun_rules import PronounRules, rules_for
from ctx_fairseq.data.focus import write_marks
from ctx_fairseq.data.folder import DataFolder
from ctx_fairseq.data.identity import require_same_symbols
from ctx_fairseq.data.lexicon import TokenIds, Tokens
from ctx_fairseq.data.text_windows import TextWindow, text_windows
from ctx_fairseq.data.windows import Framing
from ctx_preprocessing.documents import Documents
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath
from ctx_preprocessing.progress import progress


class TrainingText:
    """The units of the split `train`, by number. Side 0 is the source, and 1 the target."""

    def __init__(self, folder: DataFolder) -> None:
        self.name, self.lexicon, self.split = str(folder.path), folder.lexicon, folder.split("train")
        if self.split.target is None:
            raise InputError(f"{folder.path}: the training split has no target side")
        self.sides = self.split.source, self.split.target
        self._vocabularies = TokenIds(self.lexicon.source_symbols), TokenIds(self.lexicon.target_symbols)
        self._tokenizations = self.lexicon.source_pipeline, self.lexicon.target_pipeline

    def __len__(self) -> int:
        return len(self.split.source)

    def pieces(self, side: int, unit: int) -> list[str]:
        return self._vocabularies[side].pieces(Tokens(self.sides[side].ids(unit)[:-1], {}))

    def text(self, side: int, unit: int) -> str:
        tokenization, pieces = self._tokenizations[side], self.pieces(side, unit)
        return tokenization.decode(pieces) if tokenization else " ".join(pieces)

    def has_word(self, side: int, is_wanted: Callable[[str], bool]) -> np.ndarray:
        """For each unit, whether one of its pieces is a wanted word. It may have lost a capital to the truecaser."""
        tokenization = self._tokenizations[side]
        symbols = (self.lexicon.source_symbols, self.lexicon.target_symbols)[side]
        words = (tokenization.words([symbol])[0][1] if tokenization else symbol for symbol in symbols)
        return self.sides[side].holding(np.array([is_wanted(word) or is_wanted(word.capitalize()) for word in words]))

    def first_in_window(self, earlier: int) -> np.ndarray:
        """For each unit, the first of the so many ``earlier`` units that are in its document."""
        units, starts = np.arange(len(self)), np.asarray(self.split.doc_starts)
        return np.maximum(units - earlier, starts[np.searchsorted(starts, units, side="right") - 1])


class TrainingWindows:
    """Each training unit's window as pieces, made only when it is asked for.

    ``units`` are those that fit the model. As in training, one that is too long parts its document in two.
    """

    def __init__(self, corpus: TrainingText, framing: Framing) -> None:
        self.corpus, self.window = corpus, framing.window
        fits = (corpus.sides[0].sizes <= framing.max_source_unit) & (corpus.sides[1].sizes <= framing.max_target)
        self.units, too_long = np.flatnonzero(fits), np.flatnonzero(~fits)
        starts = np.unique(np.concatenate([corpus.split.doc_starts, too_long, too_long + 1]))
        self.docs = np.searchsorted(starts, np.arange(len(corpus)), side="right")

    def __getitem__(self, unit: int) -> TextWindow:
        near = range(len(self.corpus))[max(unit - self.window.source + 1, 0) : unit + self.window.following + 1]
        sources, targets = ([self.corpus.pieces(side, other) for other in near] for side in (0, 1))
        numbers = self.corpus.split.speakers
        speakers = [] if numbers is None else [str(numbers[other] or "") for other in near]
        return text_windows(self.window, self.docs[near].tolist(), sources, targets, speakers)[near.index(unit)]


if TYPE_CHECKING:
    from ctx_fairseq.systems.translator import Translator

logger = logging.getLogger(__name__)

_CHUNK = 1000  # units that are scored together
DEFAULT_PERCENT = 2.0
MAX_WORDS = 12  # of a unit that --sample draws; a longer one often holds its pronoun's antecedent itself
EARLIER_UNITS = 2  # in which the rules look for a cue, as in a 3+3 window
MAX_PIECES = 52  # in the target of such a window; a longer one costs more to train on, and teaches no more


class Mark(NamedTuple):
    unit: int
    reason: str  # the pronoun's translation, or the piece that gains most
    pronoun: str = ""  # the target word that the rules found, in lower case


class Marking(NamedTuple):
    marks: list[Mark]
    method: str  # how they were chosen, in words
    corpus: TrainingText


def focus(
    data: StrPath,
    *,
    pronoun_rules: Sequence[StrPath] = (),
    model: "Translator | None" = None,
    units: Sequence[int] | None = None,
    top: float = DEFAULT_PERCENT,
    sample: int | None = None,
    seed: int = 1,
    source_lang: str | None = None,
    target_lang: str | None = None,
) -> Marking:
    """Mark the training units that need context, and store the marks in the folder for ``fairseq-train --focus``.

    Args:
        data: A prepared folder. ``source_lang`` and ``target_lang`` choose its direction.
        pronoun_rules: Files of rules that find the units, in place of the built-in ones.
        model: Instead of rules, mark the ``top`` percent of units by this `Translator`'s gain from true context.
        sample: With ``model``, score only so many short units, drawn by ``seed``. ``top`` is then of those.
        units: Instead of either, mark these units, counted from 0.
    """
    folder = DataFolder(data, source_lang, target_lang)
    corpus = TrainingText(folder)
    if units is not None:
        if outside := [unit for unit in units if unit not in range(len(corpus))]:
            raise InputError(f"{data} has {len(corpus):,} training units, so there is no unit {outside[0]}")
        marks, method = [Mark(int(unit), "given") for unit in sorted(set(units))], "a list of units"
    elif model:
        require_same_symbols(model.task.lexicon, corpus.lexicon, f"the model and {data}")
        among = f" of up to {sample:,} random short units" if sample else ""
        marks, method = mark_by_gain(corpus, model, top, seed, sample), f"P-CXMI (the top {top:g}%{among}, seed {seed})"
    else:
        languages = corpus.lexicon.source_lang, corpus.lexicon.target_lang
        if not (rule_sets := rules_for(*languages, pronoun_rules)):
            raise InputError(f"there are no pronoun rules for {'-'.join(languages)}; pass --pronoun-rules, or --cxmi")
        if not (usable := [rules for rules in rule_sets if rules.can_mark]):
            raise InputError(f'the rules for {rule_sets[0].name} have no "swaps" or "cue" to say what is ambiguous')
        marks, method = mark_by_rules(corpus, usable), f"the rules for {', '.join(rules.name for rules in usable)}"
    if not marks:
        raise InputError(f"{data}: no unit is marked by {method}")
    pronouns = sorted({mark.pronoun for mark in marks if mark.pronoun})
    write_marks(folder.marks_path("train"), [mark.unit for mark in marks], len(corpus), method, pronouns)
    return Marking(marks, method, corpus)


def mark_by_rules(corpus: TrainingText, rule_sets: Sequence[PronounRules]) -> list[Mark]:
    """The units from whose window a model can learn to translate a pronoun, balanced between the translations.

    So that guessing does not pay, no translation gets more marks than the second commonest one of any pronoun has.
    A pronoun that refers back to a noun (its rules have swaps) also has uses that refer to nothing, as in "it rains".
    If one translation outnumbers the rest, as *es* does, one more such share is drawn from the pronoun's other units.
    """
    if corpus.lexicon.source_pipeline is None:
        raise InputError(f"{corpus.name} has no tokenizer to give its text back, which pronoun rules need; use --cxmi")
    first = corpus.first_in_window(EARLIER_UNITS)
    ends = np.concatenate([[0], np.cumsum(corpus.sides[1].sizes, dtype=np.int64)])
    is_usable = (first < np.arange(len(corpus))) & (ends[1:] - ends[first] <= MAX_PIECES)
    groups, limits = list[list[Mark]](), list[int]()
    for rules in rule_sets:
        units = np.flatnonzero(corpus.has_word(0, rules.finds) & is_usable).tolist()
        occurring, teaching = _by_translation(corpus, rules, units, first)
        groups += teaching
        limits += sorted(map(len, teaching))[-2:-1]
        *rare, commonest = sorted(occurring, key=len) or [[]]
        if rules.has_swaps and len(commonest) > sum(map(len, rare)) > 0:
            taken = {*chain(*rare), *(mark.unit for mark in chain(*teaching))}
            groups.append([Mark(unit, f"{rules.name}: anything else") for unit in units if unit not in taken])
    limit, draw = min(limits, default=len(corpus)), random.Random(1).sample
    return sorted({mark.unit: mark for group in groups for mark in draw(group, min(limit, len(group)))}.values())


def _by_translation(
    corpus: TrainingText, rules: PronounRules, units: list[int], first: np.ndarray
) -> tuple[list[list[int]], list[list[Mark]]]:
    """For each of the pronoun's translations: the ``units`` that have it, and marks for those that can teach it."""
    occurring, teaching, text = defaultdict(list), defaultdict(list), lru_cache(maxsize=16)(corpus.text)
    for unit in progress(units, f"finding {rules.name}", "units"):
        context = "\n".join(text(side, earlier) for side in (0, 1) for earlier in range(first[unit], unit))
        source, reference = text(0, unit), text(1, unit)
        for name, occurrence in {one.translation: one for one in rules.classify(source, reference)}.items():
            if occurrence.reference_span:
                occurring[name].append(unit)
                if rules.teaches(occurrence, source, reference, context):
                    word = reference[slice(*occurrence.reference_span)].lower()
                    teaching[name].append(Mark(unit, f"{rules.name}: {name}", word))
    return list(occurring.values()), list(teaching.values())


def _draw_short(corpus: TrainingText, units: np.ndarray, count: int, seed: int = 1) -> list[int]:
    shuffled = np.random.default_rng(seed % 2**32).permutation(units).tolist()
    return list(islice((unit for unit in shuffled if _is_short(corpus.text(0, unit))), count))


def _is_short(source: str) -> bool:
    return len(source.split()) <= MAX_WORDS


def mark_by_gain(
    corpus: TrainingText, model: "Translator", percent: float, seed: int = 1, sample: int | None = None
) -> list[Mark]:
    """The ``percent`` of units in which one target piece gains most from true over shuffled context (P-CXMI).

    With ``sample``, only so many short units are scored, drawn at random, and ``percent`` is of those. The marks are
    in the order of their gain, the largest first.
    """
    if not model.window.has_context:
        raise InputError("--cxmi needs a model that reads context, and this one is 1+1")
    if not 0 < percent <= 100:
        raise InputError(f"--top {percent:g}: must be above 0 and at most 100")
    if sample is not None and sample < 1:
        raise InputError(f"--sample {sample}: must be 1 or more")
    windows = TrainingWindows(corpus, model.searcher.framing)
    donors = _donors(windows, seed)
    scored = [unit for unit in donors if corpus.sides[1].sizes[unit] > 1]  # an empty target holds only </s>
    if sample:
        scored = _draw_short(corpus, np.array(scored), sample, seed)
        if len(scored) < sample:
            logger.warning("--sample %d: only %d units with context are short enough", sample, len(scored))

    gains = []
    for start in progress(range(0, len(scored), _CHUNK), "scoring", "thousand units"):
        own = {unit: windows[unit] for unit in scored[start : start + _CHUNK]}
        true = model.score(own.values())
        shuffled = model.score([window.in_context_of(windows[donors[unit]]) for unit, window in own.items()])
        for unit, one, other in zip(own, true, shuffled, strict=True):
            by_piece = np.array(p_cxmi(one, other)[:-1])
            gains.append((by_piece.max(), Mark(unit, one.tokens[by_piece.argmax()])))
    gains.sort(key=lambda gain: -gain[0])
    considered = len(scored) if sample else len(corpus)
    return [mark for _, mark in gains[: max(round(considered * percent / 100), 1)]]


def _donors(windows: TrainingWindows, seed: int) -> dict[int, int]:
    """For each unit that has context, the unit whose context it gets when that is shuffled."""
    units = windows.units.tolist()
    text = Documents(["a unit"] * len(units), windows.docs[units].tolist(), name=windows.corpus.name, origins=units)
    donors = draw_donors(text, windows.window, seed)
    return {unit: units[donor] for unit, donor in zip(units, donors, strict=True) if units[donor] != unit}
