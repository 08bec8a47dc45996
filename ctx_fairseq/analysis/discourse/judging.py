"""Whether a translation of a set's item has the word that context decides: by our rule, and by the published one."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from sentence_splitter import SentenceSplitter, SentenceSplitterException

from ctx_fairseq.analysis.audit.answers import without_context
from ctx_fairseq.analysis.context_use.contrastive_sets import Item

from . import german

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
NEEDS_TARGET_CONTEXT = (
    "many of its items differ only in the translations of their context, so no system can tell them apart "
    "without those; `audit --target-context reference` gives them"
)


class Question(NamedTuple):
    """What an item asks for."""

    expected: str  # in lower case
    rivals: set[str]  # the words that are wrong in its place, where it has no ``pronoun``
    pronoun: str | None  # the class of a German pronoun: er, sie, es, du, ihr or Sie


class Judgement(NamedTuple):
    is_right: bool
    by_published_rule: bool
    by_own_noun: bool  # it is right only because it agrees with the system's own noun


class Judge:
    """Judges translations of ``items``. An item whose candidates have the same words asks nothing: it has None."""

    def __init__(self, items: Sequence[Item], language: str) -> None:
        self.items, words = items, list(map(_deciding_words, items))
        is_german = 2 * sum(found is not None and found[0] in german.FORMS for found in words) > len(items)
        labels = {(item.expected.lower(), item.groups.get("category")) for item in items if item.expected}
        is_closed_class = len(labels) <= 30  # such as pronouns; one verb of hundreds is no rival of all the others
        self.questions: list[Question | None] = []
        for item, found in zip(items, words, strict=True):
            if found is None:
                self.questions.append(None)
                continue
            expected, rivals = found
            if item.expected and is_closed_class:
                own = item.groups.get("category")
                allowed = {word for word, category in labels if own and category == own}
                rivals = {word for word, _ in labels} - {expected, *allowed}
            pronoun = german.class_of(expected, " ".join(item.groups.values()), item.source) if is_german else None
            self.questions.append(Question(expected, rivals, pronoun))
        has_nouns = is_german and any(item.antecedent for item in items)
        self._genders = german.learn_genders(str(line) for item in items for line in item.window.target if has_nouns)
        self._splitter = SentenceSplitter("en")
        with suppress(SentenceSplitterException):  # it knows the abbreviations of 24 languages
            self._splitter = SentenceSplitter("de" if is_german else language)

    def twins(self) -> list[tuple[int, int]]:
        """Pairs of items with one source that ask for different words, if a fifth of the items or more are such."""
        first, pairs = dict[tuple[str, ...], int](), []
        for number, item in enumerate(self.items):
            other = first.setdefault(tuple(map(str, item.window.source)), number)
            differ = self.items[other].window.target[:-1] != item.window.target[:-1]
            pairs += [(other, number)] * (differ and self.questions[other] != self.questions[number])
        return pairs if 10 * len(pairs) >= len(self.items) else []

    def judge(self, number: int, output: str, antecedent_line: str = "") -> Judgement | None:
        """``antecedent_line`` is the system's translation of the earlier line that holds the item's antecedent."""
        item, question = self.items[number], self.questions[number]
        if question is None:
            return None
        last = (self._splitter.split(output) or [output])[-1]  # ctxpro's own rule, with its own splitter
        published = f" {question.expected} " in f" {last.lower().translate(_NO_PUNCTUATION)} "
        output = without_context(output, item.source, item.window.source[:-1], item.window.target[:-1])
        if question.pronoun is None:
            words, extra = _words(output), _words(output) - _words(item.reference)
            is_right = not _words(question.expected) - words and question.rivals.isdisjoint(extra)
            return Judgement(is_right, published, False)
        if german.has_only(question.pronoun, question.expected, output, item.source, item.reference):
            return Judgement(True, published, False)
        others = self._agreeing(item, output, antecedent_line) - {question.pronoun}
        agrees = any(german.has_only(other, None, output, item.source, "") for other in others)
        return Judgement(agrees, published, agrees)

    def _agreeing(self, item: Item, output: str, antecedent_line: str) -> set[str]:
        """The pronouns that fit the system's own noun for the antecedent, where that is not the reference's."""
        if not (item.antecedent and item.antecedent.target) or (back := item.antecedent.distance + 1) > len(
            item.window.source
        ):
            return set()
        source, targets = str(item.window.source[-back]), item.window.target
        if (place := source.lower().find(item.antecedent.source.lower())) < 0:
            return set()
        line, reference = antecedent_line if back > 1 else output, str(targets[-back]) if back <= len(targets) else ""
        return german.own_noun(line, item.antecedent.target, place / len(source), reference, self._genders)


def _deciding_words(item: Item) -> tuple[str, set[str]] | None:
    """The word that the right translation has and all the wrong ones lack, and the words that they have instead."""
    if item.expected:
        return item.expected.lower(), set()
    right = _words(item.reference)
    wrong = [words for one in item.candidates if (words := _words(str(one.target[-1]))) != right]
    own = [word for word in right if wrong and all(right[word] > words[word] for words in wrong)]
    if not own:
        return None
    return min(own, key=lambda word: word not in german.FORMS), {word for words in wrong for word in words - right}


def _words(line: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", line.lower()))
