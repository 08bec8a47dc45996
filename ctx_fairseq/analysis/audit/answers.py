"""Extracting the translation from a system's answer. An answer without one becomes an empty line, and is counted."""

import json
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import product
from typing import Any, NamedTuple

from ctx_fairseq.analysis.inputs.corpus import UNSPACED
from ctx_fairseq.data.text_windows import TextWindow
from ctx_preprocessing.documents import clean, is_blank
from ctx_preprocessing.sentences import split_sentences

PROBLEMS = {  # what the count of each is called
    "empty": "empty or cut off",
    "refused": "refused",
    "several_lines": "of several lines",
    "data": "JSON, not text",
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
    r"|\W*(?:sure|certainly|of course|here you go|here it is)\W*"
    r"|[^:\n]{0,20}\bhere(?: is|['’]s) (?:the|your|my) (?:\w+ )?(?:line|sentence|text|version|answer)[^:\n]{0,30}"
    r"|[^:\n]{0,100}(?=:[*_]*$)):[*_]*\s*"
)
_CHATTER = re.compile(  # a line, or the end of one, that comments on the translation
    r"(?i)(?:^|(?<=[.!?\"“”»`])\s)\W*(?:(?:note|explanation|anmerkung|hinweis|erklärung)\W*:|\((?:literally|or)\b"
    r"|let me know|(?:i )?hope th(?:is|at) help|would you like me|if you need"
    rf"|(?:this|the|here is the) (?:\w+ )?(?:{_ABOUT_TRANSLATING})).*"
)
_GREETING = re.compile(r"(?i)\W*(?:sure|certainly|of course|okay|gerne?|natürlich|here you go)\W*")
_REFUSAL = re.compile(
    r"(?i)\b(?:as an ai|als ki|language model|sprachmodell)\b|\banfrage\b.{0,30}\bnicht\b"
    r"|\b(?:provide|need)\b.{0,20}\b(?:text|sentence|line|context)\b.{0,30}translat"
    r"|\b(?:can(?:not|['’]t)|(?:un|not )able to|won['’]t|will not)\b.{0,40}(?:translat|request|assist|comply|help with)"
    r"|\bkann\b.{0,60}(?:nicht übersetzen|keine übersetzung)"
)
_ENGLISH_APOLOGY = re.compile(
    r"(?i)\W*(?:(?:I['’]m|I am) (?:sorry|afraid|unable)|I apologi[sz]e|I can(?:not|['’]t)|sorry,? (?:but )?I)\b"
)
_COULD_BE_THE_TEXT = re.compile(
    rf"(?i){_ABOUT_TRANSLATING}|\b(?:AI|KI|IA)\b|language model|sprachmodell|request|inquir|anfrage|antrag"
)
_SAYS_CANNOT = re.compile(r"(?i)can(?:not|['’]t)|unable|nicht|kein|\bpas\b|\bno\b|\bне\b")
# By how much a cut must lower `_misfit`; and the same where the head does not resemble the known target context.
_MARGIN, _MARGIN_IF_UNLIKE = 1.0, 5.0
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[a-zA-Z]")  # a terminal's escape sequences
_QUOTES = "\"'„“”«»‘’`*"


class Answer(NamedTuple):
    text: str  # one line; empty if there is no translation
    problem: str | None = None  # a key of `PROBLEMS`


def tidy(raw: str, window: TextWindow, into_english: bool) -> Answer:
    """The translation in a system's answer to ``window``, without what stands round it."""
    *context, source = map(str, window.source)
    raw = re.sub(r"(?s)^.*</think>|^\s*<think>.*", "", raw) if "think>" not in source else raw
    if not source.lstrip().startswith("{") and re.match(r'\s*(```\w*\s*)?\{\s*"', raw):
        return _in_json(raw, window, into_english)
    whole = [line.strip() for line in map(clean, _COLOURS.sub("", raw).splitlines()) if not is_blank(line)]
    if not whole:
        return Answer("", "empty")
    if " ".join(whole).split() == source.split():
        return Answer(" ".join(whole), "untranslated")
    if not (lines := _without_chatter(whole, source)) or _is_refusal(whole, lines, source, into_english):
        return Answer("", "refused")
    problem, known = "chatty" if lines != whole else None, [*context, *window.target]
    own = [line for line in lines if line not in known] or lines[-1:]
    own = own[_translated_context(own, min(len(own) - 1, len(context)), source, context, window.target) :]
    if own[1:] and not (len(own) <= len(split_sentences(source)) and _size(" ".join(own)) < 1.6 * _size(source)):
        return Answer("", "several_lines")
    text = without_context(" ".join(own), source, context, window.target)
    if _size(text) > 3 * _size(source) + 80:
        return Answer("", "too_long")
    return Answer(text, "repeats_context" if text != " ".join(lines) else problem)


def _in_json(raw: str, window: TextWindow, into_english: bool) -> Answer:
    """The translation in an answer such as ``{"translation": "..."}``."""
    try:
        (text,) = json.loads(raw[raw.index("{") : raw.rindex("}") + 1]).values()
        return Answer(tidy(text + "", window, into_english).text, "chatty")
    except (ValueError, TypeError):
        return Answer("", "data")


def _is_refusal(whole: list[str], without_chatter: list[str], source: str, into_english: bool) -> bool:
    """A translation may itself say that someone cannot help, but only if its source does."""
    answer = " ".join(whole)
    if not into_english and _ENGLISH_APOLOGY.match(answer) and answer[:12].lower() not in source.lower():
        return True
    is_in_source = _COULD_BE_THE_TEXT.search(source) or (into_english and _SAYS_CANNOT.search(source))
    is_english_remark = not into_english and re.search(r"(?i)\btranslat(?:e|ed|ing)\b", " ".join(without_chatter))
    return bool(_REFUSAL.search(answer) or is_english_remark) and not is_in_source


def _without_chatter(lines: list[str], source: str) -> list[str]:
    """Drop a preface, comments, code fences, and quotation marks round the whole, unless the source has such."""
    lines = [line for line in lines if not re.fullmatch(r"```\w*|-{3,}", line)]
    if lines[1:] and _GREETING.fullmatch(lines[0]) and not split_sentences(source)[1:]:
        lines = lines[1:]
    if lines and (preface := _PREFACE.match(lines[0])) and lines[0].count(":") > source.count(":"):
        rest = [lines[0][preface.end() :], *lines[1:]]
        lines = rest if any(rest) or re.search(f"(?i){_ABOUT_TRANSLATING}", lines[0]) else lines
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
    sentences = len(split_sentences(source))
    if not context or not (len(split_sentences(text)) > sentences or _size(text) > 1.5 * _size(source) + 10):
        return text
    for original, line in sorted(_known_lines(context, target_context), key=lambda pair: -len(pair[1])):
        rest = re.sub(rf"(?<!\S){re.escape(line)}(?!\S)\s*", "", text, count=1).strip()
        could_be_chance = len(line.split()) < 3 or not text.startswith(line)  # such as "Ja.", or a name
        if rest and original not in source and not (could_be_chance and _misfit(rest, source) > _misfit(text, source)):
            text = rest
    parts = split_sentences(text)
    cut = _translated_context(parts, len(parts) - sentences, source, context, target_context)
    return " ".join(parts[cut:]) if cut else text


def _translated_context(
    parts: list[str], most: int, source: str, context: Sequence[str], target_context: Sequence[Any]
) -> int:
    """How many of an answer's first ``parts``, up to ``most``, translate the end of the context.

    Honest translators split sentences too, so lengths decide: the head must fit the context, and the tail the source.
    """
    best = _misfit(" ".join(parts), source), 0
    for cut, count in product(range(1, most + 1), range(1, len(context) + 1)):
        head, tail, known = " ".join(parts[:cut]), " ".join(parts[cut:]), " ".join(target_context[-count:])
        could_be_comment = _misfit(tail, source) > _misfit(head, source) + _MARGIN  # on a translation in the head
        cost = _misfit(head, " ".join(context[-count:])) + _misfit(tail, source)
        if cost < best[0] and not could_be_comment:
            is_unlike = known and SequenceMatcher(None, head, known, autojunk=False).ratio() < 0.5
            best = min(best, (cost + (_MARGIN_IF_UNLIKE if is_unlike else _MARGIN), cut))
    return best[1]


def copies_context(text: str, window: TextWindow) -> bool:
    """Whether ``text`` is one of the context's lines or translations, although the source says something else."""
    *context, source = map(str, window.source)
    copied = [original for original, line in _known_lines(context, window.target) if line == text]
    own, *others = (re.findall(r"\w+", line.lower()) for line in (source, *copied))
    is_unlike = all(SequenceMatcher(None, own, other).ratio() < 0.6 for other in others)
    return len(set(own)) > 1 and bool(others) and is_unlike


def _known_lines(context: Sequence[str], target_context: Sequence[Any]) -> list[tuple[str, str]]:
    """Each text that a system could copy, behind the line of ``context`` that it stands for."""
    pairs = [*zip(context[::-1], target_context[::-1], strict=False), *zip(context, context, strict=True)]
    return [(original, line.strip()) for original, line in pairs if line.strip()]


def _misfit(translation: str, source: str) -> float:
    """How far apart the lengths are: Gale and Church's (1993) squared score, on what exceeds a tenth of them."""
    one, other = _size(translation), _size(source)
    return max(abs(one - other) - (one + other) / 20, 0) ** 2 / (3.4 * (one + other) or 1)


def _size(text: str) -> int:
    """A length that is about the same in all languages: a Chinese or Japanese character counts as three letters."""
    return len(text) + 2 * sum(map(len, UNSPACED.findall(text)))
