"""Translating and scoring raw text from Python."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import IO, Any, NamedTuple

import torch
from fairseq import checkpoint_utils

from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath

from .checkpoints import checkpoint_paths
from .data.vocabulary import Tokens
from .data.windows import UnitList, Window, join_window
from .generation.codec import Codec
from .generation.hypothesis import Output, Request
from .generation.passage import Passage
from .generation.searcher import MAX_TOKENS, Searcher
from .generation.settings import SearchSettings
from .generation.writers import DumpFormatter, Tally
from .tasks.context_translation import ContextTranslationTask

Unit = str | Sequence[str]  # raw text, or subword pieces

_CHUNK = 5000  # units that are translated together; memory does not grow beyond them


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
        **search: Any,
    ) -> "Translator":
        """``checkpoints`` is a path, several joined by ``:``, or a list. ``search`` takes `SearchSettings`' fields."""
        settings = SearchSettings(**search)
        if max_tokens < 1 or (batch_size is not None and batch_size < 1):
            raise InputError("--max-tokens and --batch-size must be 1 or more")
        task = ContextTranslationTask.for_checkpoints(context, precision)
        models, _ = checkpoint_utils.load_model_ensemble(checkpoint_paths(checkpoints), task=task)
        for model in models:
            model.to("cuda" if torch.cuda.is_available() and not cpu else "cpu").eval()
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

    def translate(self, lines: Iterable[str], *, references: Iterable[str] | None = None, **search: Any) -> list[str]:
        """One translation per line. A blank line ends a document, and stays blank.

        ``search`` changes `SearchSettings` for this call. ``target_context="reference"`` needs ``references``.
        """
        return list(self.stream(lines, references=references, **search))

    def stream(
        self,
        lines: Iterable[str],
        *,
        references: Iterable[str] | None = None,
        dump: IO[str] | None = None,
        name: str = "input",
        **search: Any,
    ) -> Iterator[str]:
        """Like `translate`, yielding lines as they are done, and writing attention records to ``dump``.

        All the input is checked before any is translated; errors call it ``name``.
        """
        if isinstance(lines, str):
            raise TypeError("translate takes a list of lines, not one string")
        settings = replace(self.decoder.settings, **search)
        decoder = replace(self.decoder, settings=settings, keep_attention=dump is not None)
        lines = list(lines)
        units = self._sources(lines, name)
        targets = self._references(references, len(units), settings)
        formatter = DumpFormatter(self.task.lexicon, decoder.framing, settings.target_context, self._target.join)
        records, document = 0, -1
        for number, passage, unit, output in _translated(decoder, units, targets, range(len(units))):
            text = self._target.decode(output.ids)
            if dump is not None and not passage.is_blank(unit):
                document += number == 0 or len(units[number - 1].ids) == 1
                known = {"id": records, "doc": document, "source_text": " ".join(lines[number].split())}
                dump.write(formatter.line(passage.windows, unit, output, text, **known))
                records += 1
            yield text

    def translate_after(
        self,
        lines: Sequence[str],
        contexts: Sequence[Sequence[int]],
        *,
        references: Iterable[str] | None = None,
        name: str = "input",
        **search: Any,
    ) -> Iterator[str]:
        """Translate each line after the lines whose indices ``contexts`` gives, in place of those that precede it."""
        decoder = replace(self.decoder, settings=replace(self.decoder.settings, **search))
        units, targets = self._sources(lines, name), self._references(references, len(lines), decoder.settings)
        order: list[int] = []  # a small document for each line; -1 is the blank line that ends it
        wanted = set()
        for line, before in zip(range(len(lines)), contexts, strict=True):
            if not all(0 <= other < len(units) and len(units[other].ids) > 1 for other in before):
                raise InputError(f"{name}:{line + 1}: its context must be indices of lines that are not blank")
            order += [*before, line, -1]
            wanted.add(len(order) - 2)
        units.append(self._source.encode("", name))
        if targets is not None:
            targets.append(self._target.encode("", name))
            targets = [targets[line] for line in order]
        for *_, output in _translated(decoder, [units[line] for line in order], targets, wanted):
            yield self._target.decode(output.ids)

    def score(self, windows: Iterable[tuple[Sequence[Unit], Sequence[Unit]]]) -> list[UnitScore]:
        """Score the last target unit of each (source units, target units), oldest first, given all the others.

        The two sides may hold any numbers of units; what lies beyond the model's window is left out.
        """
        framing, requests, targets, currents = self.decoder.framing, [], [], []
        for number, (source, target) in enumerate(windows, 1):
            if any(isinstance(side, str) or not side for side in (source, target)):
                raise InputError(f"window {number}: each side is a list of one or more units")
            sources = [self._source.encode(unit, f"source {number}") for unit in source[-self.window.source :]]
            wanted = [self._target.encode(unit, f"target {number}") for unit in target[-self.window.target :]]
            ids = join_window(wanted, framing.target, framing.max_target).ids
            prefix = ids[: len(ids) - len(wanted[-1].ids)]
            requests.append(Request(join_window(sources, framing.source, framing.max_source), prefix=prefix))
            targets.append(ids)
            currents.append(wanted[-1])
        plain = replace(self.decoder, settings=SearchSettings(coverage_penalty=0, overattention_penalty=0))
        return [
            UnitScore(framing.target.pieces(current), hypothesis.log_probs[-len(current.ids) :].tolist())
            for current, hypothesis in zip(currents, plain.force(requests, targets), strict=True)
        ]

    def _sources(self, lines: Sequence[str], name: str) -> list[Tokens]:
        return [self._source.encode(line, f"{name}:{number}") for number, line in enumerate(lines, 1)]

    def _references(self, lines: Iterable[str] | None, count: int, settings: SearchSettings) -> list[Tokens] | None:
        if (lines is None) == (settings.target_context == "reference"):
            raise InputError("--target-context reference and --reference go together: give both or neither")
        if lines is None:
            return None
        units = [self._target.encode(line, f"reference:{number}") for number, line in enumerate(lines, 1)]
        if len(units) != count:
            raise InputError(f"{count:,} lines to translate, but {len(units):,} lines of reference")
        return units


def _translated(
    decoder: Searcher, units: list[Tokens], references: list[Tokens] | None, wanted: Container[int]
) -> Iterator[tuple[int, Passage, int, Output]]:
    """Each wanted unit's index, its passage, its place there and its best output. The others serve as context."""
    tally, passage = Tally(), None
    for start in range(0, len(units), _CHUNK):
        passage = Passage.of(decoder.framing, units[start : start + _CHUNK], after=passage)
        if references is not None:
            passage.references = UnitList(references[start - passage.first : start + _CHUNK])
        places = {number: unit for number, unit in enumerate(passage.units, start) if number in wanted}
        results = passage.translate(decoder, list(places.values()))
        for (number, unit), (output, *_) in zip(places.items(), results, strict=True):
            if not passage.is_blank(unit):
                tally.add(output)
            yield number, passage, unit, output
    tally.report()
