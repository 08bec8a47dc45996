"""Where sentences end, judged by punctuation and capitals. Pasted paragraphs and subtitles share this rule."""

import re
from collections.abc import Collection, Iterator

OPENERS = frozenset(
    """
    aber alle alles als also am an auch auf aus bei bin bis bist bitte da danach dann danke darf das dein deine dem den
    denn der deshalb die diese dieser dieses doch dort du ein eine einen er es für geh gib gut gute guten hab habe haben
    hallo hast hat heute hier ich im in ist ja jetzt kann kannst kein keine komm kommst lass man mein meine mir mit na
    nach nein nicht nichts noch nun nur ob oder schon sind so um und uns von vor wann war warte warum was weil welche
    wenn wer wie wieso wir wo woher wohin zu
    a after and are at but can come did do does for good he hello her here hey his how if is it let look my no not now
    oh on our she thank thanks that the then there these they this those we well what when where which who why yes you
    your
    """.split()  # noqa: SIM905
)
"""German and English words that have a capital only at the start of a sentence. They settle doubtful ends."""

_CLOSERS = r"""["'“”«»‘’›‹)\]」』）】]*"""
_WIDE_CLOSERS = r"[”’」』）】)]*"
END = rf"[.?!…。？！؟।۔։።]{_CLOSERS}"
"""A pattern for the last mark of a sentence, with the quotation marks and brackets that close after it."""

_POSSIBLE_END = re.compile(
    rf"""
      [。？！]+ {_WIDE_CLOSERS}                          # Chinese and Japanese put no space after it,
    | (?<=[\u3040-\u9fff]) [?!]+ {_WIDE_CLOSERS}         # nor when they use the narrow marks
    | {END} (?:\s»(?=\s))? (?=\s)                        # French closes a quotation after a space
    """,
    re.VERBOSE,
)
_NEXT_WORD = re.compile(r"""[\s"'„“‚‘»«(\[¿¡「『（\-–—]{0,8}(\w+)""")
_SHORT_FORMS = "Prof|Capt|Col|Gen|Rev|Sen|Gov|Mme|Mlle|Sra|Dott|Sig|Abs|Art|Fig|Vol|Tel|Mio|Dipl|Ing|ca|inkl|evtl|sog"
_ABBREVIATION = re.compile(
    rf"""
      (?: {_SHORT_FORMS} | DR | MRS? | MS | NR | ST | PROF | ул | им | проф
        | [B-DF-HJ-NP-TV-Z]?[b-df-hj-np-tv-xz]+ (?<![Hh]m)(?<!mm)(?<![Ss]h)(?<!hh)(?<!sst)  # no vowel, but not "Hm"
        | \w\.\s?\w                                      # z. B.
      ) \.
    """,
    re.VERBOSE,
)
_DOUBTFUL = re.compile(
    r"""
      (?: \d{1,3} | [IVX]+                               # an ordinal: am 3. Mai, Heinrich IV.
        | [^\W\d] | (?:\w{1,4}\.)+\w{1,4}                # an initial, or several
        | usw | etc
      ) \.
    """,
    re.VERBOSE,
)
_LAST_WORD = re.compile(r"(?:\b\w\.\s(?=\w\.$))?\w[\w.]*$")
_LONGEST_WORD = 40


def split_sentences(line: str) -> list[str]:
    """The sentences of a paragraph, in order. Only the white space round them is dropped."""
    return [line[start:end] for start, end in sentence_spans(line)]


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each sentence, without the white space round it."""
    start = 0
    for end in [*(mark.end() for mark in _POSSIBLE_END.finditer(text) if _ends_sentence(text, mark)), len(text)]:
        if sentence := text[start:end].strip():
            first = text.index(sentence[0], start)
            yield first, first + len(sentence)
        start = end


def opens_sentence(text: str, openers: Collection[str] = OPENERS) -> bool:
    """Whether the first word is one of ``openers`` and has a capital, unlike ``the`` or ``IT``."""
    word = _NEXT_WORD.match(text)
    return word is not None and word[1].istitle() and word[1].lower() in openers


def _ends_sentence(text: str, mark: re.Match[str]) -> bool:
    following = _NEXT_WORD.match(text, mark.end())
    if not following:
        return False
    next_word = following[1]
    if mark[0][0] in "。？！":
        return not (mark[0][-1] in "」』" and next_word[0] in "とっ")  # Japanese: "...", he said
    if next_word[0].islower():
        return False
    before = text[max(0, mark.end() - _LONGEST_WORD) : mark.end()]
    if before.endswith(("..", "…")):  # only a pause
        return False
    last = _LAST_WORD.search(before)
    if not last:  # the mark is no plain full stop
        return True
    if _ABBREVIATION.fullmatch(last[0]):
        return False
    if _DOUBTFUL.fullmatch(last[0]):
        return opens_sentence(next_word) and not text.startswith(".", following.end())
    return not (next_word[0].isdigit() and len(last[0]) <= len("Sept."))  # Jan. 5, No. 7
