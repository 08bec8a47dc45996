"""From truecased tokens to text as people write it: capitals back, then Moses' detokenizer and what it misses."""

import re
from collections.abc import Sequence

from sacremoses import MosesDetokenizer

from .tokenizer import moses_language

_SENTENCE_END = frozenset(".?!")
_FIRST_LETTER = re.compile(r"[-']*(\w)")

# Apostrophes that stand for dropped letters. Moses would take each for a quotation mark, and misplace all later ones.
_CLIPPED = "em|cause|til|till|bout|round|tis|twas"
_ELISIONS = {
    "en": [
        (re.compile(rf"(?<!\S)(?<!\d )' (?=(?:{_CLIPPED}|\d\ds?)(?!\S))", re.I), "'"),
        (re.compile(r"^([^']*?(?: '\w[^']*?)*\w\win) '(?!\S)", re.I), r"\1'"),
    ],
    "de": [
        (re.compile(r"(?<=\w) ' (?=[sm](?!\S))"), "'"),
        (re.compile(r"(?<!\S)' (?=n(?:e[mnr]?)?(?!\S))"), "'"),
    ],
}
# Spaces that Moses leaves round marks that people write without them, and one that it takes away.
_SPACING = [
    (re.compile(rf"(?<=\w)'(?=(?:{_CLIPPED})\b)", re.I), " '"),
    (re.compile(r"(?<=\d): (?=\d\d(?!\d))"), ":"),
    (re.compile(r"(?<=\w) ([/_]) (?=\w)"), r"\1"),
    (re.compile(r"(?<=@) (?=@)"), ""),
]


def capitalise(tokens: Sequence[str]) -> list[str]:
    """Give a capital to each word that starts a sentence or a speaker's turn, but not to one after an ellipsis."""
    result, waiting = [], True
    for position, token in enumerate(tokens):
        if token in _SENTENCE_END:
            waiting = True
        elif token == ":":  # before quoted speech, or after a speaker's name in capitals
            waiting = '"' in tokens[position + 1 : position + 2] or (position > 0 and tokens[position - 1].isupper())
        elif token.startswith("..") or token in (",", ";"):
            waiting = False
        elif waiting and (letter := _FIRST_LETTER.match(token)):
            if token.islower():  # not iPhone
                token = token[: letter.start(1)] + letter[1].title() + token[letter.end() :]
            waiting = False
        result.append(token)
    return result


class Detokenizer:
    def __init__(self, lang: str) -> None:
        lang = moses_language(lang)
        self._elisions = _ELISIONS.get(lang, [])
        self._moses = MosesDetokenizer("" if lang == "cs" else lang)  # sacremoses' Czech rule for "-li" raises

    def __call__(self, tokens: Sequence[str]) -> str:
        return self.join(capitalise(tokens))

    def join(self, tokens: Sequence[str]) -> str:
        """Put spaces where people write them, and leave the case as it is."""
        text = " ".join(tokens)
        for pattern, replacement in self._elisions:
            text = pattern.sub(replacement, text)
        text = self._moses.detokenize(text.split(), unescape=False)
        for pattern, replacement in _SPACING:
            text = pattern.sub(replacement, text)
        return text
