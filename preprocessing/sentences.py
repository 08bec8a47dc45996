"""Where sentences end, judged by punctuation and capitals. Plain text and subtitles share this rule.

The rules are our own because libraries missed too many cases. Of the first 16 test cases, sentencex 1.0 passed 11,
pySBD 10, Moses' splitter 8 and ICU 7.
"""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise

import regex

from .verbatim import EMOJI

OPENERS = frozenset(
    """
    aber alle alles als also am an auch auf aus bei bin bis bist bitte da danach dann danke darf das dein deine dem den
    denn der deshalb die diese dieser dieses doch dort du ein eine einen er es für geh gib gut gute guten hab habe haben
    hallo hast hat heute hier ich im in ist ja jetzt kann kannst kein keine komm kommst lass man mein meine mir mit na
    nach nein nicht nichts noch nun nur ob oder schon sind so um und uns von vor wann war warte warum was weil welche
    wenn wer wie wieso wir wo woher wohin zu
    a after and are at but can come did do does for good he hello her here hey his how if is it let look my no not now
    oh on our she thank thanks that the then there these they this those we well what when where which who why yes you
    your be could don have please see should would
    """.split()  # noqa: SIM905
)
"""German and English words that have a capital only at the start of a sentence. They settle doubtful ends."""

_CLOSERS = r"""["'“”«»‘’›‹)\]」』）】]*"""
_WIDE_CLOSERS = r"[”’」』）】)]*"
END = rf"[.?!…。？！؟।۔։።]{_CLOSERS}"
"""A pattern for the last mark of a sentence, with the quotation marks and brackets that close after it."""

_POSSIBLE_END = regex.compile(
    rf"""
    (?: (?P<stop>
          [。？！]+ {_WIDE_CLOSERS}                      # Chinese and Japanese put no space after it,
        | (?<=[\u3040-\u9fff]) [?!]+ {_WIDE_CLOSERS}     # nor when they use the narrow marks
        | {END} (?:\s»(?=\s))?                          # French closes a quotation after a space
          (?: [*_]{{1,3}} | \[\d+\] | \p{{No}} )* (?=\s|{EMOJI})   # the end of Markdown's emphasis, or a footnote
      ) | {EMOJI}
    ) (?: \s* (?: {EMOJI} | [:;]-?[()DP](?!\S) ) )*      # emoji belong to the sentence before them
    """,
    regex.VERBOSE,
)
_NEXT_WORD = re.compile(r"(?:[^\w.,;:!?…]|_){0,8}(\w+)")
_SHORT_FORMS = (
    "Prof|Capt|Col|Gen|Rev|Sen|Rep|Gov|Hon|Mme|Mlle|Sra|Dott|Sig|Abs|Art|Fig|Vol|Tel|Mio|Dipl|Ing|ca|inkl|evtl|sog"
    "|approx|incl|esp"
)
_ABBREVIATION = re.compile(
    rf"""
      (?: {_SHORT_FORMS} | DR | MRS? | MS | NR | ST | PROF | ул | им | проф
        | [B-DF-HJ-NP-TV-Z]?[b-df-hj-np-tv-xz]+ (?<![Hh]m)(?<!mm)(?<![Ss]h)(?<!hh)(?<!sst)  # no vowel, but not "Hm"
        | \w\.\s?\w                                      # z. B.
      ) \.
    """,
    re.VERBOSE,
)
_TITLE = re.compile(
    r"(?:M[Rr][Ss]?|Ms|D[Rr]|Prof|Hr|Sgt|Lt|Capt|Mme|Mlle|Sra|Nr|vs|bzw|ca|e\.g|i\.e|z\.\s?B|d\.\s?h)\."
)
_BEFORE_NUMBER = re.compile(r"(?i:jan|feb|mar|apr|aug|sept?|o[ck]t|nov|de[cz]|nos?|art|fig|vol|sec|para?|kap|ex|est)\.")
_DOUBTFUL = re.compile(
    r"""
      (?: \d{1,3} | [IVX]+                               # an ordinal: am 3. Mai, Heinrich IV.
        | [^\W\d] | (?:\w{1,4}\.)+\w{1,4}                # an initial, or several: U.S., 5 p.m.
        | usw | etc | Inc | Ltd | Co | Corp | Jr | km | kg | cm | mg | ml | pm | lbs
      ) \.
    """,
    re.VERBOSE,
)
_LAST_WORD = re.compile(r"(?:\b\w\.\s(?=\w\.$))?\w[\w.]*$")
_LONGEST_WORD = 40


def split_sentences(line: str) -> list[str]:
    """The sentences of a paragraph, in order. Only the white space round them is dropped."""
    return [line[start:end] for start, end in sentence_spans(line)]


def sentence_spans(text: str, at_pauses: bool = False, has_ordinals: bool = True) -> Iterator[tuple[int, int]]:
    """The start and end of each sentence, without the white space round it.

    With ``at_pauses``, an ellipsis ends a sentence too if one of the `OPENERS` follows it. ``has_ordinals`` is for
    languages such as German, in which a full stop after a number need not end the sentence.
    """
    start, ends = 0, []
    for mark in _POSSIBLE_END.finditer(text):
        if _ends_sentence(text, start, mark, at_pauses, has_ordinals):
            ends.append(start := mark.end())
    for start, end in pairwise([0, *ends, len(text)]):
        if sentence := text[start:end].strip():
            first = text.index(sentence[0], start)
            yield first, first + len(sentence)


def opens_sentence(text: str, openers: Collection[str] = OPENERS) -> bool:
    """Whether the first word is one of ``openers`` and has a capital, unlike ``the`` or ``IT``."""
    word = _NEXT_WORD.match(text)
    return word is not None and word[1].istitle() and word[1].lower() in openers


def ends_in_title(text: str) -> bool:
    """Whether the last full stop belongs to an abbreviation that never ends a sentence, such as ``Mrs.``"""
    last = _LAST_WORD.search(text[-_LONGEST_WORD:])
    return last is not None and _TITLE.fullmatch(last[0]) is not None


def _ends_sentence(text: str, start: int, mark: regex.Match[str], at_pauses: bool, has_ordinals: bool) -> bool:
    """Whether the sentence that began at ``start`` ends with ``mark``."""
    following = _NEXT_WORD.match(text, mark.end())
    if not following:
        return False
    next_word, stop = following[1], mark["stop"]
    opens = opens_sentence(next_word) or next_word == "I"
    if not stop:  # an emoji alone
        return opens
    if stop[0] in "。？！":
        return not (stop[-1] in "」』" and next_word[0] in "とっ")  # Japanese: "...", he said
    before = text[max(start, mark.end("stop") - _LONGEST_WORD) : mark.end("stop")]
    if before.endswith(("..", "…")):
        return at_pauses and opens_sentence(next_word)
    last = _LAST_WORD.search(before)  # None unless the mark is a plain full stop
    if last and last[0][0].isdigit() and not has_ordinals:
        return before.strip() != last[0]  # the number of a list's item starts its sentence
    if last and _DOUBTFUL.fullmatch(last[0]) and not _TITLE.fullmatch(last[0]):
        is_initial = last[0].isupper() or has_ordinals
        is_name = not is_initial and next_word.istitle() and not next_word.endswith("day")
        return (opens or is_name) and not text.startswith(".", following.end())
    if last and (_ABBREVIATION.fullmatch(last[0]) or (next_word[0].isdigit() and _BEFORE_NUMBER.fullmatch(last[0]))):
        return False
    if next_word[0].islower() and next_word.islower():  # a sentence only from a writer who leaves capitals out
        leaves_out = text[:_LONGEST_WORD].lstrip()[:1].islower() or next_word in OPENERS or next_word == "i"
        return len(stop) == 1 and leaves_out and (stop != "." or (last is not None and len(last[0]) > 2))
    return True
