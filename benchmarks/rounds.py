"""Timing in rounds. The systems take turns, so that a slow spell of the machine falls on both sides of a ratio."""

import logging
import multiprocessing
import pickle
import statistics
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from tqdm import trange

_job: Callable[[], float]  # in a process that `in_own_process` started


def take_turns(jobs: Mapping[str, Callable[[], float]], repeats: int) -> dict[str, list[float]]:
    """What each job returns in each round. Every other round runs in reverse order."""
    results: dict[str, list[float]] = {name: [] for name in jobs}
    for number in trange(repeats, desc="rounds", leave=False, disable=None):
        for name in list(jobs)[:: -1 if number % 2 else 1]:
            results[name].append(jobs[name]())
    return results


def in_own_process(make_job: Callable[..., Callable[[], float]], *arguments: Any) -> Callable[[], float]:
    """The job ``make_job(*arguments)``, made and run in a new process.

    Our training changes how its process allocates memory, and a peer has to run as its own users run it.
    """
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    # Pickled here: if the pool's thread copied tensors, it would start a second OpenMP team, which slows the first.
    pool.submit(_make_job, pickle.dumps((make_job, arguments))).result()
    return lambda: pool.submit(_run_job).result()


def _make_job(pickled: bytes) -> None:
    global _job
    logging.disable(logging.INFO)
    make_job, arguments = pickle.loads(pickled)
    _job = make_job(*arguments)


def _run_job() -> float:
    return _job()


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
