"""The score of a finished hypothesis, with n its length and C_j the total attention on source position j:

log P / ((5 + n) / 6) ^ A  +  B * sum_j log(min(C_j, 1))  -  G * max(0, max_j C_j - 1)
"""

import numpy as np

from .settings import SearchSettings

COVERAGE_FLOOR = 1e-6  # keeps the score finite when a token gets no attention at all


def length_normalised(log_probs: np.ndarray, lengths: np.ndarray, settings: SearchSettings) -> np.ndarray:
    """The first term; without A, fairseq's log P / n ^ lenpen."""
    if settings.length_alpha is not None:
        return log_probs / ((5 + lengths) / 6) ** settings.length_alpha
    return log_probs if settings.unnormalized else log_probs / lengths ** float(settings.lenpen)


def uses_coverage(settings: SearchSettings) -> bool:
    return bool(settings.coverage_penalty or settings.overattention_penalty)


def coverage_terms(coverage: np.ndarray, scope: np.ndarray, settings: SearchSettings) -> np.ndarray:
    """The other two terms, from C [...,S], over the positions where ``scope`` [...,S] is true."""
    coverage = np.where(scope, coverage, 1.0)
    missing = np.log(coverage.clip(COVERAGE_FLOOR, 1.0)).sum(axis=-1)
    excess = (coverage.max(axis=-1) - 1).clip(min=0.0)
    return settings.coverage_penalty * missing - settings.overattention_penalty * excess
