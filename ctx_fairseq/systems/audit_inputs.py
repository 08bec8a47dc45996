"""The documents and test sets of an audit, read and checked before any request is sent."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ctx_fairseq.analysis.context_use.contrastive_sets import ContrastiveSet, Item
from ctx_fairseq.analysis.discourse.judging import Judge
from ctx_fairseq.analysis.inputs.corpus import read_corpus
from ctx_fairseq.data.windows import Window
from ctx_preprocessing.documents import Documents, Text, is_blank
from ctx_preprocessing.errors import InputError

from .evaluate import SetFiles, read_named_set, several_texts


@dataclass(frozen=True)
class AuditInputs:
    text: Documents | None  # a line for each unit, with labels for its documents
    references: list[list[str]]
    sets: dict[str, ContrastiveSet]

    @classmethod
    def read(
        cls,
        source: Text | None,
        reference: Text | Sequence[Text] | None,
        sets: Sequence[SetFiles],
        limit: int | None,
        encoding: str,
    ) -> "AuditInputs":
        if source is None and (reference is not None or not sets):
            raise InputError("give documents to translate with --source (and --reference), or a test set with --set")
        if limit is not None and limit < 2:
            raise InputError(f"--limit {limit}: must be 2 or more")
        found: dict[str, ContrastiveSet] = {}
        for files in sets:
            name, test_set = read_named_set(files, encoding)
            if test_set.lacks_context:
                raise InputError(f"{name}: {test_set.name} keeps its context in other files; add --set-context")
            if name in found:
                raise InputError(f"two sets are called {name}; rename one of the files")
            found[name] = replace(test_set, items=_limited(test_set.items, limit))
            if not any(Judge(found[name].items, "en").questions):
                raise InputError(f"{name}: no word tells its right translations from the wrong ones")
        if source is None:
            return cls(None, [], found)
        given = Documents.of(source, "source", encoding, speakers=True)
        first, *others = [None] if reference is None else several_texts(reference)
        corpus = read_corpus(first, given, encoding).with_references(others, encoding)
        units = [unit for unit, line in enumerate(corpus.required("sources")) if not is_blank(line)][:limit]
        columns = corpus.required("sources"), corpus.docs, corpus.of_units(given.speakers), corpus.line_numbers
        lines, docs, speakers, origins = ([column[unit] for unit in units if column] for column in columns)
        references = [[its[unit] for unit in units] for its in corpus.all_references] if corpus.references else []
        return cls(Documents(lines, docs, speakers or None, given.name, origins), references, found)

    def laid_out(self, lines: Sequence[str]) -> list[str]:
        """A text for each unit of the documents, with a blank line between documents."""
        depths = self.text.depths if self.text else ()
        return [part for at, line in enumerate(lines) for part in [""] * (at and not depths[at]) + [line]]

    def require_target_context(self, window: Window) -> None:
        """Refuse to give the references as context, unless every line has them."""
        if self.text and not self.references:
            raise InputError("--target-context reference needs a --reference")
        for name, test_set in self.sets.items():
            windows = (item.window.limited(window) for item in test_set.items)
            if lacking := sum(len(one.target) < min(len(one.source), window.target) for one in windows):
                raise InputError(
                    f"--target-context reference: {lacking:,} of the {len(test_set.items):,} items of {name} lack it, "
                    "so having it could give the answer away; use own or none"
                )


def _limited(items: list[Item], limit: int | None) -> list[Item]:
    """The first ``limit`` items. Of a set that starts with mostly one class, as ContraPro does, a seeded sample."""
    labels = [item.groups.get("category") or item.expected for item in items]
    start, whole = Counter(labels[: len(items) // 4 + 1]), Counter(labels)
    if all(count / start.total() < whole[label] / len(items) + 0.2 for label, count in start.items()):
        return items[:limit]
    return [items[at] for at in sorted(random.Random(1).sample(range(len(items)), len(items))[:limit])]
