"""`evaluate`: reading systems' outputs, controls and scores, and comparing them in an `Evaluation`."""

import os
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from ctx_fairseq import compat
from ctx_fairseq.analysis.context_use.contrastive import ContrastiveRun
from ctx_fairseq.analysis.context_use.contrastive_sets import ContrastiveSet, read_set, set_name
from ctx_fairseq.analysis.context_use.controls import CONTROLS
from ctx_fairseq.analysis.context_use.cxmi import Cxmi
from ctx_fairseq.analysis.discourse import address
from ctx_fairseq.analysis.evaluation import Evaluation
from ctx_fairseq.analysis.inputs.corpus import EvaluationSet, find_languages
from ctx_fairseq.analysis.inputs.gathering import Gathering
from ctx_fairseq.analysis.inputs.set_outputs import SetOutputs
from ctx_fairseq.analysis.inputs.systems import load, read_line_scores
from ctx_fairseq.analysis.quality.pronoun_rules import rules_for
from ctx_fairseq.data.identity import Budget
from ctx_fairseq.data.survey import Overlap
from ctx_preprocessing.corpus import open_corpus
from ctx_preprocessing.documents import Text
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath

Outputs = Mapping[str, Text | Sequence[Text]]
SetFiles: TypeAlias = (
    StrPath | Sequence[StrPath]
)  # a set, or a published one's JSON and then the files with its context


def evaluate(
    systems: Outputs,
    reference: Text | Sequence[Text] | None = None,
    source: Text | None = None,
    *,
    test_set: SetFiles | None = None,
    audits: Mapping[str, Any] | None = None,
    pair: str | None = None,
    pronoun_rules: Sequence[StrPath] = (),
    address_rules: StrPath | None = None,
    bootstrap: int = 1000,
    shuffled: Outputs | None = None,
    no_context: Outputs | None = None,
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
    list with one for each run. Since a list of strings is lines, give several files as `pathlib.Path`.

    Args:
        systems: Each system's translations or attention dump. The first is the baseline. Beside one that is called
            "true", those called "none" and "shuffled" are its controls.
        reference: The right translations, or a list of several.
        source: The source text, which pronouns and the measures of consistency need.
        test_set: In place of those two, a set such as ContraPro. The systems then have a line for each of its items.
        audits: Folders of `audit`, which bring a system's outputs on their sets, its controls and its probabilities.
        pair: The languages, as in "en-de". By default they come from a dump, else from the files' endings, else de-en.
        pronoun_rules: Files of rules, in place of the built-in ones.
        address_rules: A file with the forms of address, in place of the built-in ones.
        bootstrap: The number of samples for the tests. 0 skips them and the verdict.
        shuffled: Translations with another document's context.
        no_context: Translations without context. By default, the baseline stands in for them beside ``shuffled``.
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
    if bootstrap < 0 or bootstrap == 1:
        raise InputError(f"--bootstrap {bootstrap}: must be 0, or 2 or more")
    runs = {name: several_texts(texts) for name, texts in systems.items()}
    if test_set is not None:
        if reference is not None or source is not None or audits or not runs:
            raise InputError("--set takes outputs with a line for each item, and no --source, --reference or --audit")
        name, found = read_named_set(test_set, encoding)
        outputs = next((text for texts in runs.values() for text in texts if isinstance(text, str | os.PathLike)), None)
        all_of = Gathering(EvaluationSet([], languages=find_languages(pair, target=outputs)), hyp_encoding)
        all_of.sets[name] = all_of.only_set = SetOutputs(name, found.items)
        for system, texts in runs.items():
            all_of.add(system, texts)
    elif runs or not audits:
        first, *others = [None] if reference is None else several_texts(reference)
        corpus, loaded = load(runs, first, source, encoding, hyp_encoding, pair)
        all_of = Gathering(corpus.with_references(others, encoding), hyp_encoding, {one.name: one for one in loaded})
    elif reference is not None or source is not None:
        raise InputError("an audit's folder has its own source and reference; those given here need their systems")
    else:
        all_of = Gathering.of_audit(_listed(next(iter(audits.values())))[0], pair)

    if "true" in runs and (own := {kind: kind for kind in CONTROLS if kind in runs}):
        all_of.controls["true"] = own
    for name, folders in (audits or {}).items():
        all_of.add_audits(name, _listed(folders))

    def each(flag: str, given: Mapping[str, Any] | None, listed: Any = _listed) -> list[tuple[str, list[Any]]]:
        if unknown := set(given or ()).difference(all_of.systems):
            names = ", ".join(all_of.systems)
            raise InputError(f"{flag} {min(unknown)}: no system has that name; the systems are {names}")
        return [(name, listed(values)) for name, values in (given or {}).items()]

    for kind, flag, given in (("none", "--no-context", no_context), ("shuffled", "--shuffled", shuffled)):
        for name, texts in each(flag, given, several_texts):
            all_of.add_control(name, kind, texts)
    corpus, outside = all_of.corpus, {}
    if not len(corpus) and (cxmi or line_scores or train):
        raise InputError("--cxmi, --line-scores and --train go with documents, not with a set")
    for metric, files in (line_scores or {}).items():
        if metric in ("BLEU", "chrF3"):
            raise InputError(f"--line-scores {metric}: the table has that column already; choose another name")
        scored = each(f"--line-scores {metric}", files)
        outside[metric] = {name: read_line_scores(paths, all_of.systems[name], corpus) for name, paths in scored}
    for name, results in each("--cxmi", cxmi):
        all_of.cxmi[name] = [one if isinstance(one, Cxmi) else Cxmi.load(one) for one in results]
    for name, results in each("--contrastive", contrastive):
        all_of.contrastive.setdefault(name, []).extend(map(ContrastiveRun.of, results))
    return Evaluation(
        corpus,
        all_of.ordered(),
        rules_for(corpus.languages.source, corpus.languages.target, _listed(pronoun_rules), corpus.sources),
        bootstrap,
        address_rules=address.address_rules(corpus.languages.target, address_rules),
        controls=all_of.controls,
        sets=all_of.sets,
        cxmi=all_of.cxmi,
        contrastive=all_of.contrastive,
        line_scores=outside,
        budgets={name: list(map(_read_budget, found)) for name, found in each("--training", training)},
        pairs_in_train=_pairs_in_train(corpus, train, encoding) if train else 0,
        problems=all_of.problems,
    )


def read_named_set(files: SetFiles, encoding: str) -> tuple[str, ContrastiveSet]:
    path, *context = _listed(files)
    return set_name(path), read_set(path, context, encoding)


def several_texts(texts: Any) -> list[Text]:
    """One text or a list of them, as a list. A list of lines is one text."""
    several = isinstance(texts, list | tuple) and (
        any(isinstance(text, os.PathLike) for text in texts) or not any(isinstance(text, str) for text in texts)
    )
    return list(texts) if several and texts else [texts]


def _listed(values: Any) -> list[Any]:
    return list(values) if isinstance(values, list | tuple) else [values]


def _read_budget(stages: StrPath) -> Budget:
    compat.import_fairseq_quietly()  # only checkpoints need torch
    from ctx_fairseq.data.checkpoints import read_budget

    return read_budget(stages)


def _pairs_in_train(corpus: EvaluationSet, train: StrPath, encoding: str) -> int:
    overlap = Overlap({"test": zip(corpus.required("sources"), corpus.required("references"), strict=True)})
    deque(overlap.watch(open_corpus(train, corpus.languages.source, corpus.languages.target, encoding)), maxlen=0)
    return overlap.counts["test"]
