"""Which implementation a model computes with, and in which precision it multiplies matrices."""

from dataclasses import dataclass

from ctx_preprocessing.errors import InputError

PRECISIONS = ("auto", "fp32", "bf16")


@dataclass
class Arithmetic:
    """One instance is shared by all the parts of a model."""

    plain: bool = False
    precision: str = "auto"

    def set_precision(self, precision: str) -> None:
        if precision not in PRECISIONS:
            raise InputError(f"--precision {precision}: choose one of {', '.join(PRECISIONS)}")
        if self.plain and precision == "bf16":
            raise InputError("--precision bf16 needs the fast path: leave out --plain-lstm, or use fp32")
        self.precision = precision
