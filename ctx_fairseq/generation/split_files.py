"""``--output-text`` and ``--dump-attention`` under ``fairseq-generate``, which has no hook at its end."""

from collections.abc import Sequence

from ..data.vocabulary import Tokens
from .dump import DumpFormatter
from .hypothesis import Output
from .ordered_file import OrderedFile
from .passage import Passage
from .tally import Tally


class SplitFiles:
    """Collects the best output of each of a split's ``count`` units, and finishes when the last has come."""

    def __init__(self, count: int, formatter: DumpFormatter, text_path: str | None, dump_path: str | None) -> None:
        self.count, self.formatter, self.tally = count, formatter, Tally()
        self.text = OrderedFile(text_path, count) if text_path else None
        self.dump = OrderedFile(dump_path, count) if dump_path else None

    def add(self, passage: Passage, units: Sequence[int], outputs: Sequence[Output]) -> None:
        windows = passage.windows
        for unit, output in zip(units, outputs, strict=True):
            self.tally.add(output)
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
