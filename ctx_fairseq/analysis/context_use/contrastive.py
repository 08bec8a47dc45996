"""Accuracy on a contrastive set: how often the correct translation is likelier than every wrong one."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from statistics import fmean
from typing import Annotated, Any

from msgspec import Meta

from ctx_fairseq.analysis.inputs.corpus import read_corpus
from ctx_fairseq.analysis.quality.pronoun_rules import rules_for
from ctx_fairseq.analysis.significance import wilson_interval
from ctx_fairseq.analysis.tabular import Table, to_html
from ctx_preprocessing.documents import Text
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath
from ctx_preprocessing.stored import convert, load_json

from .contrastive_sets import ContrastiveSet, Item, pronoun_set, read_set
from .controls import Model, Scorer, corpus_windows, score_once

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    item: Item
    log_probs: list[float]  # of each candidate's current unit, summed over its tokens

    @property
    def is_right(self) -> bool:
        """Whether the correct candidate scores higher than every other. A tie counts as wrong."""
        correct = self.item.correct
        return all(self.log_probs[correct] > other for i, other in enumerate(self.log_probs) if i != correct)


@dataclass(frozen=True)
class Accuracy:
    """Fractions. ``low`` and ``high`` are the 95% interval, and ``chance`` is what a random pick would score."""

    items: int
    accuracy: float
    low: float
    high: float
    chance: float

    @classmethod
    def of(cls, outcomes: list[Outcome]) -> "Accuracy":
        right, chance = sum(one.is_right for one in outcomes), fmean(1 / len(one.log_probs) for one in outcomes)
        return cls(len(outcomes), right / len(outcomes), *wilson_interval(right, len(outcomes)), chance)


@dataclass(frozen=True)
class ContrastiveResult:
    name: str
    outcomes: list[Outcome]

    @property
    def total(self) -> Accuracy:
        return Accuracy.of(self.outcomes)

    @property
    def groups(self) -> dict[str, dict[str, Accuracy]]:
        """By category, by antecedent distance, and by whatever else the set tells apart."""
        found: dict[str, dict[str, list[Outcome]]] = defaultdict(lambda: defaultdict(list))
        for outcome in self.outcomes:
            for kind, value in outcome.item.groups.items():
                found[kind][value].append(outcome)
        return {kind: {value: Accuracy.of(group[value]) for value in sorted(group)} for kind, group in found.items()}

    def score_file(self) -> str:
        """What the sets' own evaluators read: a cost per line, lower being better."""
        return "".join(f"{-log_prob!r}\n" for outcome in self.outcomes for log_prob in outcome.log_probs)

    def to_json(self) -> dict[str, Any]:
        groups = {kind: {value: asdict(a) for value, a in group.items()} for kind, group in self.groups.items()}
        wrong = [outcome.item.id for outcome in self.outcomes if not outcome.is_right]
        return {"set": self.name, **asdict(self.total), "groups": groups, "wrong": wrong}

    def _repr_html_(self) -> str:
        return to_html([self.table()])

    def table(self) -> Table:
        columns = [("by", ""), ("group", ""), ("items", "d")]
        columns += [(heading, ".1f") for heading in ("accuracy", "95% from", "to", "chance")]
        groups = [(kind, value, a) for kind, group in self.groups.items() for value, a in group.items()]
        table = Table(("contrastive",), f"Contrastive accuracy, in percent: {self.name}", columns, [])
        for kind, value, a in [*groups, ("all", "", self.total)]:
            table.rows.append([kind, value, a.items, *(100 * x for x in (a.accuracy, a.low, a.high, a.chance))])
        return table


@dataclass(frozen=True)
class ContrastiveRun:
    """What `evaluate` needs of `ContrastiveResult.to_json`: one model's result on one set."""

    set: str
    items: Annotated[int, Meta(ge=1, le=10_000_000)]
    chance: Annotated[float, Meta(gt=0, lt=1)]
    wrong: list[int]  # the ids of the items that the model got wrong; one id may stand for several items

    @classmethod
    def of(cls, result: ContrastiveResult | StrPath) -> "ContrastiveRun":
        if isinstance(result, ContrastiveResult):
            return convert(result.to_json(), cls, result.name)
        return convert(load_json(result), cls, f"{result}: damaged, or not from `ctx-fairseq contrastive --json`")


def contrastive(
    model: Model,
    test_set: StrPath | None = None,
    *,
    source: Text | None = None,
    reference: Text | None = None,
    contrapro_context: Sequence[StrPath] | None = None,
    pronoun_rules: Sequence[StrPath] = (),
    speakers: StrPath | None = None,
    encoding: str = "utf-8",
) -> ContrastiveResult:
    """Measure how often a model finds the correct translation likelier than every wrong one.

    Args:
        model: A `Translator`, or a function that loads one.
        test_set: A published set's JSON, or JSON Lines. Without it, a set is made by swapping pronouns in a corpus.
        source: That corpus's source: a path, a list of lines or `Documents`.
        reference: Its translation, likewise.
        contrapro_context: The source and the target context file that ContraPro's script writes.
        pronoun_rules: Files of rules for the swaps, in place of the built-in ones.
        speakers: A file with each source line's speaker, in place of those that come with ``source``.
        encoding: Of the text files.
    """
    if test_set and source is None and reference is None and not speakers:
        if not (found := read_set(test_set, contrapro_context, encoding)).has_wrong_translations:
            raise InputError(f"{test_set}: has items without wrong translations to rank; use it with audit --set")
        return score_set(model() if callable(model) else model, found)
    if source is None or reference is None or test_set or contrapro_context:
        raise InputError("pass either a SET, or both --source and --reference to make one from")
    corpus = read_corpus(reference, source, encoding)
    model = model() if callable(model) else model
    if not (rules := rules_for(model.source_lang, model.target_lang, pronoun_rules, corpus.sources)):
        pair = f"{model.source_lang}-{model.target_lang}"
        raise InputError(f"there are no pronoun rules for {pair}; pass --pronoun-rules, or a SET")
    return score_set(model, pronoun_set(corpus, corpus_windows(model, corpus, source, speakers, encoding), rules))


def score_set(model: Scorer, test_set: ContrastiveSet) -> ContrastiveResult:
    """Score every candidate with as much of its context as the model reads."""
    if test_set.languages not in (None, languages := (model.source_lang, model.target_lang)):
        published = "-".join(test_set.languages or ())
        logger.warning("%s is published in %s, but the model is %s-%s", test_set.name, published, *languages)
    items, window = test_set.items, model.window
    if ties := sum(item.candidates.count(item.candidates[item.correct]) > 1 for item in items):
        logger.warning("%d items list their correct translation among the wrong ones; a tie counts as wrong", ties)
    if test_set.lacks_context and window.source > 1:
        raise InputError(
            f"{test_set.name} keeps its context in two other files, and a {window} model reads context; "
            "name them with --contrapro-context, or score without context with --context 1+1"
        )
    texts = [text.limited(window) for item in items for text in item.candidates]
    if short := [at for at, text in enumerate(texts) if len(text.target) < min(len(text.source), window.target)]:
        # The model would take the candidate for the translation of a context sentence.
        message = "%d candidates lack the target context that a %s model reads, so their source context is left out too"
        logger.warning(message, len(short), window)
        for at in short:
            texts[at] = texts[at].limited(replace(window, source=len(texts[at].target), target=len(texts[at].target)))
    if window.following and not any(text.following for text in texts):
        logger.warning("the model reads following sentences, but %s has none", test_set.name)
    if window.reads_speakers and not any(text.speakers for text in texts):
        logger.warning("the model reads speakers, but %s has none", test_set.name)
    scores = iter(score_once(model, texts))
    outcomes = [Outcome(item, [float(sum(next(scores)[1])) for _ in item.candidates]) for item in items]
    return ContrastiveResult(test_set.name, outcomes)
