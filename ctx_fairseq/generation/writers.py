"""What is written about the search's outputs: the attention dump, files in corpus order, and warnings."""

import json
import logging
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import write_text
from ctx_preprocessing.stored import newest

from ..data.lexicon import UNK, Lexicon
from ..data.vocabulary import Tokens
from ..data.windows import Framing, Windows
from .codec import Codec
from .hypothesis import Output
from .passage import Passage

logger = logging.getLogger(__name__)

DECIMALS = 5


class DumpFormatter:
    """Makes the records of an attention dump. ``finish`` turns the target's pieces into text."""

    def __init__(
        self, lexicon: Lexicon, framing: Framing, target_context: str, finish: Callable[[Sequence[str]], str]
    ) -> None:
        self.framing, self.finish = framing, finish
        self.source = Codec.pair(lexicon, framing)[0]
        self.constants = {
            "format_version": newest("dump"),
            "context": str(framing.window),
            "context_marker": framing.window.marker,
            **framing.window.settings,
            "source_lang": lexicon.source_lang,
            "target_lang": lexicon.target_lang,
            **({"tokenizer": lexicon.target_pipeline.kind} if lexicon.target_pipeline else {}),
            **({"target_context": target_context} if framing.window.target > 1 else {}),
        }

    def line(self, windows: Windows, unit: int, output: Output, text: str, **known: Any) -> str:
        """One record. ``known`` has its ``id`` and ``doc``, and its ``source_text`` if the raw line is at hand."""
        hypothesis = output.hypothesis
        assert hypothesis.attention is not None
        source = self.framing.source.pieces(windows.source(unit, output.context))
        target = self.framing.target.pieces(Tokens(hypothesis.ids, {}))
        record = {
            **known,
            "source": source,
            "source_segment": windows.segments(unit, output.context),
            "target": target,
            "target_segment": output.segment_numbers(),
            "text": text,
            **self.constants,
        }
        if "source_text" not in known:
            record["source_text"] = self.source.join(self.framing.source.pieces(windows.unit(unit))[:-1])
        if self.framing.window.target > 1:
            earlier = [self.finish(target[part.start : part.stop]) for part in output.segments[:-1] if part]
            record.update(window_text=" ".join([*earlier, text]), fallback=output.fallback)
        record["attention"] = hypothesis.attention.astype(np.float64).round(DECIMALS).tolist()
        return json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n"


class OrderedFile:
    """Parts wait in a nameless spool file. The file itself appears, whole, when the last of ``count`` has come."""

    def __init__(self, path: str, count: int) -> None:
        self.path, self.count = path, count
        if Path(path).is_dir():
            raise InputError(f"cannot write {path}: it is a folder")
        is_stream = Path(path).exists() and not Path(path).is_file()
        try:  # beside the file, so that an unwritable place fails before the work
            self._spool = tempfile.TemporaryFile(buffering=0, dir=None if is_stream else Path(path).parent)  # noqa: SIM115
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None
        self._places: dict[int, tuple[int, int]] = {}

    def put(self, number: int, text: str) -> None:
        data = text.encode()
        self._places[number] = self._spool.seek(0, 2), len(data)
        try:
            while data:
                data = data[self._spool.write(data) :]
        except OSError as error:
            raise InputError(f"cannot write {self.path}: {error.strerror}") from None
        if len(self._places) == self.count:
            with write_text(self.path) as stream:
                for _, (start, size) in sorted(self._places.items()):
                    self._spool.seek(start)
                    stream.write(self._spool.read(size).decode())


@dataclass
class Tally:
    """Counts the outputs that a user should hear about, and says where one of each kind is."""

    units: int = 0
    fallbacks: int = 0
    cut_short: int = 0
    with_unknown: int = 0  # outputs that hold <unk>
    unread: Counter[str] = field(default_factory=Counter)  # source pieces that the model saw only as <unk>
    _first: dict[str, str] = field(default_factory=dict)

    def add(self, output: Output, where: str = "", unread: Sequence[str] = ()) -> None:
        self.units += 1
        self.unread.update(unread)
        self.fallbacks += output.fallback
        self.cut_short += output.hypothesis.cut_short
        self.with_unknown += UNK in output.ids
        for kind in ("fallbacks", "cut_short", "with_unknown", "unread"):
            if where and getattr(self, kind) and kind not in self._first:
                self._first[kind] = f"; one is at {where}"

    def report(self) -> None:
        for kind, what in (
            ("fallbacks", "had the wrong number of segments, and were translated again without earlier context"),
            ("cut_short", "were cut at the length limit (--max-len-b)"),
            ("with_unknown", "hold <unk>, a word outside the model's vocabulary (--unkpen 100 avoids it)"),
        ):
            if count := getattr(self, kind):
                logger.warning("%d of %d outputs %s%s", count, self.units, what, self._first.get(kind, ""))
        if self.unread:
            commonest = ", ".join(f"{piece[:30]!r} ({count})" for piece, count in self.unread.most_common(5))
            message = "%d source pieces are outside the model's vocabulary, so it could not read them: %s%s"
            logger.warning(message, self.unread.total(), commonest, self._first.get("unread", ""))


class SplitFiles:
    """Collects the best output of each of a split's ``count`` units, and finishes when the last has come.

    ``counts_unread`` is for a model that cannot read the source pieces outside its vocabulary.
    """

    def __init__(
        self,
        count: int,
        formatter: DumpFormatter,
        text_path: str | None,
        dump_path: str | None,
        counts_unread: bool = False,
    ) -> None:
        self.counts_unread = counts_unread
        self.count, self.formatter, self.tally = count, formatter, Tally()
        self.text = OrderedFile(text_path, count) if text_path else None
        self.dump = OrderedFile(dump_path, count) if dump_path else None

    def add(self, passage: Passage, units: Sequence[int], outputs: Sequence[Output]) -> None:
        windows = passage.windows
        for unit, output in zip(units, outputs, strict=True):
            self.tally.add(output, f"id {unit}", windows.source_units.spellings(unit) if self.counts_unread else ())
            if not (self.text or self.dump):
                continue
            text = self.formatter.finish(windows.framing.target.pieces(Tokens(output.ids[:-1], {})))
            document = windows.document(unit)
            if self.text:
                starts_document = unit > 0 and windows.doc_starts[document] == unit
                self.text.put(unit, f"\n{text}\n" if starts_document else f"{text}\n")
            if self.dump:
                self.dump.put(unit, self.formatter.line(windows, unit, output, text, id=unit, doc=document))
        if self.tally.units == self.count:
            self.tally.report()
