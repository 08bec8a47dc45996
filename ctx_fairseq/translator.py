"""Translating and scoring raw text from Python."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise
from typing import IO, Any, NamedTuple

import numpy as np
import torch
from fairseq import checkpoint_utils

from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath

from .checkpoints import checkpoint_paths
from .data.context_kinds.speakers import speaker_numbers
from .data.text_windows import TextWindow
from .data.vocabulary import Tokens
from .data.windows import UNMARKED, UnitList, Window, Windows, join_window
from .generation.codec import Codec, warn_about_paragraphs
from .generation.hypothesis import Request
from .generation.lines import EncodedLine, Line, join_sentences, numbered_lines, one_per_line, translate_lines
from .generation.searcher import MAX_TOKENS, Searcher
from .generation.settings import SearchSettings
from .generation.writers import DumpFormatter
from .tasks.adaptation import choose_attention_layer
from .tasks.checks import check_speakers_are_known, checked_speakers
from .tasks.context_translation import ContextTranslationTask

Unit = str | Sequence[str]  # raw text, or subword pieces


class UnitScore(NamedTuple):
    """The pieces of a target unit with its ``</s>``, and their log-probabilities in nats."""

    tokens: list[str]
    log_probs: list[float]


@dataclass
class Translator:
    """A checkpoint or an ensemble, ready to translate. It needs no data folder."""

    task: ContextTranslationTask
    decoder: Searcher

    @classmethod
    def load(
        cls,
        checkpoints: StrPath | Sequence[StrPath],
        *,
        cpu: bool = False,
        precision: str = "auto",
        context: str | None = None,
        max_tokens: int = MAX_TOKENS,
        batch_size: int | None = None,
        attention_layer: int | None = None,
        **search: Any,
    ) -> "Translator":
        """``checkpoints`` is a path, several joined by ``:``, or a list. ``search`` takes `SearchSettings`' fields."""
        settings = SearchSettings(**search)
        if max_tokens < 1 or (batch_size is not None and batch_size < 1):
            raise InputError("--max-tokens and --batch-size must be 1 or more")
        task = ContextTranslationTask.for_checkpoints(context, precision)
        models, _ = checkpoint_utils.load_model_ensemble(checkpoint_paths(checkpoints), task=task)
        _refuse_free_context(task.window, search)
        for model in models:
            model.to("cuda" if torch.cuda.is_available() and not cpu else "cpu").eval()
            if attention_layer is not None:
                choose_attention_layer(model, attention_layer)
        return cls(task, replace(task.build_decoder(models, settings), max_tokens=max_tokens, batch_size=batch_size))

    def __post_init__(self) -> None:
        self._source, self._target = Codec.pair(self.task.lexicon, self.decoder.framing)

    @property
    def window(self) -> Window:
        return self.decoder.framing.window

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

    def translate(
        self,
        lines: Iterable[str],
        *,
        references: Iterable[str] | None = None,
        speakers: Sequence[str] | None = None,
        split_sentences: bool = False,
        **search: Any,
    ) -> list[str]:
        """One translation per line. A blank line ends a document, and stays blank.

        ``search`` changes `SearchSettings` for this call. ``target_context="reference"`` needs ``references``, and a
        model with speaker tags takes a label per line in ``speakers``. With ``split_sentences``, the sentences of a
        line are translated one by one, each in its context, and joined again.
        """
        stream = self.stream(lines, references=references, speakers=speakers, split_sentences=split_sentences, **search)
        return list(stream)

    def stream(
        self,
        lines: Iterable[str],
        *,
        references: Iterable[str] | None = None,
        dump: IO[str] | None = None,
        name: str = "input",
        speakers: Sequence[str] | None = None,
        split_sentences: bool = False,
        documents: Sequence[str] | None = None,
        line_numbers: Sequence[int] | None = None,
        **search: Any,
    ) -> Iterator[str]:
        """Like `translate`, yielding lines as they are done, and writing attention records to ``dump``.

        ``documents`` has a label for each line, and a change of label ends a document as a blank line does.
        All the input is checked before any is translated. Messages call it ``name``, and count its lines from 1 or by
        ``line_numbers``.
        """
        decoder = self._searcher(search, keep_attention=dump is not None)
        source = numbered_lines(lines, name, line_numbers)
        labels = checked_speakers(speakers, len(source), self.window, name)
        source = [line._replace(speaker=label) for line, label in zip(source, labels, strict=True)]
        if not split_sentences:
            warn_about_paragraphs((line.where, line.text) for line in source)
            groups = [[unit] for unit in self._encoded(decoder, source, references)]  # the units of each line
        elif references is None:
            groups = [self._encoded(decoder, line.sentences(), None) for line in source]
        else:
            raise InputError("--split-sentences cannot tell which part of a --reference line goes with which sentence")
        documents = [] if documents is None else one_per_line(documents, len(source), name, "documents")
        for group, (before, label) in zip(groups[1:], pairwise(documents), strict=False):
            if label != before:
                group.insert(0, group[0].boundary())
        texts = self._texts(decoder, list(chain.from_iterable(groups)), dump)
        for group in groups:
            yield join_sentences(islice(texts, len(group)))
        next(texts, None)  # so that it ends, and gives its warnings

    def translate_after(
        self,
        lines: Sequence[str],
        contexts: Sequence[Sequence[int]],
        *,
        references: Iterable[str] | None = None,
        name: str = "input",
        following: Sequence[Sequence[int]] | None = None,
        speakers: Sequence[Sequence[str]] | None = None,
        **search: Any,
    ) -> Iterator[str]:
        """Translate each line after the lines whose indices ``contexts`` gives, in place of those that precede it.

        ``following`` does the same for the lines after it. ``speakers`` has a list for each line, with the labels of
        its context, of itself and of what follows.
        """
        decoder = self._searcher(search)
        units = self._encoded(decoder, numbered_lines(lines, name), references)
        check_speakers_are_known(self.window, speakers is not None, False, name)
        documents: list[EncodedLine] = []  # a small one for each line
        wanted = set()
        for line, (before, after) in enumerate(zip(contexts, following or [()] * len(units), strict=True)):
            if not all(0 <= other < len(units) and not units[other].is_blank for other in (*before, *after)):
                raise InputError(f"{name}:{line + 1}: its context must be indices of lines that are not blank")
            window = [units[other] for other in (*before, line, *after)]
            if speakers is not None:
                labels = checked_speakers(speakers[line], len(window), self.window, f"the window of {name}:{line + 1}")
                window = [unit.spoken_by(label) for unit, label in zip(window, labels, strict=True)]
            wanted.add(len(documents) + len(before))
            documents += [*window, units[line].boundary()]
        for *_, output in translate_lines(decoder, documents, wanted):
            yield self._target.decode(output.ids)

    def score(self, windows: Iterable[tuple[Sequence[Unit], Sequence[Unit]]]) -> list[UnitScore]:
        """Score the last target unit of each (source units, target units), oldest first, given all the others.

        A `TextWindow` is such a pair, and can also bring following units and speakers. The two sides may hold any
        numbers of units; what lies beyond the model's window is left out.
        """
        framing, requests, targets, currents = self.decoder.framing, [], [], []
        for number, given in enumerate(windows, 1):
            if len(given) != 2 or any(isinstance(side, str) or not side for side in given):
                raise InputError(f"window {number}: each side is a list of one or more units")
            window = TextWindow.of(given).limited(self.window)
            wanted = [self._target.encode(unit, f"target {number}") for unit in window.target]
            ids = join_window(wanted, framing.target, framing.max_target).ids
            prefix = ids[: len(ids) - len(wanted[-1].ids)]
            requests.append(Request(self._source_window(window, f"source {number}"), prefix=prefix))
            targets.append(ids)
            currents.append(wanted[-1])
        plain = replace(self.decoder, settings=SearchSettings(coverage_penalty=0, overattention_penalty=0))
        return [
            UnitScore(framing.target.pieces(current), hypothesis.log_probs[-len(current.ids) :].tolist())
            for current, hypothesis in zip(currents, plain.force(requests, targets), strict=True)
        ]

    def _source_window(self, window: TextWindow, where: str) -> Tokens:
        units = [self._source.encode(unit, where) for unit in (*window.source, *window.following)]
        if len(window.speakers) not in (0, len(units)):
            raise InputError(f"{where}: {len(window.speakers)} speakers for {len(units)} units")
        speakers = speaker_numbers(window.speakers) if window.speakers else None
        document = Windows(self.decoder.framing, UnitList(units), None, np.zeros(1, dtype=np.int64), speakers=speakers)
        return document.source(len(window.source) - 1)

    def _searcher(self, search: dict[str, Any], keep_attention: bool = False) -> Searcher:
        _refuse_free_context(self.window, search)
        return replace(self.decoder, settings=replace(self.decoder.settings, **search), keep_attention=keep_attention)

    def _encoded(self, decoder: Searcher, lines: list[Line], references: Iterable[str] | None) -> list[EncodedLine]:
        sources = [self._source.encode(line.text, line.where) for line in lines]
        if (references is None) == (decoder.settings.target_context == "reference"):
            raise InputError("--target-context reference and --reference go together: give both or neither")
        if references is None:
            return list(map(EncodedLine, lines, sources))
        targets = [self._target.encode(line.text, line.where) for line in numbered_lines(references, "reference")]
        if len(targets) != len(lines):
            raise InputError(f"{len(lines):,} lines to translate, but {len(targets):,} lines of reference")
        return list(map(EncodedLine, lines, sources, targets))

    def _texts(self, decoder: Searcher, units: list[EncodedLine], dump: IO[str] | None) -> Iterator[str]:
        """Translate each unit, and write the record of each that is not blank."""
        mode = decoder.settings.target_context
        formatter = DumpFormatter(self.task.lexicon, decoder.framing, mode, self._target.join)
        records, document = 0, -1
        for number, passage, place, output in translate_lines(decoder, units, range(len(units))):
            text = self._target.decode(output.ids)
            if dump is not None and not units[number].is_blank:
                document += number == 0 or units[number - 1].is_blank
                known = {"id": records, "doc": document, "source_text": " ".join(units[number].line.text.split())}
                dump.write(formatter.line(passage.windows, place, output, text, **known))
                records += 1
            yield text


def _refuse_free_context(window: Window, search: dict[str, Any]) -> None:
    if window.marker == UNMARKED and window.target > 1 and search.get("target_context") == "free":
        raise InputError("--target-context free needs breaks, and this model has --context-marker none; use own")
