"""Finding the translation in what a system answered. What is no translation becomes an empty line, and is counted."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from ctx_fairseq.analysis.inputs.corpus import UNSPACED
from ctx_fairseq.data.text_windows import TextWindow
from ctx_preprocessing.documents import clean, is_blank
from ctx_preprocessing.sentences import split_sentences

PROBLEMS = {  # what the count of each is called
    "empty": "empty or cut off",
    "refused": "refused",
    "several_lines": "of several lines",
    "too_long": "far too long",
    "context_only": "only a copy of the context",
    "chatty": "trimmed of chatter",
    "repeats_context": "trimmed of repeated context",
    "untranslated": "the same as the source",
}
_ABOUT_TRANSLATING = r"translat|übersetz|tradu[cizçk]|перев[ео]д|vertal"
_LANGUAGE = r"german|english|french|spanish|russian|italian|deutsch|englisch|français|español"
_PREFACE = re.compile(
    rf"(?i)(?:[^:\n]{{0,100}}(?:{_ABOUT_TRANSLATING})[^:\n]{{0,100}}|\W*(?:in |auf )?(?:{_LANGUAGE}|answer|output)\W*"
    rf"|\W*(?:sure|certainly|of course|here(?: is|'s|’s| you go))\b[^:\n]{{0,60}}):[*_]*\s*"
)
_CHATTER = re.compile(  # a line, or the end of one, that comments on the translation
    r"(?i)(?:^|(?<=[.!?\"“”»])\s)\W*(?:(?:note|explanation|anmerkung|hinweis|erklärung)\W*:|\((?:literally|or)\b"
    r"|let me know|(?:i )?hope th(?:is|at) help|would you like me|if you need"
    rf"|(?:this|the|here is the) (?:\w+ )?(?:{_ABOUT_TRANSLATING})).*"
)
_GREETING = re.compile(r"(?i)\W*(?:sure|certainly|of course|okay|gerne?|natürlich|here you go)\W*")
_REFUSAL = re.compile(
    r"(?i)\b(?:as an ai|als ki|language model|sprachmodell)\b|please provide (?:the|a|me)|\banfrage\b.{0,30}\bnicht\b"
    r"|\b(?:can(?:not|['’]t)|(?:un|not )able to|won['’]t|will not)\b.{0,40}(?:translat|request|assist|comply|help with)"
    r"|\bkann\b.{0,60}(?:nicht übersetzen|keine übersetzung)"
)
_ENGLISH_APOLOGY = re.compile(
    r"(?i)\W*(?:(?:I['’]m|I am) (?:sorry|afraid|unable)|I apologi[sz]e|I can(?:not|['’]t)|sorry,? (?:but )?I)\b"
)
_COULD_BE_THE_TEXT = re.compile(
    rf"(?i){_ABOUT_TRANSLATING}|\b(?:AI|KI|IA)\b|language model|sprachmodell|request|inquir|anfrage|antrag|provide"
)
_SAYS_CANNOT = re.compile(r"(?i)can(?:not|['’]t)|unable|nicht|kein|\bpas\b|\bno\b|\bне\b")
_QUOTES = "\"'„“”«»‘’`*"


class Answer(NamedTuple):
    text: str  # one line; empty if there is no translation
    problem: str | None = None  # a key of `PROBLEMS`


def tidy(raw: str, window: TextWindow, into_english: bool) -> Answer:
    """The translation in a system's answer to ``window``, without what stands round it."""
    *context, source = map(str, window.source)
    raw = re.sub(r"(?s)^.*</think>|^\s*<think>.*", "", raw) if "think>" not in source else raw
    whole = [clean(line).strip() for line in raw.splitlines() if not is_blank(line)]
    if not whole:
        return Answer("", "empty")
    if " ".join(whole).split() == source.split():
        return Answer(source.strip(), "untranslated")
    if _is_refusal(" ".join(whole), source, into_english):
        return Answer("", "refused")
    if not (lines := _without_chatter(whole, source)):
        return Answer("", "refused")
    problem, known = "chatty" if lines != whole else None, [*context, *window.target]
    own = [line for line in lines if line not in known] or lines[-1:]
    if len(own) == len(context) + 1:  # it has translated the context too
        own = own[-1:]
    if own[1:] and not (len(own) <= len(split_sentences(source)) and _size(" ".join(own)) < 1.6 * _size(source)):
        return Answer("", "several_lines")
    text = without_context(" ".join(own), source, context, window.target)
    if _size(text) > 3 * _size(source) + 80:
        return Answer("", "too_long")
    return Answer(text, "repeats_context" if text != " ".join(lines) else problem)


def _is_refusal(answer: str, source: str, into_english: bool) -> bool:
    """A translation may itself say that someone cannot help, but only if its source does."""
    if not into_english and _ENGLISH_APOLOGY.match(answer) and answer[:12].lower() not in source.lower():
        return True
    is_in_source = _COULD_BE_THE_TEXT.search(source) or (into_english and _SAYS_CANNOT.search(source))
    return bool(_REFUSAL.search(answer)) and not is_in_source


def _without_chatter(lines: list[str], source: str) -> list[str]:
    """Drop a preface, comments, code fences, and quotation marks round the whole, unless the source has such."""
    lines = [line for line in lines if not re.fullmatch(r"```\w*|-{3,}", line)]
    if lines[1:] and _GREETING.fullmatch(lines[0]) and not split_sentences(source)[1:]:
        lines = lines[1:]
    if lines and (preface := _PREFACE.match(lines[0])) and lines[0].count(":") > source.count(":"):
        lines = [lines[0][preface.end() :], *lines[1:]]
    if len(split_sentences(" ".join(lines))) > len(split_sentences(source)) or lines[1:]:
        comments = [(at, match) for at, line in enumerate(filter(None, lines)) if (match := _CHATTER.search(line))]
        if comment := next(((at, match) for at, match in comments if at or match.start()), None):
            lines = [*[*filter(None, lines)][: comment[0]], comment[1].string[: comment[1].start()]]
    lines = [line.strip() for line in lines if line.strip()]
    if len(lines) == 1 and not set(_QUOTES) & {source.strip()[0], source.rstrip(" .")[-1:]}:
        return [re.sub(rf"^[{_QUOTES}]+([^\"„“”«»]+?)[{_QUOTES}]+$", r"\1", lines[0])]
    return lines


def without_context(text: str, source: str, context: Sequence[Any], target_context: Sequence[Any]) -> str:
    """``text`` without the lines of its context that it repeats, word for word or in a new translation.

    Something is cut only if ``text`` has more sentences than ``source``, or is much longer.
    """

    def surplus(candidate: str) -> int:
        return len(split_sentences(candidate)) - len(split_sentences(source))

    if not context or not (surplus(text) > 0 or _size(text) > 1.5 * _size(source) + 10):
        return text
    pairs = [*zip(context[::-1], target_context[::-1], strict=False), *zip(context, context, strict=True)]
    for original, line in sorted(pairs, key=lambda pair: -len(pair[1])):
        if original not in source and line.strip():
            text = re.sub(rf"(?<!\S){re.escape(line.strip())}(?!\S)\s*", "", text, count=1).strip() or text
    if (extra := surplus(text)) > 0:
        tail, size = " ".join(split_sentences(text)[extra:]), _size(source)
        is_like_context = _size(text) - _size(tail) > 0.5 * _size(context[-1])
        if is_like_context and _size(text) > 1.4 * size and _size(tail) > 0.5 * size:
            return tail
    return text


def copies_context(text: str, window: TextWindow) -> bool:
    """Whether ``text`` is one of the context's lines or translations, although the source says something else."""
    *context, source = map(str, window.source)
    pairs = [*zip(context[::-1], window.target[::-1], strict=False), *zip(context, context, strict=True)]
    copied = [original for original, line in pairs if str(line).strip() == text]
    own, *others = (re.findall(r"\w+", line.lower()) for line in (source, *copied))
    return len(own) > 1 and bool(others) and all(SequenceMatcher(None, own, other).ratio() < 0.6 for other in others)


def _size(text: str) -> int:
    """A length that is about the same in all languages: a Chinese or Japanese character counts as three letters."""
    return len(text) + 2 * sum(map(len, UNSPACED.findall(text)))
