"""How often an evaluation of systems that are all alike holds a false finding. Run this file for the docs' figures.

Every trial has one graded measure, like chrF3, and three that are right or wrong, on 30 documents of 20 lines. Each
document suits each system more or less well. With ``controls``, the systems are the three conditions of one that
samples and ignores its context.
"""

import numpy as np

from ctx_fairseq.analysis.comparisons import compare
from ctx_fairseq.analysis.quality.measure import Figure
from ctx_fairseq.analysis.significance import Runs, percentage, ratio


def false_finding_rate(systems, controls=False, by_document=True, trials=2000, samples=200):
    rng, docs, found = np.random.default_rng(1), np.repeat(np.arange(30), 20), 0
    names = ["true", "none", "shuffled"] if controls else list(map(str, range(systems)))
    for _ in range(trials):
        figures = []
        for measure in range(4):
            difficulty, runs = rng.normal(size=len(docs)), {}
            for name in names:
                skill = difficulty + rng.normal(size=len(docs)) + by_document * rng.normal(0, 0.5, 30)[docs]
                rows = np.column_stack([skill > 0 if measure else skill, np.ones(len(docs))])[None]
                own = Runs(rows, percentage if measure else ratio, samples)
                runs[name] = own.grouped(docs) if by_document else own
            figures.append(Figure(str(measure), "", "discourse", runs, len(docs), "lines"))
        baselines = {"true": None} if controls else {name: "0" if name != "0" else None for name in names}
        own_controls = {"true": {"none": "none", "shuffled": "shuffled"}} if controls else {}
        found += any(test.is_significant for test in compare(figures, baselines, own_controls, {}))
    return found / trials


if __name__ == "__main__":
    for by_document in (True, False):
        cases = [(2, False), (8, False), (3, True)]
        print("by document" if by_document else "by line", *(false_finding_rate(*case, by_document) for case in cases))
