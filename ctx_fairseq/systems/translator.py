"""Translating and scoring raw text from Python."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import IO, Any, NamedTuple

import numpy as np
import torch
from fairseq import checkpoint_utils

from ctx_fairseq.data.checkpoints import checkpoint_paths, is_hugging_face
from ctx_fairseq.data.lexicon import Tokens
from ctx_fairseq.data.text_windows import TextWindow
from ctx_fairseq.data.windows import UNMARKED, UnitList, Window, Windows, join_window
from ctx_fairseq.models.contract import contract_of
from ctx_fairseq.models.pretrained.model import refuse_unknown_pair
from ctx_fairseq.plugin.checks import check_speakers_are_known, checked_speakers
from ctx_fairseq.plugin.task import ContextTranslationTask
from ctx_fairseq.search.codec import Codec
from ctx_fairseq.search.hypothesis import Request
from ctx_fairseq.search.lines import Line, LineTranslator, Translation, Unit
from ctx_fairseq.search.searcher import MAX_TOKENS, Searcher
from ctx_fairseq.search.settings import SearchSettings
from ctx_fairseq.search.writers import Summary
from ctx_preprocessing.documents import Documents, Text, speaker_numbers
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath
from ctx_preprocessing.languages import base_language
from ctx_preprocessing.subtitles import refuse_subtitles

from .cache import cached_checkpoint

logger = logging.getLogger(__name__)


class Doubt(NamedTuple):
    """A line whose translation should be checked."""

    row: int  # its index among the lines that were given
    cause: str


class UnitScore(NamedTuple):
    """The pieces of a target unit with its ``</s>``, and their log-probabilities in nats."""

    tokens: list[str]
    log_probs: list[float]


@dataclass
class Translator:
    """A checkpoint or an ensemble, ready to translate. It needs no data folder."""

    task: ContextTranslationTask
    searcher: Searcher
    prefers_own_context: bool = False  # outside the plain search, unless a call names another target context

    @classmethod
    def load(
        cls,
        checkpoints: StrPath | Sequence[StrPath],
        *,
        source_lang: str | None = None,
        target_lang: str | None = None,
        cpu: bool = False,
        precision: str = "auto",
        context: str | None = None,
        max_tokens: int = MAX_TOKENS,
        batch_size: int | None = None,
        attention_layer: int | None = None,
        **search: Any,
    ) -> "Translator":
        """``checkpoints`` is a path, several joined by ``:``, or a list. ``search`` takes `SearchSettings`' fields.

        With both languages, it may also be a Hugging Face model's name or folder, which is imported once and cached.
        """
        settings = SearchSettings(**search)
        if max_tokens < 1 or (batch_size is not None and batch_size < 1):
            raise InputError("--max-tokens and --batch-size must be 1 or more")
        if isinstance(checkpoints, str | os.PathLike) and source_lang and target_lang and is_hugging_face(checkpoints):
            checkpoints, context = cached_checkpoint(os.fspath(checkpoints), source_lang, target_lang, context), None
        task = ContextTranslationTask.for_checkpoints(context, precision)
        models, _ = checkpoint_utils.load_model_ensemble(checkpoint_paths(checkpoints), task=task)
        own = task.lexicon.source_lang, task.lexicon.target_lang
        for flag, given, language in zip(("-s", "-t"), (source_lang, target_lang), own, strict=True):
            if given and base_language(given) != base_language(language):
                raise InputError(f"{flag} {given}: this model translates from {own[0]} to {own[1]}")
        _refuse_free_context(task.window, search)
        for model in models:
            model.to("cuda" if torch.cuda.is_available() and not cpu else "cpu").eval()
            if attention_layer is not None:
                contract_of(model).set_attention_layer(attention_layer)
        searcher = replace(task.build_searcher(models, settings), max_tokens=max_tokens, batch_size=batch_size)
        # A briefly tuned model often loses a break when it writes the whole window, and the line then gets no context.
        prefers_own = task.lexicon.is_pretrained and task.window.target > 1 and "target_context" not in search
        return cls(task, searcher, prefers_own)

    def __post_init__(self) -> None:
        self._source, self._target = Codec.pair(self.task.lexicon, self.searcher.framing)

    @property
    def window(self) -> Window:
        return self.searcher.framing.window

    @property
    def source_lang(self) -> str:
        return self.task.lexicon.source_lang

    @property
    def target_lang(self) -> str:
        return self.task.lexicon.target_lang

    @property
    def tokenizer(self) -> str | None:
        """The kind of tokenization that makes the pieces of `score`; None for a model that takes segmented text."""
        return self._target.pipeline.kind if self._target.pipeline else None

    def translate(self, lines: Text, **options: Any) -> list[str]:
        """One translation per line. A blank line ends a document, and stays blank. See `stream` for ``options``."""
        return list(self.stream(lines, **options))

    def stream(
        self,
        lines: Text,
        *,
        references: Text | None = None,
        dump: IO[str] | None = None,
        doubts: list[Doubt] | None = None,
        name: str | None = None,
        speakers: Sequence[str] | None = None,
        split_sentences: bool = False,
        plain: bool = False,
        documents: Sequence[str] | None = None,
        line_numbers: Sequence[int] | None = None,
        **search: Any,
    ) -> Iterator[str]:
        """Yield the translation of each line as it is done. All the input is checked before any is translated.

        Args:
            lines: A list of lines, a `pathlib.Path` or `Documents`. The labels beside a file are read with it.
            references: A translation of each line, for ``target_context="reference"``.
            dump: An open file, which gets the attention of each line that is not blank.
            doubts: A list, which gets a `Doubt` for each line that should be checked.
            name: What messages call the input. They count its lines from 1, or by ``line_numbers``.
            speakers: A label for each line, for a model with speaker tags.
            split_sentences: Translate sentence by sentence even if the model was trained on longer units.
            plain: Give the model each line as it is and change nothing in its answer, as fairseq's programs do.
            documents: A label for each line. A change of label ends a document, as a blank line does.
            search: Changes to `SearchSettings` for this call.
        """
        layer = self._layer(search, plain, split_sentences)
        given: dict[str, Any] = {"name": name, "speakers": speakers, "labels": documents, "origins": line_numbers}
        text = _documents(lines, name or "input", self.window.reads_speakers and speakers is None)
        text = replace(text, **{key: value for key, value in given.items() if value is not None})
        prepared, places = _prepared(layer, text, references)
        speakers = text.speakers if self.window.reads_speakers else speakers
        labels = checked_speakers(speakers, len(prepared), self.window, text.name)
        units: list[Unit] = []
        wanted: set[int] = set()
        for row, depth in zip(text.rows, text.depths, strict=True):
            units += [Unit()] * (depth == 0 and row > 0)
            wanted.update(range(len(units), len(units) + len(prepared[row].units)))
            units += [unit._replace(speaker=labels[row]) for unit in prepared[row].units]
        if self.window.has_context and len(wanted) == len(text) > 2 and not any(text.depths):
            logger.warning(
                "%s: no line gets context, since blank lines or labels make each a document of its own", text.name
            )

        ids = enumerate(text.docs)
        found = _counted(layer.translate(prepared, units, wanted, dump is not None), places, doubts)
        for translation, line in zip(found, prepared, strict=True):
            if dump is not None and line.layout:
                known = dict(zip(("id", "doc"), next(ids), strict=True), source_text=" ".join(line.text.split()))
                dump.write(layer.formatter.line(translation.windows, translation.text, translation.fallback, **known))
            yield translation.text

    def translate_after(
        self,
        lines: Text,
        contexts: Sequence[Sequence[int]],
        *,
        references: Text | None = None,
        doubts: list[Doubt] | None = None,
        name: str = "input",
        following: Sequence[Sequence[int]] | None = None,
        speakers: Sequence[Sequence[str]] | None = None,
        rows: Sequence[int] | None = None,
        split_sentences: bool = False,
        plain: bool = False,
        **search: Any,
    ) -> Iterator[str]:
        """Like `stream`, but with context of your choice: ``contexts`` has each line's earlier lines, as indices.

        ``following`` does the same for the lines after it. ``speakers`` has a list for each line, with the labels of
        its context, of itself and of what follows. With ``rows``, only those lines are translated, and the three lists
        have an entry for each of them.
        """
        layer = self._layer(search, plain, split_sentences)
        text = _documents(lines, name)
        name, (prepared, places) = text.name, _prepared(layer, text, references)
        check_speakers_are_known(self.window, speakers is not None, False, name)
        units: list[Unit] = []  # a small document for each line
        wanted: set[int] = set()
        rows = range(len(prepared)) if rows is None else rows
        for at, (row, before, after) in enumerate(zip(rows, contexts, following or [()] * len(rows), strict=True)):
            if not all(0 <= other < len(prepared) and prepared[other].layout for other in (*before, *after)):
                raise InputError(f"{name}:{row + 1}: its context must be indices of lines that are not blank")
            window = [prepared[other].units for other in (*before, row, *after)]
            if speakers is not None:
                labels = checked_speakers(speakers[at], len(window), self.window, f"the window of {name}:{row + 1}")
                window = [[unit._replace(speaker=labels[n]) for unit in line] for n, line in enumerate(window)]
            earlier = [*chain.from_iterable(window[: len(before)])]
            units += earlier[max(len(earlier) - self.window.source + 1, 0) :]
            wanted.update(range(len(units), len(units) + len(prepared[row].units)))
            units += [*chain.from_iterable(window[len(before) :]), Unit()]
        found = layer.translate([prepared[row] for row in rows], units, wanted)
        yield from (one.text for one in _counted(found, [places[row] for row in rows], doubts))

    def score(self, windows: Iterable[TextWindow | tuple[Sequence[Any], Sequence[Any]]]) -> list[UnitScore]:
        """Score translations in context. A window is a pair (source units, target units), each oldest first.

        For each, the result has the pieces of the last target unit and their log-probabilities in nats.

        A `TextWindow` in place of a pair can also bring following units and speakers. The two sides may hold any
        numbers of units; what lies beyond the model's window is left out.
        """
        framing, requests, targets, currents = self.searcher.framing, [], [], []
        sources: dict[str, Tokens] = {}  # candidates share their source and their context, which are split only once
        units: dict[str, Tokens] = {}
        for number, given in enumerate(windows, 1):
            sides = (given.source, given.target) if isinstance(given, TextWindow) else given
            if len(sides) != 2 or any(isinstance(side, str) or not side for side in sides):
                raise InputError(f"window {number}: each side is a list of one or more units")
            window = (given if isinstance(given, TextWindow) else TextWindow(*given)).limited(self.window)
            for unit in window.target:
                if repr(unit) not in units:
                    units[repr(unit)] = self._target.encode(unit, f"target {number}")
            if (key := repr([window.source, window.following, window.speakers])) not in sources:
                sources[key] = self._source_window(window, f"source {number}")
            wanted = [units[repr(unit)] for unit in window.target]
            ids = join_window(wanted, framing.target, framing.max_target).ids
            prefix = ids[: len(ids) - len(wanted[-1].ids)]
            requests.append(Request(sources[key], prefix=prefix))
            targets.append(ids)
            currents.append(wanted[-1])
        plain = replace(self.searcher, settings=SearchSettings(coverage_penalty=0, overattention_penalty=0))
        return [
            UnitScore(framing.target.pieces(current), hypothesis.log_probs[-len(current.ids) :].tolist())
            for current, hypothesis in zip(currents, plain.force(requests, targets), strict=True)
        ]

    def _source_window(self, window: TextWindow, where: str) -> Tokens:
        units = [self._source.encode(unit, where) for unit in (*window.source, *window.following)]
        if len(window.speakers) not in (0, len(units)):
            raise InputError(f"{where}: {len(window.speakers)} speakers for {len(units)} units")
        speakers = speaker_numbers(window.speakers) if window.speakers else None
        document = Windows(self.searcher.framing, UnitList(units), None, np.zeros(1, dtype=np.int64), speakers=speakers)
        return document.source(len(window.source) - 1)

    def _layer(self, search: dict[str, Any], plain: bool, split_sentences: bool) -> LineTranslator:
        _refuse_free_context(self.window, search)
        refuse_unknown_pair(self.searcher.models, self.task.lexicon)
        if plain and split_sentences:
            raise InputError("--plain takes each line as one unit, so it conflicts with --split-sentences")
        if self.prefers_own_context and not plain:
            search = {"target_context": "own", **search}
        searcher = replace(self.searcher, settings=replace(self.searcher.settings, **search))
        return LineTranslator(searcher, self.task.lexicon, self.task.identity.sentences, plain, split_sentences)


def _documents(lines: Text, name: str, speakers: bool = False) -> Documents:
    if isinstance(lines, str):
        raise TypeError("translate takes a list of lines, or a file as a pathlib.Path, not one string")
    text = Documents.of(lines, name, speakers=speakers)
    if isinstance(lines, os.PathLike):
        refuse_subtitles(text.lines, text.name)
    return text


def _prepared(layer: LineTranslator, text: Documents, references: Text | None) -> tuple[list[Line], list[str]]:
    """The lines, split and encoded, and what messages call each."""
    if (references is None) == (layer.searcher.settings.target_context == "reference"):
        raise InputError("--target-context reference and --reference go together: give both or neither")
    targets = None if references is None else _documents(references, "reference").lines
    if targets is not None and len(targets) != len(text.lines):
        raise InputError(f"{len(text.lines):,} lines to translate, but {len(targets):,} lines of reference")
    places = [f"{text.name}:{number}" for number in text.origins or range(1, len(text.lines) + 1)]
    return layer.prepare(text.lines, places, targets), places


def _counted(found: Iterable[Translation], places: list[str], doubts: list[Doubt] | None) -> Iterator[Translation]:
    """Pass the translations on, note the doubtful ones, and close with their count."""
    summary = Summary()
    for index, (translation, where) in enumerate(zip(found, places, strict=True)):
        if translation.text:
            summary.add(translation.faults, translation.fallback, where)
        if translation.faults and doubts is not None:
            doubts.append(Doubt(index, "; ".join(map(str, translation.faults))))
        yield translation
    summary.report("; --doubts FILE lists them" * (doubts is None))


def _refuse_free_context(window: Window, search: dict[str, Any]) -> None:
    if window.marker == UNMARKED and window.target > 1 and search.get("target_context") == "free":
        raise InputError("--target-context free needs breaks, and this model has --context-marker none; use own")
