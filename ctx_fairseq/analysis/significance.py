"""The statistical tests and intervals."""

import math
from dataclasses import dataclass

import numpy as np

SEED = 12345  # sacrebleu's


def chi_square(right_a: int, right_b: int, total: int) -> tuple[float, float]:
    """The paper's test of two systems with ``total`` cases each: the statistic, without Yates' correction, and p."""
    right = right_a + right_b
    if right in (0, 2 * total):
        return 0.0, 1.0
    statistic = 2 * total * (right_a - right_b) ** 2 / (right * (2 * total - right))
    return statistic, math.erfc(math.sqrt(statistic / 2))


def mcnemar(only_a: int, only_b: int) -> float:
    """McNemar's exact two-sided p, from the numbers of cases that only one of two systems got right."""
    n = only_a + only_b
    tail, term = 0, 1
    for k in range(min(only_a, only_b) + 1):
        tail += term
        term = term * (n - k) // (k + 1)
    return min(1.0, 2 * tail / 2**n)


def resampled_sums(statistics: np.ndarray, samples: int, seed: int = SEED) -> np.ndarray:
    """Draw the rows of [units, columns] with replacement and sum them: [samples, columns].

    These are sacrebleu's draws, made one sample at a time so that memory stays that of the input.
    """
    rng, units = np.random.default_rng(seed), len(statistics)
    values = statistics.astype(np.float64)
    return np.array([np.bincount(rng.choice(units, units), minlength=units) @ values for _ in range(samples)])


def paired_bootstrap_p(difference: float, resampled_differences: np.ndarray) -> float:
    """sacrebleu's p-value, except that equal scores give 1, where sacrebleu gives its smallest possible value."""
    if difference == 0:
        return 1.0
    spread = np.abs(resampled_differences)
    return float((np.sum(spread - spread.mean() > abs(difference)) + 1) / (len(spread) + 1))


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% confidence interval."""

    value: float
    low: float
    high: float


def ratio_estimate(sums: np.ndarray, counts: np.ndarray, samples: int = 1000) -> Estimate:
    """sum(sums) / sum(counts), with a percentile interval from resampling the units. Every count is positive."""
    resampled = resampled_sums(np.column_stack([sums, counts]), samples)
    low, high = np.percentile(resampled[:, 0] / resampled[:, 1], [2.5, 97.5])
    return Estimate(float(sums.sum() / counts.sum()), float(low), float(high))


def wilson_interval(right: int, total: int) -> Estimate:
    """A proportion with Wilson's score interval."""
    z2 = 1.959964**2
    middle = (right + z2 / 2) / (total + z2)
    half = math.sqrt(z2 * (right * (total - right) / total + z2 / 4)) / (total + z2)
    return Estimate(right / total, max(0.0, middle - half), min(1.0, middle + half))
