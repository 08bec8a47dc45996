"""Counting the outputs that a user should hear about."""

import logging
from dataclasses import dataclass

from .hypothesis import Output

logger = logging.getLogger(__name__)


@dataclass
class Tally:
    units: int = 0
    fallbacks: int = 0
    cut_short: int = 0

    def add(self, output: Output) -> None:
        self.units += 1
        self.fallbacks += output.fallback
        self.cut_short += output.hypothesis.cut_short

    def report(self) -> None:
        if self.fallbacks:
            logger.warning(
                "%d of %d outputs had the wrong number of segments; the last one that is not empty was kept",
                self.fallbacks,
                self.units,
            )
        if self.cut_short:
            logger.warning("%d of %d outputs were cut at the length limit (--max-len-b)", self.cut_short, self.units)
