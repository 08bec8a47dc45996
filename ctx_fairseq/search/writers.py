"""Writing the search's outputs to files in corpus order, and counting the doubtful lines."""

import logging
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ctx_fairseq.data.lexicon import Tokens
from ctx_preprocessing.doubts import CUT, UNREAD, Fault
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import is_stream, write_text, writing

from .attention_dump import DumpFormatter
from .hypothesis import Output
from .passage import Passage

logger = logging.getLogger(__name__)


class OrderedFile:
    """Takes ``count`` numbered parts in any order, and keeps them on disk. The file appears when the last has come."""

    def __init__(self, path: str, count: int) -> None:
        self.path, self.count = path, count
        self._places: dict[int, tuple[int, int]] = {}
        if Path(path).is_dir():
            raise InputError(f"cannot write {path}: it is a folder")
        with writing(path):  # beside the file, so that an unwritable place fails before the work
            folder = None if is_stream(path) else Path(path).parent
            self._spool = tempfile.TemporaryFile(buffering=0, dir=folder)  # noqa: SIM115

    def put(self, number: int, text: str) -> None:
        data = text.encode()
        self._places[number] = self._spool.seek(0, 2), len(data)
        with writing(self.path):
            while data:
                data = data[self._spool.write(data) :]
        if len(self._places) == self.count:
            with write_text(self.path) as stream:
                for _, (start, size) in sorted(self._places.items()):
                    self._spool.seek(start)
                    stream.write(self._spool.read(size).decode())


def search_faults(output: Output, unread: Sequence[str]) -> list[Fault]:
    """What the search itself knows to be wrong with an output. The model saw the ``unread`` pieces only as <unk>."""
    return [Fault(CUT)] * output.hypothesis.cut_short + [Fault(UNREAD, piece) for piece in unread]


@dataclass
class Summary:
    """Counts doubtful lines, for the one message that closes a translation."""

    lines: int = 0
    doubtful: int = 0
    fallbacks: int = 0
    first: str = ""
    kinds: Counter[str] = field(default_factory=Counter)

    def add(self, faults: Sequence[Fault], fallback: bool, where: str = "") -> None:
        self.lines += 1
        self.fallbacks += fallback
        if faults:
            self.doubtful, self.first = self.doubtful + 1, self.first or where
            self.kinds.update(dict.fromkeys((fault.kind for fault in faults), 1))

    def report(self, advice: str = "") -> None:
        notes = []
        if self.doubtful:
            kinds = ", ".join(f"{kind}: {count:,}" for kind, count in self.kinds.most_common())
            first = f", the first at {self.first}" * bool(self.first)
            notes.append(f"{self.doubtful:,} of {self.lines:,} translations are doubtful ({kinds}){first}{advice}")
        if self.fallbacks:
            notes.append(
                f"{self.fallbacks:,} of {self.lines:,} outputs had the wrong number of segments, "
                "and were translated again without earlier context"
            )
        if notes:
            logger.warning("; ".join(notes))


class SplitFiles:
    """Writes the best output of each of a split's ``count`` units, as text and as a dump, in corpus order."""

    def __init__(self, count: int, formatter: DumpFormatter, text_path: str | None, dump_path: str | None) -> None:
        self.count, self.formatter = count, formatter
        self.text = OrderedFile(text_path, count) if text_path else None
        self.dump = OrderedFile(dump_path, count) if dump_path else None

    def add(self, passage: Passage, units: Sequence[int], outputs: Sequence[Output]) -> None:
        if not (self.text or self.dump):
            return
        windows = passage.windows
        for unit, output in zip(units, outputs, strict=True):
            text = self.formatter.finish(windows.framing.target.pieces(Tokens(output.ids[:-1], {})))
            document = windows.document(unit)
            if self.text:
                starts_document = unit > 0 and windows.doc_starts[document] == unit
                self.text.put(unit, f"\n{text}\n" if starts_document else f"{text}\n")
            if self.dump:
                source = self.formatter.source.join(windows.framing.source.pieces(windows.unit(unit))[:-1])
                window, known = self.formatter.window(windows, unit, output), {"id": unit, "doc": document}
                self.dump.put(unit, self.formatter.line([window], text, output.fallback, **known, source_text=source))
