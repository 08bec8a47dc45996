"""How often the test between systems gives p < 0.05 on simulated runs. Run this file for the table in the docs.

A run's score on a line is the line's difficulty, plus how well the line suits the system, plus the seed's luck on that
line, plus the seed's effect on all lines. Their standard deviations are 20, 3, 8 and ``seed_sd``.
"""

import numpy as np

from ctx_fairseq.analysis.significance import ALPHA, Runs, difference, ratio


def rejection_rate(runs, seed_sd, gain=0.0, trials=2000, lines=2000, samples=200):
    """``runs`` and ``seed_sd`` are pairs: the baseline's, and the system's."""
    rng, rejected = np.random.default_rng(1), 0
    for _ in range(trials):
        difficulty = rng.normal(45, 20, lines)
        sides = []
        for count, sd, shift in zip(runs, seed_sd, (0.0, gain), strict=True):
            scores = difficulty + shift + rng.normal(0, 3, lines) + rng.normal(0, 8, (count, lines))
            scores += rng.normal(0, sd, (count, 1))
            sides.append(Runs(np.stack([scores, np.ones_like(scores)], axis=2), ratio, samples))
        rejected += difference(sides[1], sides[0]).p < ALPHA
    return rejected / trials


if __name__ == "__main__":
    for runs in [(1, 1), (2, 2), (5, 5)]:
        rates = (rejection_rate(runs, (sd, sd), gain, trials=1000) for sd, gain in [(0, 0), (1, 0), (0.3, 1)])
        print(runs, *(f"{rate:.1%}" for rate in rates), sep=" | ", flush=True)
