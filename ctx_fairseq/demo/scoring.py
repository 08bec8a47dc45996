"""How often a system chooses the right pronoun in the synthetic dialogues."""

import re
from collections.abc import Sequence

from .dialogues import NOUNS

_PRONOUN = re.compile(rf"\b({'|'.join(NOUNS)})\b")


def pronoun_accuracy(references: Sequence[str], translations: Sequence[str]) -> float:
    """The share of the references with a pronoun whose translation has that pronoun and no other."""
    pairs = [
        (_PRONOUN.findall(wanted), _PRONOUN.findall(got)) for wanted, got in zip(references, translations, strict=True)
    ]
    right = [wanted == got for wanted, got in pairs if wanted]
    return sum(right) / len(right)
