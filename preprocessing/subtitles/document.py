"""A subtitle file as one document of whole sentences, and the same file with their translations in it."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..documents import drop_invisible
from ..errors import InputError
from ..files import StrPath, read_lines, write_text
from ..limits import MAX_LINE_CHARS, MAX_SUBTITLE_CHARS
from .formats import SubtitleFile, convert, parse_subtitles
from .layout import spread, wrap
from .markup import MARKUP, Span, StyledText
from .sentences import find_sentences, one_turn_per_line


def is_subtitle_path(path: StrPath) -> bool:
    """Whether the name ends in ``.srt``, ``.vtt``, ``.ass`` or ``.ssa``, in any case and with or without ``.gz``."""
    return subtitle_format(path) is not None


class Subtitles:
    """``units`` are the sentences to translate, in the order of speech. None is blank."""

    def __init__(self, file: SubtitleFile) -> None:
        self._file = file
        self._texts = [one_turn_per_line(StyledText.parse(cue.text, MARKUP[file.format])) for cue in file.cues]
        self._sentences = find_sentences(file.cues, self._texts)
        self.units = [" ".join(fragment.text for fragment in sentence) for sentence in self._sentences]
        cues = [file.cues[sentence[0].cue] for sentence in self._sentences]
        self.lines = [cue.line + (file.format in ("srt", "vtt")) for cue in cues]
        self.speakers = [cue.track.partition(",")[2] for cue in cues]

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
        texts = self._translate(translations)
        if format not in (None, self._file.format):
            return convert(self._file, [texts.get(cue, text) for cue, text in enumerate(self._texts)], format)
        markup, cues = MARKUP[self._file.format], enumerate(self._file.cues)
        return self._file.write([texts[number].write(markup) if number in texts else cue.text for number, cue in cues])

    def save(self, translations: Sequence[str], path: StrPath) -> None:
        """Write UTF-8, in the format that the name asks for, or else in the file's own."""
        with write_text(path) as stream:
            stream.write(self.render(translations, subtitle_format(path)))

    def _translate(self, translations: Sequence[str]) -> dict[int, StyledText]:
        """The new text of each cue that changes. A sentence whose translation is empty stays as it was."""
        if len(translations) != len(self.units):
            raise InputError(f"{len(translations)} translations for {len(self.units)} subtitle units")
        edits: list[tuple[int, Span, str]] = []
        for sentence, translation in zip(self._sentences, translations, strict=True):
            # Models trained on subtitles add dialogue dashes at will, and the cue has its own.
            if text := re.sub(r"^\s*-(?![\d-])", "", drop_invisible(translation)).strip():
                parts = spread(text, [len(fragment.text) for fragment in sentence])
                edits += [(fragment.cue, fragment.span, part) for fragment, part in zip(sentence, parts, strict=True)]
        texts: dict[int, StyledText] = {}
        for cue, span, part in sorted(edits, reverse=True):  # from the end, so that the other spans stay valid
            text_so_far = texts.get(cue, self._texts[cue])
            if text_so_far.text.startswith(("..", "…"), span[1]):
                part = part.rstrip(",") or part
            texts[cue] = text_so_far.replace(span, part)
        return {cue: StyledText(wrap(styled.text), styled.tags) for cue, styled in texts.items()}


def subtitle_format(path: StrPath) -> str | None:
    """The format that a name asks for, if any."""
    extension = Path(Path(path).name.lower().removesuffix(".gz")).suffix[1:]
    return extension if extension in MARKUP else None
