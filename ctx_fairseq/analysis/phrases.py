"""The phrases in which the verdict gives figures."""

from collections.abc import Sequence

from .comparisons import Comparison
from .context_use.controls import CONTROLS
from .significance import ALPHA


def amounts(tests: Sequence[Comparison]) -> str:
    """Such as ``+1.2 chrF3 (0.4 to 2.0)``. The brackets hold the 95% interval."""
    texts = []
    for test in tests:
        unit = _unit(test)
        parts: list[str] = []
        for rival, gain in test.gains.items():
            value, low, high = (round(min(max(x, -100), 100), 1) + 0.0 for x in (gain.value, gain.low, gain.high))
            against = f" against {CONTROLS[rival]}" if test.rival == "controls" else ""
            parts.append(f"{value:+.1f}{f' {unit}' * (not parts)} ({low:.1f} to {high:.1f}){against}")
        texts.append(" and ".join(parts))
    return ("; " if tests[0].rival == "controls" else ", ").join(texts)


def shifted_prior(ahead: Sequence[Comparison], rival: str) -> str:
    """A gain that comes with a loss in one class may be only a new habit of guessing."""
    for test in (test for test in ahead if test.gain.value > 0):
        for label, scores in test.figure.classes.items():
            if rival in scores and scores[test.system] < scores[rival] - test.matters:
                fall = f"{label} falls from {scores[rival]:.0f}% to {scores[test.system]:.0f}%"
                return f" On {test.figure.label}, {fall}, so part of that may be a shifted prior."
    return ""


def ruled_out(tests: Sequence[Comparison]) -> str:
    sizes = {"0.5 in BLEU or chrF3" if test.figure.part == "quality" else f"{test.matters:g} points" for test in tests}
    return f"A gain of {' or of '.join(sorted(sizes))} is ruled out."


def corrected(test: Comparison) -> str:
    """Why a difference is not shown, although its interval may leave out 0."""
    return f" The gap is not significant once {test.tests} tests are corrected for." * (test.p < ALPHA)


def power(test: Comparison) -> str:
    """What a test that found nothing could have found, and what it would take."""
    size, sought = f"{test.detectable:.1f}", f"{test.sought:.1f}"
    found = f"could have found only a gain of about {size} {_unit(test)}"
    found = found if test.detectable < 100 else "is too small to find any gain"
    if test.gain.needs_seeds:
        return f"{corrected(test)} With so few runs, this test {found}; more seeds would help most.".lstrip()
    needed = f"about {test.needed:,} would {'settle it' if size == sought else f'find one of {sought}'}"
    return f"{corrected(test)} With {test.figure.count:,} {test.figure.noun}, this test {found}; {needed}.".lstrip()


def listed(names: Sequence[str]) -> str:
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last


def _unit(test: Comparison) -> str:
    return test.figure.label if test.figure.part == "quality" else f"points on {test.figure.label}"
