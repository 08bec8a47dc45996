"""The data behind the report's explorer, as static/data.js reads it."""

import logging
from collections import defaultdict
from typing import Any

import msgspec
import numpy as np

from ctx_fairseq.analysis.context_use.contrastive_sets import Item
from ctx_fairseq.analysis.context_use.cxmi import CONTROLS, Cxmi, TokenGains
from ctx_fairseq.analysis.discourse.consistency import Consistency
from ctx_fairseq.analysis.discourse.judging import Question
from ctx_fairseq.analysis.discourse.sets import SetResult, Sets
from ctx_fairseq.analysis.discourse.steadiness import Rates, Steadiness
from ctx_fairseq.analysis.evaluation import Evaluation
from ctx_fairseq.analysis.inputs.systems import System
from ctx_fairseq.analysis.inputs.words import WordAttention, merge_pieces, trusted
from ctx_fairseq.analysis.quality.table8_pronouns import Pronouns
from ctx_fairseq.data.dump import Record

logger = logging.getLogger(__name__)

_PER_MILLE = np.array([np.base_repr(number, 36).zfill(2) for number in range(1001)], dtype="S2")


def explorer_data(evaluation: Evaluation, cxmi: dict[str, Cxmi], colours: dict[str, str]) -> dict[str, Any]:
    """The documents' texts, pronouns, faults, attention and P-CXMI, and under "sets" the items of each test set."""
    corpus, systems = evaluation.corpus, evaluation.systems
    heads: dict[str, dict[str, Any]] = {}
    for system in evaluation.compared:  # a control may have outputs only on the sets, and is then not in ``systems``
        for name in (system.name, *evaluation.controls.get(system.name, {}).values()):
            owner = None if name == system.name else system.name
            heads[name] = {"name": name, "runs": len(system.runs), "controlOf": owner, "colour": colours.get(name)}
    records = next((system.records for system in systems if system.records), None)
    rule_sets = [results for results in evaluation.measures[Pronouns.name].result if results.judgements]
    occurrences = defaultdict(list)
    for results in rule_sets:
        for j in results.judgements:
            right = list(j.right.values())
            occurrences[j.unit].append({"rules": results.pronoun, "span": j.span, "label": j.label, "right": right})
    rates = evaluation.measures[Steadiness.name].result
    return {
        "docs": corpus.docs,
        "lines": corpus.line_numbers,
        "sources": corpus.sources or (records and [_source_line(record) for record in records]),
        "references": corpus.references,
        "rules": [results.pronoun for results in rule_sets],
        "classes": list(dict.fromkeys(result.label for results in rule_sets for result in results.classes)),
        "pronouns": [occurrences[unit] for unit in range(len(corpus))],
        "referenceFaults": {kind: _faults(its.reference) for kind, its in rates.items() if its.reference},
        "controls": CONTROLS,
        "systems": [heads[system.name] | _system(system, cxmi.get(system.name), rates) for system in systems],
        "sets": [_set(result, heads) for result in evaluation.measures[Sets.name].result.values()],
    }


def _set(result: SetResult, heads: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """The items that ask for a word, each as a unit, with the outputs and the judgements of each system's first run."""
    numbers, questions = result.judged, result.judge.questions
    items, units = [result.judge.items[n] for n in numbers], {number: unit for unit, number in enumerate(numbers)}
    systems = []
    for name in (name for name in heads if name in result.judgements):
        lines, antecedent_lines = zip(*(result.outputs.runs[name][0][number] for number in numbers), strict=True)
        judgements = dict(zip(("right", "published", "byOwnNoun"), result.judgements[name][0, numbers].T, strict=True))
        own = {key: values.astype(int).tolist() for key, values in judgements.items()}
        systems.append({**heads[name], "lines": lines, "antecedentLines": antecedent_lines, **own})
    return {
        "name": result.outputs.name,
        "lines": [number + 1 for number in numbers],
        "sources": [item.source for item in items],
        "references": [item.reference for item in items],
        "items": [_item(item, question) for item, question in zip(items, filter(None, questions), strict=True)],
        "groups": [
            [f"{kind}={value}", [units[number] for number in members]]
            for kind, its in result.groups.items()
            for value, members in its.items()
        ],
        "systems": systems,
    }


def _item(item: Item, question: Question) -> dict[str, Any]:
    window = item.window
    return {
        "expected": question.expected.capitalize() if question.pronoun == "Sie" else question.expected,
        "source": window.source[:-1],
        "reference": window.target[:-1],
        "following": window.following,
        "antecedent": item.antecedent and msgspec.to_builtins(item.antecedent),
    }


def _faults(result: Consistency) -> dict[int, list[Any]]:
    """By unit."""
    faults = defaultdict(list)
    for fault in result.faults:
        earlier = {"earlier": fault.earlier, "earlierWord": fault.earlier_word}
        faults[fault.line].append({"word": fault.word, "term": fault.term, **earlier})
    return faults


def _source_line(record: Record) -> str:
    if record.source_text is not None:
        return record.source_text
    words = merge_pieces(record.source, record.source_segment, record.tokenizer)
    return " ".join(text for text, segment in zip(words.text, words.segment, strict=True) if segment == 0)


def _system(system: System, cxmi: Cxmi | None, rates: dict[str, Rates]) -> dict[str, Any]:
    records = system.records or []
    return {
        "lines": system.lines,
        "faults": {kind: _faults(its.systems[system.name][0]) for kind, its in rates.items()},
        "hasContext": any(record.has_context for record in records),
        "looksAhead": any(segment < 0 for record in records for segment in record.source_segment if segment),
        "wrongBreaks": [unit for unit, is_right in enumerate(trusted(records)) if not is_right],
        "attention": [_attention(record) for record in records] or None,
        "referenceGains": cxmi and [_gains(unit) for unit in cxmi.reference],
        "outputGains": _output_gains(system, cxmi.output) if cxmi and cxmi.output else None,
    }


def _attention(record: Record) -> list[Any]:
    """What data.js's Attention takes. To keep the page small, a weight is its thousandths in two base-36 digits."""
    attention = WordAttention.of(record)
    source, target = attention.source, attention.target
    weights = _PER_MILLE[np.rint(1000 * attention.weights.clip(max=1)).astype(int)].tobytes().decode()
    return [record.id, source.text, source.segment, target.text, target.segment, weights]


def _gains(unit: TokenGains) -> list[Any]:
    """The words, and their gains against each of `CONTROLS`."""
    words, gains = unit.by_word()
    return [words, *([round(gain, 2) for gain in gains[name]] if name in gains else None for name in CONTROLS)]


def _output_gains(system: System, units: list[TokenGains]) -> list[Any] | None:
    """P-CXMI of the system's own outputs, and None where the CXMI file scored another output than the dump has."""
    if system.records is None:
        return None
    pairs = zip(units, system.records, strict=True)
    gains = [_gains(unit) if unit.tokens[:-1] == record.target_pieces() else None for unit, record in pairs]
    if others := gains.count(None):
        logger.warning("%s: %d outputs are not the ones that cxmi scored, and show no P-CXMI", system.path, others)
    return gains
