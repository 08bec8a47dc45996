"""`evaluate`: reading what systems have written, and what else is known of them, into an `Evaluation`."""

import os
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from ctx_fairseq import compat
from ctx_fairseq.analysis.context_use.contrastive import ContrastiveRun
from ctx_fairseq.analysis.context_use.cxmi import Cxmi
from ctx_fairseq.analysis.evaluation import Evaluation
from ctx_fairseq.analysis.inputs.corpus import EvaluationSet
from ctx_fairseq.analysis.inputs.systems import load, load_runs, read_line_scores
from ctx_fairseq.analysis.quality.pronoun_rules import rules_for
from ctx_fairseq.data.identity import Budget
from ctx_fairseq.data.survey import Overlap
from ctx_preprocessing.corpus import open_corpus
from ctx_preprocessing.documents import Text
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath

Outputs = Mapping[str, Text | Sequence[Text]]


def evaluate(
    systems: Outputs,
    reference: Text | None = None,
    source: Text | None = None,
    *,
    pair: str | None = None,
    pronoun_rules: Sequence[StrPath] = (),
    bootstrap: int = 1000,
    shuffled: Outputs | None = None,
    cxmi: Mapping[str, Any] | None = None,
    contrastive: Mapping[str, Any] | None = None,
    training: Mapping[str, Any] | None = None,
    line_scores: Mapping[str, Mapping[str, Any]] | None = None,
    train: StrPath | None = None,
    encoding: str = "utf-8",
    hyp_encoding: str = "utf-8",
) -> Evaluation:
    """Compare systems. The result can be printed, and has ``to_json()``, ``tables()`` and a ``verdict``.

    A text is a path, a list of lines or `Documents`. Each mapping is by a system's name, and takes one value, or a
    list with one for each run. Since a list of strings is lines, give the files of several runs as `pathlib.Path`.

    Args:
        systems: Each system's translations or attention dump. The first is the baseline.
        reference: The right translations. Without them the result serves only for a `report` on attention.
        source: The source text, which the pronoun tables need.
        pair: The languages, as in "en-de". By default they come from a dump, else from the files' endings, else de-en.
        pronoun_rules: Files of rules, in place of the built-in ones.
        bootstrap: The number of samples for the tests. 0 skips them and the verdict.
        shuffled: Translations with another document's context.
        cxmi: Results of `cxmi`, or the files that ``ctx-fairseq cxmi -o`` wrote.
        contrastive: Results of `contrastive`, or files with what ``ctx-fairseq contrastive --json`` printed.
        training: Checkpoints, as "A:B" if B was tuned from A. Systems with unequal training get no verdict.
        line_scores: For each outside metric, a mapping to files: `comet-score`'s JSON, or a number per line.
        train: The training corpus, to count the test pairs that are in it.
        encoding: Of the source, the reference and the training corpus.
        hyp_encoding: Of the translations.
    """
    if not isinstance(systems, Mapping):
        raise TypeError('evaluate takes the systems by name, as in {"baseline": "baseline.txt"}')
    if bootstrap < 0:
        raise InputError(f"--bootstrap {bootstrap}: must be 0 or more")
    runs = {name: _runs(texts) for name, texts in systems.items()}
    corpus, loaded = load(runs, reference, source, encoding, hyp_encoding, pair)
    by_name = {system.name: system for system in loaded}

    def each(flag: str, given: Mapping[str, Any] | None, listed: Any = _listed) -> list[tuple[str, list[Any]]]:
        if unknown := set(given or ()).difference(by_name):
            raise InputError(f"{flag} {min(unknown)}: no system has that name; the systems are {', '.join(by_name)}")
        return [(name, listed(values)) for name, values in (given or {}).items()]

    controls = {}
    for name, texts in each("--shuffled", shuffled, _runs):
        controls[name] = load_runs(name, texts, corpus, hyp_encoding)
        if len(controls[name].runs) != len(by_name[name].runs):
            counts = f"{len(by_name[name].runs)} runs, but {len(controls[name].runs)} with shuffled context"
            raise InputError(f"{name} has {counts}; give one file per run, in the same order")
    outside = {}
    for metric, files in (line_scores or {}).items():
        if metric in ("BLEU", "chrF3"):
            raise InputError(f"--line-scores {metric}: the table has that column already; choose another name")
        scored = each(f"--line-scores {metric}", files)
        outside[metric] = {name: read_line_scores(paths, by_name[name], corpus) for name, paths in scored}
    return Evaluation(
        corpus,
        loaded,
        rules_for(corpus.languages.source, corpus.languages.target, _listed(pronoun_rules), corpus.sources),
        bootstrap,
        controls,
        {name: [r if isinstance(r, Cxmi) else Cxmi.load(r) for r in found] for name, found in each("--cxmi", cxmi)},
        {name: list(map(ContrastiveRun.of, found)) for name, found in each("--contrastive", contrastive)},
        outside,
        {name: list(map(_read_budget, found)) for name, found in each("--training", training)},
        _pairs_in_train(corpus, train, encoding) if train else 0,
    )


def _listed(values: Any) -> list[Any]:
    return list(values) if isinstance(values, list | tuple) else [values]


def _runs(texts: Any) -> list[Text]:
    """The text of each run. A list of lines is one run."""
    several = isinstance(texts, list | tuple) and (
        any(isinstance(text, os.PathLike) for text in texts) or not any(isinstance(text, str) for text in texts)
    )
    return list(texts) if several and texts else [texts]


def _read_budget(stages: StrPath) -> Budget:
    compat.import_fairseq_quietly()  # only checkpoints need torch
    from ctx_fairseq.data.checkpoints import read_budget

    return read_budget(stages)


def _pairs_in_train(corpus: EvaluationSet, train: StrPath, encoding: str) -> int:
    overlap = Overlap({"test": zip(corpus.required("sources"), corpus.required("references"), strict=True)})
    deque(overlap.watch(open_corpus(train, corpus.languages.source, corpus.languages.target, encoding)), maxlen=0)
    return overlap.counts["test"]
