"""Text that is spoken once but shown by several cues: rolling or highlighted captions, and signs in layers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from .cues import Cue
from .markup import Markup, StyledText

_FLASH_MS = 50  # too short to read, so a cue of this length only bridges two others
_MAX_GAP_MS = 50  # between two cues of which the second scrolls the first


@dataclass(frozen=True)
class Showing:
    """All or one line of what a cue shows."""

    spoken: int  # which of the spoken cues has these words
    written: str  # with the markup that they have here
    is_echo: bool  # an earlier cue has shown them
    is_line: bool  # they roll, so they must stay one line


def unroll(cues: Sequence[Cue], markup: Markup) -> tuple[list[Cue], list[list[Showing]]]:
    """Cues that hold each spoken line once, and for each cue of the file, which of them it shows.

    An ordinary cue is its own spoken cue. One that shares only some lines with a neighbour is taken line by line.
    """
    lines = [cue.text.split(markup.line_break) for cue in cues]
    words = [tuple(StyledText.parse(line, markup).text for line in cue_lines) for cue_lines in lines]
    echoes = _find_echoes(cues, words, markup)
    rolling: set[int] = set()
    for number, (earlier, count) in reversed(echoes.items()):
        if number in rolling or count < max(len(words[number]), len(words[earlier])):
            rolling |= {number, earlier}
    for number, (earlier, _) in echoes.items():
        if earlier in rolling:
            rolling.add(number)

    spoken: list[Cue] = []
    shown: list[list[Showing]] = [[] for _ in cues]
    for number in sorted(range(len(cues)), key=lambda number: cues[number].start):
        cue, rolls = cues[number], number in rolling
        earlier, count = echoes.get(number, (number, 0))
        repeated = shown[earlier][-count:] if count else []
        parts = lines[number] if rolls else [cue.text]
        for row, part in enumerate(parts):
            if row < len(repeated):
                shown[number].append(Showing(repeated[row].spoken, part, is_echo=True, is_line=rolls))
                if not rolls:  # the pause before the next words starts only after the last echo
                    first = spoken[repeated[row].spoken]
                    spoken[repeated[row].spoken] = replace(first, end=max(first.end, cue.end))
            else:
                shown[number].append(Showing(len(spoken), part, is_echo=False, is_line=rolls))
                start = cue.start + row  # one line follows another, so that a sentence can run through them
                end = cue.end if row == len(parts) - 1 else start
                line = cue.text_line + (row if markup.line_break == "\n" else 0)
                spoken.append(replace(cue, start=start, end=end, text=part, text_line=line))
    return spoken, shown


def _find_echoes(cues: Sequence[Cue], words: list[tuple[str, ...]], markup: Markup) -> dict[int, tuple[int, int]]:
    """In order of time, each cue that starts with the last lines of an earlier cue: that cue, and how many lines."""
    echoes: dict[int, tuple[int, int]] = {}
    first_layer: dict[tuple[int, tuple[str, ...]], int] = {}
    last_on_track: dict[str, int] = {}
    for number in sorted(range(len(cues)), key=lambda number: cues[number].start):
        cue, own = cues[number], words[number]
        if not any(own):
            continue
        if (layer := first_layer.setdefault((cue.start, own), number)) != number:
            echoes[number] = layer, len(own)
        elif (earlier := last_on_track.get(cue.track)) is not None and cue.start - cues[earlier].end <= _MAX_GAP_MS:
            before = words[earlier]
            count = next((n for n in range(min(len(own), len(before)), 0, -1) if own[:n] == before[-n:]), 0)
            flashes = min(cue.end - cue.start, cues[earlier].end - cues[earlier].start) <= _FLASH_MS
            # "No!" and then "No!"
            said_again = own == before and not flashes and not _highlight_moves(cues[earlier].text, cue.text, markup)
            if any(own[:count]) and not said_again:
                echoes[number] = earlier, count
        last_on_track[cue.track] = number
    return echoes


def _highlight_moves(before: str, after: str, markup: Markup) -> bool:
    """Whether two cues with the same words differ in tags among those words, as when each word lights up in turn."""

    def inner_tags(written: str) -> list[tuple[int, str]]:
        styled = StyledText.parse(written, markup)
        return [(at, tag) for at, tag in styled.tags if 0 < at < len(styled.text)]

    return inner_tags(before) != inner_tags(after)
