"""The statistical tests and intervals.

A difference between two systems is uncertain for two reasons: other test items would give another result, and so
would other training seeds. `Runs` holds what is known of both, and `difference` adds them up.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from statistics import NormalDist

import numpy as np
from sacrebleu.significance import estimate_ci

SEED = 12345  # sacrebleu's
ALPHA = 0.05  # a p-value below this is significant
POWER = 0.8  # a test "could have found" a gain if it would do so this often
MIN_DOCUMENTS = 20  # with fewer, resampling them understates the variance


def chi_square(right_a: int, right_b: int, total: int) -> tuple[float, float]:
    """The paper's test of two systems with ``total`` cases each: the statistic, without Yates' correction, and p."""
    right = right_a + right_b
    if right in (0, 2 * total):
        return 0.0, 1.0
    statistic = 2 * total * (right_a - right_b) ** 2 / (right * (2 * total - right))
    return statistic, math.erfc(math.sqrt(statistic / 2))


def mcnemar(only_a: int, only_b: int) -> float:
    """McNemar's exact two-sided p, from the numbers of cases that only one of two systems got right."""
    return exact_p(np.repeat([1, -1], [only_a, only_b]))


def exact_p(leads: np.ndarray) -> float:
    """The two-sided p of a sum of whole numbers, if each was as likely to have the other sign.

    ``leads`` has, for each item or document, how many more cases one system got right than the other. Where all are
    1, 0 or -1, this is McNemar's test.
    """
    smaller_side = int(min(leads[leads > 0].sum(), -leads[leads < 0].sum()))
    chances = np.zeros(smaller_side + 1)  # of each sum that one side could get, up to the one that it got
    chances[0] = 1
    for lead in np.abs(leads[leads != 0]).astype(int).tolist():
        chances /= 2
        chances[lead:] += chances[:-lead].copy()
    return min(1.0, 2 * float(chances.sum()))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction: of the tests whose corrected p is below 0.05, any is false in at most 5% of evaluations."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return corrected.clip(max=1).tolist()


def paired_bootstrap_p(difference: float, resampled_differences: np.ndarray) -> float:
    """sacrebleu's p-value, except that equal scores give 1, where sacrebleu gives its smallest possible value."""
    if difference == 0:
        return 1.0
    spread = np.abs(resampled_differences)
    return float((np.sum(spread - spread.mean() > abs(difference)) + 1) / (len(spread) + 1))


def ratio(totals: list[float]) -> float:
    """The score of statistics that are a sum and a count."""
    return totals[0] / totals[1] if totals[1] else 0.0


def percentage(totals: list[float]) -> float:
    """The score of statistics that are a number of cases, and the number that they are counted among."""
    return 100 * ratio(totals)


@dataclass(frozen=True, eq=False)
class Runs:
    """A system's statistics on each test item in each of its runs. ``score`` turns their sum into a score."""

    statistics: np.ndarray  # [runs, items, columns]
    score: Callable[[list[float]], float] = percentage
    samples: int = 0  # of the bootstrap; 0 for no tests

    def grouped(self, groups: Sequence[int] | np.ndarray) -> "Runs":
        """With the items of each group, such as a document, added up into one. A group's items are neighbours."""
        starts = np.flatnonzero(np.diff(groups, prepend=-1))
        return replace(self, statistics=np.add.reduceat(self.statistics, starts, axis=1))

    @cached_property
    def scores(self) -> np.ndarray:
        return np.array([self.score(totals) for totals in self.statistics.sum(axis=1).tolist()])

    @cached_property
    def resampled(self) -> np.ndarray:
        """The mean score on each bootstrap sample of the items. All systems get the same draws, which pairs tests."""
        values = self.statistics.astype(np.float64)
        draws = np.array_split(_draws(values.shape[1], self.samples), 1 + self.samples // 50)  # so memory stays small
        sums = np.concatenate([some @ values for some in draws], axis=1)  # [runs, samples, columns]
        return np.mean([list(map(self.score, run)) for run in sums.tolist()], axis=0)

    @property
    def mean(self) -> float:
        return float(self.scores.mean())

    @property
    def sd(self) -> float | None:
        """The standard deviation between the runs; None for one run."""
        return float(self.scores.std(ddof=1)) if len(self.scores) > 1 else None

    @property
    def half_interval(self) -> float | None:
        """Half the 95% interval of the mean: sacrebleu's for one run, and with the seeds' part for several."""
        if not self.samples:
            return None
        if self.sd is None:
            return float(estimate_ci(self.resampled)[1])
        runs = len(self.scores)
        return _with_seeds(self.mean, self.resampled.std(), self.sd**2 / runs, runs - 1).high - self.mean


@lru_cache(maxsize=4)
def _draws(items: int, samples: int) -> np.ndarray:
    """How often sacrebleu's bootstrap draws each item in each sample: [samples, items]."""
    rng, counts = np.random.default_rng(SEED), np.empty((samples, items), np.uint8)
    for row in counts:
        row[:] = np.bincount(rng.choice(items, items), minlength=items)
    return counts


@dataclass(frozen=True)
class Difference:
    """A difference, its 95% interval, and its two-sided p-value."""

    value: float
    low: float
    high: float
    p: float
    runs_agree: bool = True  # False if a model compared with itself goes up in one run and down in another
    needs_seeds: bool = False  # the seeds add more to its error than the test items do

    def __neg__(self) -> "Difference":
        return replace(self, value=0.0 - self.value, low=0.0 - self.high, high=0.0 - self.low)

    def detectable(self, tests: int) -> float:
        """About the smallest true difference that this test finds four times in five, as one of so many ``tests``."""
        z = NormalDist().inv_cdf
        return (self.high - self.low) / 2 * (z(1 - ALPHA / 2 / tests) + z(POWER)) / z(1 - ALPHA / 2)


def difference(system: Runs, baseline: Runs) -> Difference:
    """How much higher ``system`` scores than ``baseline``, which was trained independently of it.

    The seeds' part of the error has Student's t distribution. Its variance is the larger of the pooled and of Welch's
    estimate, and its degrees of freedom are those of two groups as small as the smaller one, so that a few noisy runs
    cannot hide behind many steady ones. A single run borrows the other system's variance. With one run on each side,
    nothing is known about seeds.
    """
    found, item_sd = _between_items(system, baseline)
    sizes = np.array([len(system.scores), len(baseline.scores)])
    if sizes.max() == 1:
        return found
    variances = np.array([system.sd or 0.0, baseline.sd or 0.0]) ** 2
    variance = max((np.average(variances, weights=sizes - 1) / sizes).sum(), (variances / sizes).sum())
    whole = _with_seeds(found.value, item_sd, variance, 2 * (sizes.min() - 1) or sizes.max() - 1)
    return replace(whole, p=max(whole.p, found.p), needs_seeds=bool(whole.high - whole.low > 4 * 2**0.5 * item_sd))


def own_difference(true: Runs, control: Runs) -> Difference:
    """The mean effect of a change to the same trained models, where only the test items vary by chance."""
    gains = true.scores - control.scores
    return replace(_between_items(true, control)[0], runs_agree=not gains.min() < 0 < gains.max())


def _between_items(one: Runs, other: Runs) -> tuple[Difference, float]:
    """The paired test over the items, and the standard error behind its interval.

    Where both systems are right or wrong on the same cases, p is exact. Otherwise it is from the bootstrap's standard
    error and Student's t, but at least the chance that all the items on which the two differ favour the same one.
    """
    from scipy.special import stdtr, stdtrit  # slow to import

    ours, theirs = one.statistics, other.statistics
    value, items = one.mean - other.mean, ours.shape[1]
    degrees, cases = max(items - 1, 1), ours[0, :, 1]
    if one.score is percentage and (ours[..., 1] == cases).all() and (theirs[..., 1] == cases).all() and cases.any():
        leads = ours[..., 0].mean(axis=0) - theirs[..., 0].mean(axis=0)
        added = 2 * cases[cases > 0].min() ** 2  # Bonett and Price's two items keep the interval open if few differ
        sd = 100 * math.sqrt(((leads - cases * value / 100) ** 2).sum() * items / degrees + added) / cases.sum()
        p = exact_p(np.rint(leads * math.lcm(len(ours), len(theirs))))
    else:
        sd = (one.resampled - other.resampled).std() * math.sqrt(items / degrees)
        differing = int((ours.mean(axis=0) != theirs.mean(axis=0)).any(axis=1).sum())
        p = min(1.0, max(2 * float(stdtr(degrees, -abs(value) / max(sd, 1e-9))), 2.0 ** (1 - differing)))
    half = float(stdtrit(degrees, 1 - ALPHA / 2) * sd)
    return Difference(value, value - half, value + half, p), sd


def above_chance(accuracy: float, chance: float, items: int) -> Difference:
    """An accuracy against that of random picks, both in percent. Resampling would see no variance in a perfect one."""
    return _with_seeds(accuracy - chance, math.sqrt(chance * (100 - chance) / items), 0.0, 1)


def _with_seeds(value: float, item_sd: float, seed_variance: float, degrees: int) -> Difference:
    """Compare ``value`` with draws of its error, which is a normal part from the items plus a t part from the seeds."""
    normal, student = _standard_draws(degrees)
    errors = np.abs(item_sd * normal + math.sqrt(seed_variance) * student)
    half = float(np.quantile(errors, 1 - ALPHA))
    p = (np.count_nonzero(errors >= abs(value) - 1e-12) + 1) / (len(errors) + 1)  # rounding is no difference
    return Difference(value, value - half, value + half, float(p))


@cache
def _standard_draws(degrees: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(SEED)
    return rng.standard_normal(50_000), rng.standard_t(degrees, 50_000)


def wilson_interval(right: float, total: int) -> tuple[float, float]:
    """The 95% interval of a proportion."""
    z2 = NormalDist().inv_cdf(1 - ALPHA / 2) ** 2
    half = math.sqrt(z2 * (right * (total - right) / total + z2 / 4))
    return max(0.0, (right + z2 / 2 - half) / (total + z2)), min(1.0, (right + z2 / 2 + half) / (total + z2))
