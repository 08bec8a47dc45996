"""German pronouns as translations of English *it* and *you*, and the gender of a noun by its article."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

# The classes that compete to translate one English word.
IT, YOU = ("er", "sie", "es"), ("du", "ihr", "Sie")
# The classes that each form can stand for. Where a capital tells "Sie" from "sie", `_classes` narrows them down.
FORMS = {
    "er": {"er"},
    "ihn": {"er"},
    "ihm": {"er", "es"},
    "es": {"es"},
    "sie": {"sie", "Sie"},
    "ihnen": {"they", "Sie"},
    "ihr": {"sie", "ihr"},
    "euch": {"ihr"},
    "du": {"du"},
    "dich": {"du"},
    "dir": {"du"},
}
# Other English words that account for a form in a translation.
_EXPLAINED_BY = {
    form: re.compile(rf"\b(?:{words})\b", re.IGNORECASE)
    for forms, words in {
        "er ihn ihm": "he|him|his|himself|one|someone|somebody|whoever",
        "es": "there|this|that|so|sorry|how|what|fine|okay|ok|all right|alright|am|I['’]m",
        "sie": "she|her|they|them|em|those|these|people",
        "ihr": "she|her|their|its|your|you",
    }.items()
    for form in forms.split()
}
_FORM = rf"\b(?:{'|'.join(FORMS)})\b"
_PRONOUN = re.compile(rf"{_FORM}|\w+t['’]s\b", re.IGNORECASE)  # also "geht's"
_LIST_OF_FORMS = re.compile(rf"{_FORM}(?:(?:[ ,]+{_FORM}){{3}}| ?[/|] ?{_FORM})|\ber,? sie,? es\b", re.IGNORECASE)
_DUMMY_ES = re.compile(  # it stands for no noun
    r"(?i)\bes(?: sei denn| gibt| gab| tut [md]ir|, (?:dass|wenn|wie|ob)\b|,[^,.?!]* zu )|\b(?:gibt|gab) es\b"
)
_OPENS_SENTENCE = re.compile(r"""(?:^|[.?!…:"„“«»‚]|\s[-–—])\W*$""")
_PLURAL_VERB = re.compile(r" +(?:sind|(?!kann\b|schien\b|begann\b)[a-zäöüß]+(?:en|ern|eln))\b")


class Pronoun(NamedTuple):
    form: str  # in lower case
    classes: set[str]


def pronouns(line: str, source: str) -> list[Pronoun]:
    """The personal pronouns in a translation of ``source``, in order."""
    found = []
    for match in _PRONOUN.finditer(line):
        if (form := match[0].lower()) in FORMS:
            found.append(Pronoun(form, _classes(form, match, source)))
        elif form not in source.lower():  # "it's" is English
            found.append(Pronoun("es", FORMS["es"]))
    return found


def _classes(form: str, match: re.Match[str], source: str) -> set[str]:
    line, classes = match.string, FORMS[form]
    if "Sie" not in classes or match[0].isupper():
        return classes
    if not _OPENS_SENTENCE.search(line[: match.start()]):
        return {"Sie"} if match[0].istitle() else classes - {"Sie"}
    if _PLURAL_VERB.match(line, match.end()):
        return {"Sie"} if re.search(r"(?i)\b(you|they)\b", source) else classes
    return classes - {"Sie"} if re.search(r"(?i)\bshe\b", source) else classes


def class_of(expected: str, about: str, source: str) -> str | None:
    """The class of a set's expected word, or None if it is no German pronoun. ``about`` is the item's labels."""
    classes = FORMS.get(expected.lower(), set())
    if len(classes) < 2:
        return next(iter(classes), None)
    if "es" in classes:
        return "es" if re.search(r"(?i)neut|it:es", about) else "er"
    if re.search(r"(?i)form|fem|it:", about):
        is_address = "form" in about.lower()
    else:
        is_address = bool(
            re.search(r"(?i)\byou\b", source) and not re.search(r"(?i)\b(it|she|her|they|them)\b", source)
        )
    return next(name for name in classes if (name in YOU) == is_address)


def has_only(wanted: str, form: str | None, output: str, source: str, reference: str) -> bool:
    """Whether ``output`` has a pronoun of the class ``wanted``, in that ``form`` if one is given, and no rival.

    A rival is a pronoun of a competing class, which neither the reference nor another word of the source accounts for.
    """
    found, group = pronouns(output, source), set(YOU if wanted in YOU else IT)
    if not any(wanted in one.classes and form in (None, one.form) for one in found):
        return False
    if _LIST_OF_FORMS.search(output) and not _LIST_OF_FORMS.search(reference):
        return False
    rivals = Counter(one.form for one in found if wanted not in one.classes and one.classes & group)
    in_reference = Counter(one.form for one in pronouns(reference, source) if wanted not in one.classes)
    its = len(re.findall(r"(?i)\bit\b", source))
    spare = 0 if wanted in YOU else max(its - 1, 0)  # a second "it" may be anything
    for rival, count in rivals.items():
        explained = len(_EXPLAINED_BY[rival].findall(source)) if rival in _EXPLAINED_BY else 0
        if rival == "es":
            explained = max(explained, len(_DUMMY_ES.findall(output)))
        if rival == "ihr" and wanted in YOU:  # "you" accounts for it only where the question is about "it"
            explained -= len(re.findall(r"(?i)\byou\b", source))
        if rival == "sie" and any(one.classes == FORMS["sie"] for one in found):  # at a sentence's start it is either
            explained += its if wanted in YOU else len(re.findall(r"(?i)\byou\b", source))
        spare -= max(count - max(explained, in_reference[rival]), 0)
    return spare >= 0


_STEMS = "(?:ein|kein|mein|dein|sein|ihr|unser|eur)"
_ARTICLES = {  # in the singular
    rf"das|dieses|jedes|ins|ans|aufs|{_STEMS} \w+es": {"es"},
    rf"den|diesen|jeden|{_STEMS}en|{_STEMS} \w+er": {"er"},
    rf"die|diese|jede|zur|{_STEMS}er?": {"sie"},
    r"(?:in|an|auf|aus|bei|mit|nach|von|vor|zu|über|unter|hinter|neben|wegen|seit) (?:der|dieser|jeder)": {"sie"},
    "der|dieser|jeder": {"er"},
    rf"dem|des|diesem|im|am|zum|vom|beim|euer|{_STEMS}(?:em|es)?": {"er", "es"},
}
_NOUN_PHRASE = re.compile(
    rf"\b(?i:{'|'.join(f'({article})' for article in _ARTICLES)})(?: [a-zäöüß]+e[nmrs]?,?){{0,2}} ([A-ZÄÖÜ][\w-]+)"
)


class Noun(NamedTuple):
    word: str
    place: float  # from 0 at the line's start to 1 at its end
    classes: set[str]  # of the pronouns that its article allows


def nouns(line: str) -> Iterator[Noun]:
    """The nouns that stand behind an article."""
    for match in _NOUN_PHRASE.finditer(line):
        *articles, word = match.groups()
        classes = next(classes for classes, found in zip(_ARTICLES.values(), articles, strict=True) if found)
        is_feminine = word.endswith(("ung", "heit", "keit", "schaft", "tion", "tät")) and "sprung" not in word.lower()
        yield Noun(word, match.start(len(articles) + 1) / len(line), {"sie"} if is_feminine else classes)


def learn_genders(lines: Iterable[str]) -> dict[str, str]:
    """Each noun's pronoun, by the articles in ``lines`` that leave no doubt."""
    seen = Counter((noun.word, *noun.classes) for line in lines for noun in nouns(line) if len(noun.classes) == 1)
    return {word: pronoun for (word, pronoun), _ in reversed(seen.most_common())}


def own_noun(line: str, noun: str, place: float, reference: str, genders: Mapping[str, str]) -> set[str]:
    """The pronouns that agree with the noun which ``line`` has in place of the reference's ``noun``, if it has another.

    That is the noun nearest to the source word's ``place``, of those that the ``reference`` of the line lacks.
    """
    if re.search(rf"(?i){re.escape(noun)}(?:e?[ns])?\b", line):  # a compound has the gender of its last part
        return set()
    others = [one for one in nouns(line) if one.word.lower() not in reference.lower() and abs(one.place - place) < 0.4]
    if not others:
        return set()
    nearest = min(others, key=lambda one: abs(one.place - place))
    return nearest.classes & {genders.get(nearest.word, "")} or nearest.classes
