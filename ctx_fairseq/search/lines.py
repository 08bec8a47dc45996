"""Translating a user's lines without losing content: splitting them, protecting spans and checking the output.

A line is split into sentences and shielded (`ctx_preprocessing.splitting`), and each sentence is translated in its
context. The output is checked against its source, tried again in safer ways if it fails, and joined into one line.
"""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from ctx_fairseq.data.lexicon import EOS, Lexicon, Tokens
from ctx_fairseq.data.windows import UnitList
from ctx_fairseq.models.contract import contract_of
from ctx_preprocessing import doubts
from ctx_preprocessing.documents import is_blank
from ctx_preprocessing.doubts import Fault
from ctx_preprocessing.labels import find_labels, ordinary_words
from ctx_preprocessing.languages import base_language
from ctx_preprocessing.shielding import Shielded
from ctx_preprocessing.splitting import Layout, Splitter, in_step, join, parts_of
from ctx_preprocessing.tags import word_links
from ctx_preprocessing.wrapping import broken_sentences

from .attention_dump import DumpFormatter, SearchedWindow
from .codec import Codec, check_length
from .hypothesis import Output
from .passage import Passage
from .searcher import Searcher
from .settings import SearchSettings
from .writers import search_faults

_CHUNK = 5000  # units that are translated together; memory does not grow beyond them
_LONGEST = 400  # characters in a sentence, beyond which imported models start to leave clauses out
_RETRY_SIZES = (1.0, 0.6, 0.3, 0.0)  # see `Splitter.again`
_CAPITALISES_NOUNS = ("de", "lb")
_WITHOUT_ORDINAL_STOPS = ("en", "fr", "it", "nl", "pt", "ro", "ru", "sv")  # German writes "3." for "third"
_BLANK = Tokens(np.array([EOS]), {})


class Unit(NamedTuple):
    """What the search translates at once: a sentence, or a whole line. The default is a document's boundary."""

    part: Shielded = Shielded("", "")
    source: Tokens = _BLANK
    reference: Tokens = _BLANK
    speaker: str = ""


class Line(NamedTuple):
    """A user's line, ready to be translated. A blank one has no layout."""

    text: str
    layout: Layout
    units: list[Unit]  # one for each part of the layout
    is_broken: bool = False  # its sentence goes on in the next line, or comes from the line before


@dataclass
class Translation:
    """The finished text of a unit or a line, with what is doubtful about it."""

    text: str
    faults: list[Fault] = field(default_factory=list)
    had_context: bool = False
    fallback: bool = False  # the model wrote the wrong number of breaks, so the context was dropped
    windows: list[SearchedWindow] = field(default_factory=list)  # what the search saw and wrote, if a dump is wanted


class LineTranslator:
    """Takes lines through the search with one set of settings.

    ``sentences`` is the most that the model's training units held, or 0 for an imported model. A model trained here
    is the object of study, so its output for an ordinary line is checked but not changed. With ``plain``, that holds
    for every line and every model.
    """

    def __init__(self, searcher: Searcher, lexicon: Lexicon, sentences: int, plain: bool, split: bool) -> None:
        self.searcher, self.is_imported = searcher, sentences == 0
        self.source, self.target = Codec.pair(lexicon, searcher.framing, searcher.collation.spellings)
        self.plain = plain or lexicon.source_pipeline is None
        self.formatter = DumpFormatter(lexicon, searcher.framing, searcher.settings.target_context, self.target.join)
        self.nouns_have_capitals = base_language(lexicon.source_lang) in _CAPITALISES_NOUNS
        self.growth = doubts.usual_growth(lexicon.source_lang, lexicon.target_lang)
        has_ordinals = base_language(lexicon.source_lang) not in _WITHOUT_ORDINAL_STOPS
        self.splitter = Splitter(self.source.can_read, 0 if split else sentences, has_ordinals=has_ordinals)
        if self.is_imported:
            self.splitter = replace(self.splitter, longest=min(_LONGEST, self.source.max_tokens))

    def prepare(self, texts: Sequence[str], places: Sequence[str], references: Sequence[str] | None) -> list[Line]:
        """Split and encode all the lines, so that a bad one is found before any work. ``places`` name them."""
        for text, where in zip(texts, places, strict=True):
            check_length(text, where)
        splitter, lines = replace(self.splitter, labels=self._labels(texts)), []
        broken = {row for run in broken_sentences(texts) for row in run}
        for number, (text, where) in enumerate(zip(texts, places, strict=True)):
            layout: Layout = [Shielded(text, text)] if self.plain else splitter.split(text)
            units = [Unit(part, self.source.encode(part.text, where)) for part in parts_of(layout)]
            if references:
                units = self._with_references(units, references[number], f"reference:{number + 1}", splitter)
            lines.append(Line(text, layout, units, number in broken) if not is_blank(text) else Line(text, [], []))
        return lines

    def _labels(self, texts: Sequence[str]) -> set[str]:
        """A common word before a colon is a heading, unless it is in capitals or comes again."""
        if self.plain or not (labelled := [text for text in texts if ":" in text or "：" in text]):
            return set()
        return {
            name
            for name in find_labels(texts, ordinary_words(texts))
            if name.isupper() or self.source.is_rare(name.lower()) or sum(name in text for text in labelled) > 1
        }

    def _with_references(self, units: list[Unit], reference: str, where: str, splitter: Splitter) -> list[Unit]:
        """A line's units get a reference each only if the reference has as many sentences."""
        check_length(reference, where)
        texts = [reference]
        if len(units) > 1:
            texts = [part.source for part in parts_of(replace(splitter, whole=0).split(reference))]
        if len(texts) != len(units):
            return units
        return [unit._replace(reference=self.target.encode(texts[n], where)) for n, unit in enumerate(units)]

    def translate(
        self, lines: Sequence[Line], units: Sequence[Unit], wanted: Container[int], dumps: bool = False
    ) -> Iterator[Translation]:
        """The translation of each line. Its units are the ``wanted`` ones of ``units``; the others are context."""
        aligns = all(contract_of(model).always_gives_attention for model in self.searcher.models)
        searcher = replace(self.searcher, keep_attention=dumps or (aligns and any(unit.part.tags for unit in units)))
        nbest = searcher.settings.beam if self.is_imported and not self.plain else 1
        searcher = replace(searcher, settings=replace(searcher.settings, nbest=nbest))
        chunks = self._chunks(searcher, units, wanted, dumps)
        done = (translation for chunk in chunks for translation in self._retried(searcher, chunk, dumps))
        for line in lines:
            found = list(islice(done, len(line.units)))
            whole = _joined(line.layout, found)
            whole.windows = [window._replace(unit=n) for n, one in enumerate(found) for window in one.windows]
            copied = "".join(part for part in line.layout if isinstance(part, str))
            if sum(char.isalpha() and not self.source.can_read(char) for char in copied) > 3:  # another script
                whole.faults.append(Fault(doubts.UNREAD))
            whole.faults += [Fault(doubts.BROKEN)] * line.is_broken
            yield whole

    def _chunks(
        self, searcher: Searcher, units: Sequence[Unit], wanted: Container[int], dumps: bool
    ) -> Iterator[list[tuple[Unit, Translation]]]:
        """Translate a few thousand units at a time. Context carries over from one chunk to the next."""
        passage = None
        for start in range(0, len(units), _CHUNK):
            chunk = units[start : start + _CHUNK + searcher.framing.window.following]
            speakers, ahead = [unit.speaker for unit in chunk], max(len(chunk) - _CHUNK, 0)
            passage = Passage.of(searcher.framing, [unit.source for unit in chunk], passage, speakers, ahead)
            passage.references = UnitList([unit.reference for unit in units[start - passage.first : start + _CHUNK]])
            places = {number: place for number, place in enumerate(passage.units, start) if number in wanted}
            results = passage.translate(searcher, list(places.values()))
            yield [
                (units[number], _soundest(self._finished(units[number], passage, place, one, dumps) for one in outputs))
                for (number, place), outputs in zip(places.items(), results, strict=True)
            ]

    def _finished(self, unit: Unit, passage: Passage, place: int, output: Output, dumps: bool) -> Translation:
        part, written = unit.part, self.target.decode(output.ids)
        faults = search_faults(output, passage.unread(self.searcher, place))
        places_tags = part.tags and output.hypothesis.attention is not None
        window = self.formatter.window(passage.windows, place, output) if dumps or places_tags else None
        links = word_links(part.text, written, *window.current()) if window and part.tags else []
        if self._may_change(output):
            if output.hypothesis.cut_short or doubts.loops(part.text, written):
                written, faults = doubts.without_loops(written), faults or [Fault(doubts.LOOP)]
            written = in_step(written, part) or part.text
        faults += [Fault(doubts.LOST, text) for text in part.lost(written)]
        faults += [Fault(doubts.INVENTED, code) for code in part.invented(written)]
        text = part.restore(written, links)
        faults += self._faults(part.source, text)
        had_context = output.context + passage.windows.following.item(place) > 0
        return Translation(text, faults, had_context, output.fallback, [window] if window and dumps else [])

    def _may_change(self, output: Output) -> bool:
        return not self.plain and (self.is_imported or (output.hypothesis.cut_short and self._cuts_are_unwanted))

    @property
    def _cuts_are_unwanted(self) -> bool:
        """False if the user has asked for outputs to be cut."""
        return self.searcher.settings.max_len_b >= SearchSettings.max_len_b

    def _faults(self, source: str, text: str) -> Iterator[Fault]:
        return doubts.find_faults(source, text, self._is_name, self.growth)

    def _is_name(self, word: str) -> bool:
        """Words that a model translates, such as Monday and Germany, are mostly common enough to be one piece."""
        return not self.nouns_have_capitals and self.source.is_rare(word) and self.source.is_rare(word.lower())

    # Trying again

    def _retried(self, searcher: Searcher, chunk: list[tuple[Unit, Translation]], dumps: bool) -> list[Translation]:
        """Translate the doubtful units again: without context, then in ever smaller parts. The soundest try wins."""
        searcher = replace(searcher, settings=replace(searcher.settings, target_context="free"))
        best = [translation for _, translation in chunk]
        doubtful = {row: (unit, first) for row, (unit, first) in enumerate(chunk) if first.faults}
        tried = {(row, (unit.part.text,)) for row, (unit, first) in doubtful.items() if not first.had_context}
        for size in _RETRY_SIZES:
            layouts: dict[int, Layout] = {}
            for row, (unit, first) in doubtful.items():
                if self._is_worth_trying({fault.kind for fault in best[row].faults}, size):
                    numbers = [fault.text for fault in first.faults if fault.kind == doubts.NUMBER]
                    layout = self.splitter.again(unit.part.source, numbers, size)
                    if (key := (row, tuple(part.text for part in parts_of(layout)))) not in tried:
                        tried.add(key)
                        layouts[row] = layout
            parts = [(part, chunk[row][0].speaker) for row, layout in layouts.items() for part in parts_of(layout)]
            alone = [Unit(part, self.source.encode(part.text, "a retry"), speaker=speaker) for part, speaker in parts]
            units = [each for unit in alone for each in (unit, Unit())]
            done = (one for some in self._chunks(searcher, units, range(0, len(units), 2), dumps) for _, one in some)
            for row, layout in layouts.items():
                found = list(islice(done, len(parts_of(layout))))
                again = _joined(layout, found)
                again.windows = [one.windows[0]._replace(retry=n) for n, one in enumerate(found, 1) if dumps]
                again.faults += self._faults(chunk[row][0].part.source, again.text)
                again.faults = list(dict.fromkeys(again.faults + [Fault(doubts.FRAGMENTS)] * (size == 0)))
                if _severity(again) < _severity(best[row]):
                    best[row] = replace(again, fallback=best[row].fallback)
        return best

    def _is_worth_trying(self, kinds: set[str], size: float) -> bool:
        if self.plain or size == 0:
            return not self.plain and doubts.LOST in kinds
        if doubts.CUT in kinds:
            return self._cuts_are_unwanted
        if not self.is_imported:
            return False
        return bool(kinds - {doubts.UNREAD}) if size > 0.5 else doubts.SHORT in kinds or doubts.LOOP in kinds


def _soundest(candidates: Iterator[Translation]) -> Translation:
    """The best of a beam's translations, or if that is faulty, the first without any fault.

    A name that seems to be missing is often only translated, which is no reason to prefer one that leaves it as it is.
    """
    best = next(candidates)
    if all(fault.kind == doubts.NAME for fault in best.faults):
        return best
    return next((other for other in candidates if not other.faults), best)


def _severity(translation: Translation) -> tuple[int, int]:
    return sum(fault.kind == doubts.LOST for fault in translation.faults), len(set(translation.faults))


def _joined(layout: Layout, parts: Sequence[Translation]) -> Translation:
    faults = list(dict.fromkeys(fault for part in parts for fault in part.faults))
    return Translation(join(layout, (part.text for part in parts)), faults, False, any(one.fallback for one in parts))
