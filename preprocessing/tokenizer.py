"""Moses' punctuation normaliser and tokenizer, run once per distinct word instead of once per line."""

import re
from functools import lru_cache

from sacremoses import MosesPunctNormalizer, MosesTokenizer

from .documents import clean

# On a line without any of these, the normaliser only squeezes spaces.
_NEEDS_NORMALISING = re.compile("[()%:;`\xa0„“”–—´‘‚’…«»]|''")
_CACHED_WORDS = 1 << 17


def moses_language(lang: str) -> str:
    """The language whose Moses rules apply: ``pt`` for OPUS's ``pt_br``."""
    return lang.partition("_")[0].lower()


class QuickMoses(MosesTokenizer):
    """sacremoses' tokenizer, without rebuilding these sets of characters for every word that ends in a full stop."""

    def __init__(self, lang: str) -> None:
        super().__init__(lang)
        self._lower, self._alpha = frozenset(self.IsLower), frozenset(self.IsAlpha)

    def islower(self, text: str) -> bool:
        return self._lower.issuperset(text)

    def isanyalpha(self, text: str) -> bool:
        return not self._alpha.isdisjoint(text)


class Tokenizer:
    """Gives the tokens of ``MosesTokenizer.tokenize(MosesPunctNormalizer.normalize(clean(line)), escape=False)``.

    The normaliser leaves full stops and commas on their side of a quotation mark, since that could not be undone.

    Moses' rules look past a space in three cases only: a comma or apostrophe at either end of the line, a full stop
    before a small letter or a digit, and two apostrophes with a space between them. So each word is tokenized between
    one-letter stand-ins for its neighbours, and the result is cached.
    """

    def __init__(self, lang: str) -> None:
        self._normaliser = MosesPunctNormalizer(moses_language(lang), norm_quote_commas=False)
        self._moses = QuickMoses(moses_language(lang))
        self._alphanumeric = frozenset(self._moses.IsAlnum)
        self._prefixes = frozenset(self._moses.NONBREAKING_PREFIXES + self._moses.NUMERIC_ONLY_PREFIXES)
        self._cached = lru_cache(_CACHED_WORDS)(self._tokenize_word)

    def __call__(self, line: str) -> list[str]:
        line = clean(line)
        if _NEEDS_NORMALISING.search(line):
            line = self._normaliser.normalize(line)
        words = line.split()
        if "'" in line and "' '" in " ".join(words):
            return self._moses.tokenize(line, escape=False)
        tokens: list[str] = []
        for number, word in enumerate(words, 1):
            if word[-1] in ".,'" or word[0] in ",'":
                after = self._stand_in(words[number][0]) if number < len(words) else ""
                tokens += self._cached(word, "A" if number > 1 else "", after)
            else:
                tokens += self._cached(word)
        return tokens

    def _stand_in(self, initial: str) -> str:
        return "a" if self._moses.islower(initial) else "0" if "0" <= initial <= "9" else "A"

    def _tokenize_word(self, word: str, before: str = "A", after: str = "A") -> tuple[str, ...]:
        stem, mark = word[:-1], word[-1]
        if self._alphanumeric.issuperset(stem) and "DOTMULTI" not in word:  # Moses' own name for a run of dots
            if mark in self._alphanumeric:
                return (word,)
            if stem.isalpha() and (mark in ",?!" or (mark == "." and after != "a" and stem not in self._prefixes)):
                return stem, mark
        tokens = self._moses.tokenize(f"{before} {word} {after}", escape=False)
        return tuple(tokens[len(before) : len(tokens) - len(after)])
