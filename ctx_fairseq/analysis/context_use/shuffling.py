"""Shuffled context: the control that gives each unit as much context as it had, but from another document."""

import itertools
import logging
import random
from bisect import bisect_left
from collections.abc import Sequence

from ctx_preprocessing.documents import is_blank
from ctx_preprocessing.errors import InputError

from ..inputs.corpus import EvaluationSet

logger = logging.getLogger(__name__)


def shuffled_contexts(lines: Sequence[str], reach: int, name: str = "input", seed: int = 1) -> list[range]:
    """For each line, the indices of the lines that `draw_donors` puts before it. A blank line ends a document."""
    units = [i for i, line in enumerate(lines) if not is_blank(line)]
    blanks_so_far = list(itertools.accumulate(map(is_blank, lines), initial=0))
    corpus = EvaluationSet(name, [blanks_so_far[i] for i in units], [i + 1 for i in units])
    contexts = [range(0)] * len(lines)
    for i, size, donor in zip(units, corpus.context_sizes(reach), draw_donors(corpus, reach, seed), strict=True):
        contexts[i] = range(units[donor] - size, units[donor])
    if not any(contexts):
        logger.warning("%s: no line is translated with context, so there is none to shuffle", name)
    return contexts


def draw_donors(corpus: EvaluationSet, reach: int, seed: int = 1) -> list[int]:
    """For each unit, a random unit of another document that has at least as much context, up to ``reach`` units.

    Where no other document has one, it is a unit of the same document whose context does not overlap the window.
    """
    rng = random.Random(seed)
    needs = corpus.context_sizes(reach)
    pools = {need: [i for i, has in enumerate(needs) if has >= need] for need in set(needs)}
    ends = {doc: i + 1 for i, doc in enumerate(corpus.docs)}
    donors, from_same_document = list(range(len(corpus))), 0
    for i, need in enumerate(needs):
        if need:
            donor = _draw_outside(rng, pools[need], i - corpus.depths[i], ends[corpus.docs[i]])
            if donor is None:
                from_same_document += 1
                donor = _draw_outside(rng, pools[need], i - need + 1, i + need + 1)
            if donor is None:
                raise InputError(f"{corpus.name}:{corpus.line_numbers[i]}: too little text to draw other context from")
            donors[i] = donor
    if from_same_document:
        logger.warning(
            "%s: %d units get shuffled context from their own document, for want of another; blank lines end documents",
            corpus.name,
            from_same_document,
        )
    return donors


def _draw_outside(rng: random.Random, pool: list[int], start: int, end: int) -> int | None:
    """A member of the sorted ``pool`` that is not in range(start, end)."""
    before, after = bisect_left(pool, start), bisect_left(pool, end)
    if not (choices := before + len(pool) - after):
        return None
    choice = rng.randrange(choices)
    return pool[choice if choice < before else choice - before + after]
