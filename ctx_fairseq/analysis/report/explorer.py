"""The data behind the report's explorer, as static/explorer.js reads it."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..context_use.cxmi_results import Cxmi, TokenGains
from ..inputs.corpus import EvaluationSet
from ..inputs.dump import Record
from ..inputs.systems import System
from ..inputs.words import WordAttention, merge_pieces
from ..quality.table8_pronouns import PronounResults

logger = logging.getLogger(__name__)

_PER_MILLE = np.array([np.base_repr(number, 36).zfill(2) for number in range(1001)], dtype="S2")


def explorer_data(
    corpus: EvaluationSet, systems: Sequence[System], pronouns: PronounResults | None, cxmi: dict[str, Cxmi]
) -> dict[str, Any]:
    """Every list has an entry per unit."""
    records = next((system.records for system in systems if system.records), None)
    occurrences = defaultdict(list)
    for j in pronouns.judgements if pronouns else ():
        occurrences[j.unit].append({"span": j.span, "label": j.label, "right": list(j.right.values())})
    return {
        "docs": corpus.docs,
        "lines": corpus.line_numbers,
        "sources": corpus.sources or (records and [_source_line(record) for record in records]),
        "references": corpus.references,
        "classes": [result.label for result in pronouns.classes] if pronouns and occurrences else [],
        "pronouns": [occurrences[unit] for unit in range(len(corpus))],
        "systems": [_system(system, cxmi.get(system.name)) for system in systems],
    }


def _source_line(record: Record) -> str:
    if record.source_text is not None:
        return record.source_text
    words = merge_pieces(record.source, record.source_segment)
    return " ".join(text for text, segment in zip(words.text, words.segment, strict=True) if segment == 0)


def _system(system: System, cxmi: Cxmi | None) -> dict[str, Any]:
    return {
        "name": system.name,
        "lines": system.lines,
        "attention": system.records and [_attention(record) for record in system.records],
        "referenceGains": cxmi and [_gains(unit) for unit in cxmi.reference],
        "outputGains": _output_gains(system, cxmi.output) if cxmi and cxmi.output else None,
    }


def _attention(record: Record) -> list[Any]:
    """The weights between words go row by row, each as two base-36 digits of its thousandths."""
    attention = WordAttention.of(record)
    source, target = attention.source, attention.target
    weights = _PER_MILLE[np.rint(1000 * attention.weights.clip(max=1)).astype(int)].tobytes().decode()
    return [record.id, source.text, source.segment, target.text, target.segment, weights]


def _gains(unit: TokenGains) -> list[Any]:
    words, gains = unit.by_word()
    return [words, *([round(gain, 2) for gain in gains[control]] for control in ("shuffled", "none"))]


def _output_gains(system: System, units: list[TokenGains]) -> list[Any] | None:
    """Only for the outputs that were scored: the file may come from another run's dump."""
    if system.records is None:
        return None
    pairs = zip(units, system.records, strict=True)
    gains = [_gains(unit) if unit.tokens[:-1] == record.target_pieces() else None for unit, record in pairs]
    if others := gains.count(None):
        logger.warning("%s: %d outputs are not the ones that cxmi scored, and show no P-CXMI", system.path, others)
    return gains
