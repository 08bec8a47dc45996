"""Moses' tokenizer, run once for each distinct word, and a detokenizer for its tokens.

Tokens do not record spaces, so the way back chooses the commoner spelling: ``5 €`` and ``5€`` both become ``5 €``.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from sacremoses import MosesDetokenizer, MosesPunctNormalizer, MosesTokenizer

from .addresses import address_spans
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


_SENTENCE_END = frozenset(".?!")
_FIRST_LETTER = re.compile(r"[-']*(\w)")
_KEEPS_CASE = re.compile(r"\w@\w|://|^www\.|^'[st]$")  # addresses, and Dutch 's and 't
# What follows a quoted question or exclamation in the same sentence, as in "Is it far?" she asked.
_SPEECH_TAG = re.compile(
    r"(?:[\w.]+ ){0,3}(?:said|says|asked|asks|replied|answered|cried|shouted|yelled|called|whispered|exclaimed)\b"
    r"|(?:sagt|fragt|antwortet|flüstert)(?:e|en)?\b|(?:rief|schrie|ruft|schreit|vroeg|zei|riep|dit|demanda|répondit|cria)\b"
)
_NO_SPACE = "\x01"  # marks the side of a quotation mark that touches its neighbour; no token holds this character

# Tokens that are one written word, by language. Each pattern matches the tokens with their spaces, which are removed.
_CLIPPED = "em|cause|til|till|bout|round|tis|twas"
_DUTCH_TIME = "(?i:morgens|ochtends|middags|avonds|nachts|zomers|winters)"
_TURKISH_ENDING = (
    r"[yns]?[aeıiuü](?:[dmny]\w*|z)?|[dt][ae](?:n|ki\w*|y\w+)?|[dt][ıiuü][kmnr]?|l[aeıiuü]\w*|(?:y[dlms]|n[cd]|[cç])\w+"
)
_WORDS = {
    "": r"[A-Za-z] \+ \+|[CF] #|\d+ ' \d\d?(?= \")|# [^\W\d_]\S*",
    "en": rf"(?<!\d )' (?i:{_CLIPPED}|\d\ds?)",
    "de": r"\S*\w ' [sm]|' n(?:e[mnr]?)?",
    "nl": rf"' s(?= {_DUTCH_TIME})|' t|\S*\w ' (?:[nr]|s(?! {_DUTCH_TIME})|tjes?|ers?)",
    "tr": rf"[A-ZÇĞİÖŞÜ\d]\S* ' (?:{_TURKISH_ENDING})",
    "uk": r"\S*\w ' [яюєї]\S*",
}
# Case endings after a colon, as in Finnish EU:ssa. The truecaser takes them for the start of a sentence.
_COLON_ENDINGS = {
    "fi": r"n|t|s|[aä]|(?:ss|st|ll|lt|n|t|tt)[aä]|lle|ksi|h?[aeiouyäö]{1,2}n(?<! on)(?<! en)(?<!hän)|seen",
    "sv": r"s|a|e|n|t|ns|er|ar",
}
_DROPPED_G = re.compile(r"^([^']*?(?: '\w[^']*?)*\w\win) '(?!\S)", re.I)  # goin', where no quotation is open
_BEFORE_APOSTROPHE = {"en": r"[\ds]$", "de": r"[\dsßxz]$"}  # feet and possessives; in other languages only feet

# Spaces that Moses leaves round marks that people write without them, and those that it takes away.
_SPACING = [
    (re.compile(f" ?{_NO_SPACE} ?"), ""),
    (re.compile(rf"(?<=\w)'(?=(?:{_CLIPPED})\b)", re.I), " '"),
    (re.compile(r"(?<=\d): (?=\d\d(?!\d))"), ":"),
    (re.compile(r"(?<=\w) ([/_]) (?=\w)"), r"\1"),
    (re.compile(r"(?<=@) (?=@)"), ""),
    (re.compile(r"(?<=\d [$£¥\u20a0-\u20c0])(?=[^\W\d]|[(-])"), " "),
]


def capitalise(tokens: Sequence[str]) -> list[str]:
    """Give a capital to each word that starts a sentence or a speaker's turn, but not to one after an ellipsis."""
    result, waiting, is_quoted = [], True, False
    for position, token in enumerate(tokens):
        is_quoted ^= token == '"'
        if token in _SENTENCE_END:
            waiting = True
        elif token == ":":  # before quoted speech, or after a speaker's name in capitals
            waiting = '"' in tokens[position + 1 : position + 2] or (position > 0 and tokens[position - 1].isupper())
        elif token.startswith("..") or token in (",", ";"):
            waiting = False
        elif waiting and ((token == '"' and not is_quoted) or token.startswith(_NO_SPACE)):  # a quotation ends
            is_tag = tokens[position - 1] in "?!" and _SPEECH_TAG.match(" ".join(tokens[position + 1 : position + 5]))
            waiting = not is_tag
        elif waiting and (letter := _FIRST_LETTER.match(token)):
            if token.islower() and not _KEEPS_CASE.search(token):  # not iPhone
                token = token[: letter.start(1)] + letter[1].title() + token[letter.end() :]
            waiting = False
        result.append(token)
    return result


class Detokenizer:
    def __init__(self, lang: str) -> None:
        self._lang = lang = moses_language(lang)
        self._words = re.compile(rf"(?<!\S)(?:{_WORDS.get(lang, '(?!)')}|{_WORDS['']})(?=\.?(?!\S))")
        self._endings = re.compile(rf"(?<=[A-ZÅÄÖ\d]) : (?i:({_COLON_ENDINGS.get(lang, '(?!)')}))(?=\.?(?!\S))")
        self._takes_apostrophe = re.compile(_BEFORE_APOSTROPHE.get(lang, r"\d$")).search
        self._moses = MosesDetokenizer("" if lang == "cs" else lang)  # sacremoses' Czech rule for "-li" raises

    def __call__(self, tokens: Sequence[str]) -> str:
        return self._spaced(capitalise(self._written_words(tokens)))

    def join(self, tokens: Sequence[str]) -> str:
        """Put spaces where people write them, and leave the case as it is."""
        return self._spaced(self._written_words(tokens))

    def _written_words(self, tokens: Sequence[str]) -> list[str]:
        """Join the tokens of each address or word, and mark the quotation marks that Moses would misplace."""
        tokens = list(tokens)
        for span in reversed(address_spans(tokens)):
            tokens[span.start : span.stop] = ["".join(tokens[span.start : span.stop])]
        text = self._words.sub(lambda word: word[0].replace(" ", ""), " ".join(tokens))
        text = self._endings.sub(lambda ending: f":{ending[1].lower()}", text)
        tokens = (_DROPPED_G.sub(r"\1'", text) if self._lang == "en" else text).split()
        self._place_apostrophes(tokens)
        doubles = [position for position, token in enumerate(tokens) if token == '"']
        last = doubles[-1] if len(doubles) % 2 else 0
        if last and (last == len(tokens) - 1 or tokens[last - 1][-1].isdigit()):
            tokens[last] = _NO_SPACE + '"'  # it ends a quotation from an earlier line, or stands for inches
        return tokens

    def _place_apostrophes(self, tokens: list[str]) -> None:
        """Moses takes every other lone apostrophe for an opening quote. Here one opens only if another can close it."""
        lone = [position for position, token in enumerate(tokens) if token == "'"]
        closers = [position for position in lone if position and not self._takes_apostrophe(tokens[position - 1])]
        # At the start of a line, Moses leaves an opening quote on its word.
        is_open = bool(lone and re.match(rf"'(?!(?i:{_CLIPPED}|[st]|ne?[mnr]?)$)\w", tokens[0]))
        for position in lone:
            before, after = tokens[position - 1] if position else "", "".join(tokens[position + 1 : position + 2])
            is_paired = position < lone[-1]
            ends_word = self._takes_apostrophe(before) and position > max(closers[-1:], default=0)
            if is_open or ends_word or not after:
                tokens[position], is_open = _NO_SPACE + "'", False
            elif is_paired or self._lang == "en" or not (before[-1:].isalpha() and after[0].isalpha()):
                tokens[position], is_open = "'" + _NO_SPACE, True
            else:  # alone between two words: it ends the first in German (hab' ich), and elsewhere joins them
                tokens[position] = _NO_SPACE + "'" + _NO_SPACE * (self._lang != "de")

    def _spaced(self, tokens: list[str]) -> str:
        text = self._moses.detokenize(tokens, unescape=False)
        for pattern, replacement in _SPACING:
            text = pattern.sub(replacement, text)
        return text
