"""How often a system chooses the right pronoun in the synthetic dialogues."""

import re
from collections.abc import Sequence

from .dialogues import CASES


def pronoun_accuracy(references: Sequence[str], translations: Sequence[str], case: str = "previous") -> float:
    """The share of the references with a pronoun whose translation has that pronoun and no other."""
    find = re.compile(CASES[case].pronoun).findall
    pairs = [(find(wanted), find(got)) for wanted, got in zip(references, translations, strict=True)]
    right = [wanted == got for wanted, got in pairs if wanted]
    return sum(right) / len(right)
