"""Moses' truecaser: a word that starts a sentence takes the form that it most often has inside one.

The result is that of sacremoses' ``MosesTruecaser`` with ``use_known=True``, except that addresses keep their case.
It is computed from counts, so that training needs no corpus in memory, and word by word, so that each distinct word is
looked up once.
"""

from collections.abc import Iterable, Mapping, Sequence

from .addresses import address_spans

_SENTENCE_END = frozenset(".:?!")
_TRANSPARENT = frozenset("([\"'")  # the sentence starts after these
_VERBATIM = " "  # before a token that keeps its case


def protect_addresses(tokens: list[str]) -> list[str]:
    """Mark the tokens of each address, in place, so that they keep their case and start no sentence."""
    for span in address_spans(tokens):
        for position in span:
            tokens[position] = _VERBATIM + tokens[position]
    return tokens


def sentence_starts(tokens: Sequence[str]) -> list[int]:
    """The positions of the tokens that start a sentence. As in Moses, a dialogue dash counts as the first word."""
    starts, waiting = [], True
    for position, token in enumerate(tokens):
        if token in _SENTENCE_END:
            waiting = True
        elif waiting and token not in _TRANSPARENT and token != "|":
            starts.append(position)
            waiting = False
    return starts


def uninformative(tokens: Sequence[str]) -> list[int]:
    """The positions that training ignores. Moses' trainer differs from its truecaser: ``? !`` starts no sentence."""
    starts, waiting = [], True
    for position, token in enumerate(tokens):
        if not waiting:
            waiting = token in _SENTENCE_END
        elif token not in _TRANSPARENT:
            starts.append(position)
            waiting = False
    return starts


class Truecaser:
    def __init__(self, forms: Iterable[str]) -> None:
        """``forms`` are the words seen inside sentences, the most frequent first."""
        self.forms = list(forms)
        self._known = set(self.forms)
        self._best = {form.lower(): form for form in reversed(self.forms)}

    @classmethod
    def train(cls, counts: Mapping[str, int]) -> "Truecaser":
        """Learn from counts of words inside sentences. Among equally frequent forms, the earlier one wins."""
        cased = (word for word in counts if word.lower() != word.upper() and not word.startswith(_VERBATIM))
        return cls(sorted(cased, key=counts.__getitem__, reverse=True))

    def recase(self, word: str, starts_sentence: bool) -> str:
        """Inside a sentence every known form stays, so ``Sie`` and ``sie`` remain two words."""
        if not starts_sentence and word in self._known:
            return word
        if word.startswith(_VERBATIM):
            return word.removeprefix(_VERBATIM)
        return self._best.get(word.lower(), word)

    def __call__(self, tokens: Sequence[str]) -> list[str]:
        tokens = protect_addresses(list(tokens))
        starts = set(sentence_starts(tokens))
        return [self.recase(token, position in starts) for position, token in enumerate(tokens)]
