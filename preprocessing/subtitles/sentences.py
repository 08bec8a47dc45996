"""Finding sentences in subtitles: cues split into speakers' turns and fragments, and fragments join across cues."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from .formats import Cue
from .markup import Span, StyledText

MAX_PAUSE_MS = 2_500  # inside one sentence
MAX_CUES = 6  # for one sentence
_MAX_OVERLAP_MS = 500
_MAX_JOINED_CHARS = 500  # more than a screen holds, so no piece of speech

_END = r"""[.?!…。？！؟।]["'“”„«»‘’)\]]*"""
_DASH = r"(?:[-‐–—](?!\d)|>>)"
_VOICE = re.compile(r"<v[ .]")
_TURN = re.compile(rf"\n(?={_DASH}|[^\W\da-z]{{2,}}[ \w]{{,12}}:|[♪♫])|(?:{_END}|[\])♪♫])( )(?={_DASH})|[\])♪♫](\n)")
_SPEECH = re.compile(rf"(?:{_DASH}|[♪♫ ]|# )*(.*?)(?:[♪♫ ]| #)*")
_SENTENCE_BREAK = re.compile(rf"(?<!\S)(\S+?{_END}) (?=[\"„“»«¿¡]?(\w))")
_SHORT_FORMS = "Prof|Capt|Col|Gen|Rev|Mme|Mlle|Sra|usw|etc|ca"  # those without a vowel need no list
_ABBREVIATION = re.compile(rf"\W*(?:\d+|\w|\w+\.\w+|[B-DF-HJ-NP-TV-Z]?[b-df-hj-np-tv-xz]+|{_SHORT_FORMS})\.|.*\.\.")
_FINISHED = re.compile(rf"(?:{_END}|[\])])$")
_LEADING_DOTS, _TRAILING_DOTS = re.compile(r"(?:\.\.+|…) ?"), re.compile(r" ?(?:(?<!\.)\.\.+|…)$")


@dataclass(frozen=True)
class Fragment:
    """As much of one sentence as one cue holds, without dialogue dashes or musical notes."""

    cue: int
    span: Span
    text: str
    starts_turn: bool  # it follows a dash or another speaker


def one_turn_per_line(styled: StyledText) -> StyledText:
    """Keep or make a line break where the speaker changes, and nowhere else."""
    text = list(styled.text.replace("\n", " "))
    breaks = [turn.end() - 1 for turn in _TURN.finditer(styled.text)]
    breaks += [at for position, tag in styled.tags if _VOICE.match(tag) for at in (position - 1, position)]
    for position in breaks:
        if 0 < position < len(text) and text[position] == " ":
            text[position] = "\n"
    return StyledText("".join(text), styled.tags)


def find_sentences(cues: Sequence[Cue], texts: Sequence[StyledText]) -> list[list[Fragment]]:
    """The fragments of each sentence, in the order of speech. ``texts`` have one turn per line."""

    def may_continue(before: Fragment, after: Fragment) -> bool:
        first, second = cues[before.cue], cues[after.cue]
        follows = first.start < second.start and -_MAX_OVERLAP_MS <= second.start - first.end <= MAX_PAUSE_MS
        if not follows or max(len(before.text), len(after.text)) > _MAX_JOINED_CHARS:
            return False
        if _surely_continues(before, after):
            return True
        return not (_FINISHED.search(before.text) or after.starts_turn or before.text.isupper() != after.text.isupper())

    tracks: dict[str, list[Fragment]] = defaultdict(list)
    for number in sorted(range(len(cues)), key=lambda number: cues[number].start):
        for fragment in _fragments(number, texts[number].text):
            voices = [tag for at, tag in texts[number].tags if at <= fragment.span[0] and _VOICE.match(tag)]
            tracks[voices[-1] if voices else cues[number].track].append(fragment)

    sentences = []
    for run in (run for fragments in tracks.values() for run in _runs(fragments, may_continue)):
        # A capital may be a name or a German noun. But where no full stop comes soon, as in lyrics, it starts a unit.
        is_sentence = len(run) <= MAX_CUES and _FINISHED.search(run[-1].text)
        for part in [run] if is_sentence else _runs(run, _surely_continues):
            sentences += [_without_dots(part[first : first + MAX_CUES]) for first in range(0, len(part), MAX_CUES)]
    return sorted(sentences, key=lambda sentence: (cues[sentence[0].cue].start, sentence[0].cue, sentence[0].span))


def _fragments(cue: int, text: str) -> Iterator[Fragment]:
    for line in re.finditer(".+", text):
        speech = _SPEECH.fullmatch(text, *line.span())
        assert speech  # every part of the pattern is optional
        start, end = speech.span(1)
        breaks = [
            found.end(1)
            for found in _SENTENCE_BREAK.finditer(text, start, end)
            if found[2].isupper() and not _ABBREVIATION.fullmatch(found[1])
        ]
        for first, last in zip([start, *(at + 1 for at in breaks)], [*breaks, end], strict=True):
            if any(map(str.isalpha, text[first:last])):
                yield Fragment(cue, (first, last), text[first:last], starts_turn=first == start > 0)


def _surely_continues(before: Fragment, after: Fragment) -> bool:
    is_small = next(filter(str.isalpha, after.text)).islower()
    if _TRAILING_DOTS.search(before.text):
        return is_small or bool(_LEADING_DOTS.match(after.text))
    return not _FINISHED.search(before.text) and (is_small or (before.text[-1] in ",;" and not after.starts_turn))


def _runs(fragments: list[Fragment], joins: Callable[[Fragment, Fragment], bool]) -> list[list[Fragment]]:
    runs: list[list[Fragment]] = []
    for fragment in fragments:
        if runs and joins(runs[-1][-1], fragment):
            runs[-1].append(fragment)
        else:
            runs.append([fragment])
    return runs


def _without_dots(sentence: list[Fragment]) -> list[Fragment]:
    """Dots that only say that the sentence goes on in the next cue belong to the cue, not to the sentence."""
    trimmed = []
    for number, fragment in enumerate(sentence, 1):
        leading = _LEADING_DOTS.match(fragment.text) if number > 1 else None
        trailing = _TRAILING_DOTS.search(fragment.text) if number < len(sentence) else None
        first, last = leading.end() if leading else 0, trailing.start() if trailing else len(fragment.text)
        span = fragment.span[0] + first, fragment.span[0] + last
        trimmed.append(replace(fragment, span=span, text=fragment.text[first:last]))
    return trimmed
