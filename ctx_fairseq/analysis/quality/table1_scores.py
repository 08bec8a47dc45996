"""Table 1: sacrebleu's BLEU and chrF3, chrF's precision and recall, and the paired bootstrap."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import estimate_ci

from ..significance import SEED, paired_bootstrap_p, resampled_sums
from ..tabular import Table


@dataclass(frozen=True)
class Scores:
    """In percent. ``_ci`` is half the 95% interval and ``_p`` is against the first system; None if not computed."""

    bleu: float
    chrf3: float
    precision: float
    recall: float
    length_ratio: float
    bleu_ci: float | None = None
    chrf3_ci: float | None = None
    bleu_p: float | None = None
    chrf3_p: float | None = None


@dataclass(frozen=True)
class Comparison:
    systems: dict[str, Scores]
    signatures: dict[str, str]


def score_systems(references: Sequence[str], systems: dict[str, list[str]], samples: int = 1000) -> Comparison:
    """Score detokenized lines. Two or more systems are also tested, on ``samples`` bootstrap samples if any."""
    bleu, chrf = BLEU(force=True, references=[references]), CHRF(beta=3, references=[references])
    samples = samples if len(systems) > 1 else 0
    values: dict[str, dict[str, float]] = {name: {} for name in systems}
    signatures = {}
    for key, metric in (("bleu", bleu), ("chrf3", chrf)):
        baseline = None
        for name, lines in systems.items():
            if len(lines) != len(references):
                raise ValueError(f"{name} has {len(lines)} lines for {len(references)} references")
            # The summable statistics of each line, which sacrebleu's own significance tests also start from.
            statistics = np.array(metric._extract_corpus_statistics(lines, None))
            totals = statistics.sum(axis=0).tolist()
            score = values[name][key] = metric._compute_score_from_stats(totals).score
            values[name].update(_precision_and_recall(totals) if metric is chrf else _length_ratio(totals))
            if samples:
                sums = resampled_sums(statistics, samples).tolist()
                resampled = np.array([metric._compute_score_from_stats(row).score for row in sums])
                values[name][f"{key}_ci"] = float(estimate_ci(resampled)[1])
                if baseline is None:
                    baseline = score, resampled
                else:
                    values[name][f"{key}_p"] = paired_bootstrap_p(score - baseline[0], resampled - baseline[1])
        signature = metric.get_signature()
        if samples:
            signature.update("bs", samples)
            signature.update("seed", SEED)
        signatures[key] = str(signature)
    return Comparison({name: Scores(**scores) for name, scores in values.items()}, signatures)


def _length_ratio(bleu_totals: list[int]) -> dict[str, float]:
    output, reference = bleu_totals[:2]
    return {"length_ratio": output / reference if reference else 0.0}


def _precision_and_recall(chrf_totals: list[int]) -> dict[str, float]:
    """Each is the mean over the character orders, so that chrF3 = 10PR / (9P + R)."""
    orders = np.array(chrf_totals).reshape(-1, 3)  # n-grams of the output, of the reference, of both
    orders = orders[(orders[:, :2] > 0).all(axis=1)]
    precision, recall = 100 * (orders[:, 2:] / orders[:, :2]).sum(axis=0) / max(len(orders), 1)
    return {"precision": float(precision), "recall": float(recall)}


def scores_table(comparison: Comparison, number: str = "1", title: str = "BLEU and chrF3, in percent") -> Table:
    scores = [(heading, ".2f") for heading in ("BLEU", "chrF3", "precision", "recall")]
    table = Table((number,), f"Table {number}: {title}", [("system", ""), *scores, ("length ratio", ".3f")], [])
    tested = any(s.bleu_p is not None for s in comparison.systems.values())
    for name, s in comparison.systems.items():
        table.examples[len(table.rows)] = {"system": name, "differ": "text" if len(comparison.systems) > 1 else ""}
        table.rows.append([name, s.bleu, s.chrf3, s.precision, s.recall, s.length_ratio])
        if tested:
            table.rows[-1] += [s.bleu_p, s.chrf3_p]
    if tested:
        table.columns.extend([("p BLEU", ".3f"), ("p chrF3", ".3f")])
        table.notes.append(f"p: paired bootstrap against {next(iter(comparison.systems))}.")
    table.notes.extend([f"BLEU: {comparison.signatures['bleu']}", f"chrF3: {comparison.signatures['chrf3']}"])
    return table
