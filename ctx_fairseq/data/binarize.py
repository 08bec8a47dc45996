"""From a spool to the files of one side: what each distinct word becomes is worked out once, then gathered."""

from array import array
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ctx_preprocessing.tokenization import Tokenization

from .indexed import RowWriter
from .lexicon import EOS, SPECIAL_SYMBOLS, UNK
from .spool import Spool, Stages
from .units import spellings_prefix


class _Table:
    """A run of integers for each code."""

    def __init__(self) -> None:
        self.values, self._bounds = array("i"), array("q", [0])

    def put(self, code: int, run: Iterable[int]) -> None:
        """Codes come in rising order; those that are skipped get empty runs."""
        self._bounds.extend([len(self.values)] * (code + 1 - len(self._bounds)))
        self.values.extend(run)
        self._bounds.append(len(self.values))

    def expand(self, codes: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Replace each code by its run. Returns the values, and the new length of each line."""
        bounds = np.asarray(self._bounds)
        widths = bounds[codes + 1] - bounds[codes]
        places = np.concatenate(([0], np.cumsum(widths)))
        values = np.asarray(self.values)[np.repeat(bounds[codes] - places[:-1], widths) + np.arange(places[-1])]
        return values, np.diff(places[np.cumsum(lengths)], prepend=0)


def binarize(spool: Spool, pipeline: Tokenization | None, symbols: list[str], prefix: Path) -> tuple[int, int]:
    """Write the ids, and the spellings if any piece is unknown. Returns the numbers of pieces and of unknown ones."""
    known = {symbol: number for number, symbol in enumerate(symbols) if symbol not in SPECIAL_SYMBOLS}
    stages, ids, spellings = Stages(pipeline), _Table(), _Table()
    total = unknown = 0
    for code, word, starts_sentence, count in spool.types():
        pieces = stages.pieces(word, starts_sentence)
        missing = [piece + " " for piece in pieces if piece not in known]
        ids.put(code, [known.get(piece, UNK) for piece in pieces])
        spellings.put(code, "".join(missing).encode())
        total += count * len(pieces)
        unknown += count * len(missing)

    writer = RowWriter(prefix, len(symbols))
    for chunk in spool.chunks():
        values, sizes = ids.expand(*chunk)
        writer.add(np.insert(values, np.cumsum(sizes), EOS), sizes + 1)
    writer.finish()
    if unknown:
        writer = RowWriter(spellings_prefix(prefix), 256)
        for chunk in spool.chunks():
            writer.add(*spellings.expand(*chunk))
        writer.finish()
    return total, unknown
