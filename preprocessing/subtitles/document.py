"""`Subtitles`: a subtitle file as one document of whole sentences, which can be saved with their translations."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..capitals import in_capitals, normal_case, to_capitals
from ..documents import drop_invisible
from ..errors import MAX_LINE_CHARS, MAX_SUBTITLE_CHARS, InputError
from ..files import StrPath, read_lines, write_text
from ..labels import find_labels, ordinary_words
from ..wrapping import line_breaks, spread
from . import turns
from .formats import SubtitleFile, convert, parse_subtitles
from .markup import MARKUP, Span, StyledText
from .rolling import Showing, unroll
from .sentences import Fragment, find_sentences, find_speakers

_ADDED_DASH = re.compile(r"^\s*-(?![\d-])")  # models trained on subtitles add them at will, and the cue has its own
_JOINING_MARKS = ("..", "…", "-", "–", "—")


def is_subtitle_path(path: StrPath) -> bool:
    """Whether the name ends in ``.srt``, ``.vtt``, ``.ass`` or ``.ssa``, in any case and with or without ``.gz``."""
    return subtitle_format(path) is not None


class Subtitles:
    """A subtitle file as a list of sentences, whose translations can be written back into the same cues.

    >>> film = Subtitles.load("film.de.srt")
    >>> film.save(Translator.load("model.pt").translate(film.units), "film.en.srt")

    Sounds in brackets, captions and list items are units of their own. A cue with only a number or an address is
    copied. A speaker comes from a label such as ``IDA:``, a WebVTT voice, a SubStation actor or a colour, and each
    dialogue dash or ``>>`` starts a new one. Each of these lists has one item for each unit:

    Attributes:
        units: The sentences to translate, in the order of speech and in normal case. None is blank.
        speakers: A name, a colour or the number of a turn, or "" where the file does not tell.
        lines: The line of the file on which the text of the unit's first cue starts.
        cues: The number of that cue, counted from 1, and its start in milliseconds.
    """

    def __init__(self, file: SubtitleFile) -> None:
        self._file = file
        self._markup = MARKUP[file.format]
        spoken, self._shown = unroll(file.cues, self._markup)
        texts = [StyledText.parse(cue.text, self._markup) for cue in spoken]
        plain = [styled.text for styled in texts]
        self._labels = find_labels(plain, ordinary_words(plain))
        self._texts = [turns.one_turn_per_line(styled, self._labels) for styled in texts]
        self._sentences = find_sentences(spoken, self._texts, self._labels)
        self._sources = [" ".join(fragment.text for fragment in sentence) for sentence in self._sentences]
        self.units = [normal_case(unit) if in_capitals(unit) else unit for unit in self._sources]
        self.speakers = find_speakers(self._sentences)
        self.lines = [spoken[first.cue].text_line or spoken[first.cue].line for first, *_ in self._sentences]
        cues = {cue.line: (number, cue.start) for number, cue in enumerate(file.cues, 1)}
        self.cues = [cues[spoken[first.cue].line] for first, *_ in self._sentences]

    @classmethod
    def load(cls, path: StrPath, encoding: str = "utf-8") -> "Subtitles":
        format = subtitle_format(path)
        if format is None:
            raise InputError(f"{path}: the name of a subtitle file ends in .{', .'.join(MARKUP)}")
        lines, size = [], 0
        for line in read_lines(path, encoding, allow_cr=True):
            lines += line.lstrip("\ufeff").split("\r")  # files that were joined keep their byte-order marks
            if (size := size + len(line) + 1) > MAX_SUBTITLE_CHARS:
                raise InputError(f"{path}:{len(lines)}: larger than the limit of {MAX_SUBTITLE_CHARS:,} characters")
        file = parse_subtitles(lines, format, str(path))
        for cue in file.cues:
            if len(cue.text) > MAX_LINE_CHARS:
                raise InputError(f"{path}:{cue.line}: cue longer than the limit of {MAX_LINE_CHARS:,} characters")
        return cls(file)

    def render(self, translations: Sequence[str], format: str | None = None) -> str:
        """The file with one translation in place of each unit, in its own format or as srt, vtt, ass or ssa."""
        translated = self._translate(translations)
        if format not in (None, self._file.format):
            texts = [StyledText.parse(self._write_cue(shown, translated), self._markup) for shown in self._shown]
            return convert(self._file, texts, format)
        return self._file.write([self._write_cue(shown, translated) for shown in self._shown])

    def save(self, translations: Sequence[str], path: StrPath) -> None:
        """Write UTF-8, in the format that the name asks for, or else in the file's own."""
        with write_text(path) as stream:
            stream.write(self.render(translations, subtitle_format(path)))

    def _translate(self, translations: Sequence[str]) -> dict[int, StyledText]:
        """The new text of each spoken cue that changes. A sentence whose translation is empty stays as it was."""
        if len(translations) != len(self.units):
            raise InputError(f"{len(translations)} translations for {len(self.units)} subtitle units")
        edits: list[tuple[int, Span, str]] = []
        for sentence, source, translation in zip(self._sentences, self._sources, translations, strict=True):
            if text := _like_source(translation, source, sentence[0]):
                parts = spread(text, [len(fragment.text) for fragment in sentence])
                edits += [(fragment.cue, fragment.span, part) for fragment, part in zip(sentence, parts, strict=True)]
        texts: dict[int, StyledText] = {}
        for cue, span, part in sorted(edits, reverse=True):  # from the end, so that the other spans stay valid
            fitted = _without_doubled_marks(part, self._texts[cue].text, span)
            texts[cue] = texts.get(cue, self._texts[cue]).replace(span, fitted)
        return texts

    def _write_cue(self, shown: list[Showing], translated: dict[int, StyledText]) -> str:
        """The new text of one of the file's cues. What has no translation is left as it was written."""
        parts = []
        for showing in shown:
            styled = translated.get(showing.spoken)
            if styled and showing.is_echo:  # the same words, within this cue's own tags
                own = StyledText.parse(showing.written, self._markup)
                styled = own.replace((0, len(own.text)), styled.text)
            if styled and not showing.is_line:
                styled = self._wrapped(styled)
            parts.append(styled.write(self._markup) if styled else showing.written)
        return self._markup.line_break.join(parts)

    def _wrapped(self, styled: StyledText) -> StyledText:
        for position in styled.tagged_breaks():
            styled = styled.with_break((position, position + 1))
        labels = [line.label for line in turns.read_lines(styled.text, self._labels)]
        for gap in reversed(line_breaks(styled.text, labels)):
            styled = styled.with_break(gap)
        return styled


def _like_source(translation: str, source: str, first: Fragment) -> str:
    """The translation with the source's capitals and brackets, and without dashes or notes that the cue has already."""
    text = _ADDED_DASH.sub("", drop_invisible(translation)).strip()
    if first.sung:
        text = text.strip("♪♫# ")
    if first.is_sound:
        opening, _, closing = _frame(source)
        text = (words := _frame(text)[1]) and opening + words + closing
    return to_capitals(text) if in_capitals(source) else text


def _frame(sound: str) -> tuple[str, str, str]:
    """The brackets or stars before a sound's words, the words, and those after them."""
    words = sound.lstrip("[(（【* ").rstrip("])）】* ")
    return sound.partition(words) if words else ("", "", "")


def _without_doubled_marks(part: str, cue_text: str, span: Span) -> str:
    """Where the cue keeps the dots or dash that join it to a neighbour, the translation's own pause is dropped."""
    fitted = part
    if cue_text[span[1] :].partition("\n")[0].lstrip().startswith(_JOINING_MARKS):
        fitted = fitted.rstrip(",，、.…-–— ")
    if cue_text[: span[0]].rstrip(" ").endswith(("..", "…")):
        fitted = fitted.lstrip(".… ")
    return fitted or part


def subtitle_format(path: StrPath) -> str | None:
    """The format that a name asks for, if any."""
    extension = Path(Path(path).name.lower().removesuffix(".gz")).suffix[1:]
    return extension if extension in MARKUP else None
