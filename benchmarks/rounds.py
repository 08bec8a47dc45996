"""Timing in rounds. The systems take turns, so that a slow spell of the machine falls on both sides of a ratio."""

import statistics
from collections.abc import Callable, Mapping, Sequence

from tqdm import trange


def take_turns(jobs: Mapping[str, Callable[[], float]], repeats: int) -> dict[str, list[float]]:
    """What each job returns in each round. Every other round runs in reverse order."""
    results: dict[str, list[float]] = {name: [] for name in jobs}
    for number in trange(repeats, desc="rounds", leave=False, disable=None):
        for name in list(jobs)[:: -1 if number % 2 else 1]:
            results[name].append(jobs[name]())
    return results


def ratios(values: Sequence[float], baseline: Sequence[float]) -> list[float]:
    return [value / base for value, base in zip(values, baseline, strict=True)]


def spread(values: Sequence[float], form: str) -> str:
    """The median, and the lowest and highest value."""
    median = form.format(statistics.median(values))
    return median if len(values) == 1 else f"{median} ({form.format(min(values))} to {form.format(max(values))})"


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("   ".join(map(str.ljust, row, widths)).rstrip(), flush=True)
