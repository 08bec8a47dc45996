"""All that `ctx-fairseq analyze` shows of a dump."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ..inputs.languages import base_language
from ..tabular import Table
from .statistics import AttentionStatistics
from .table7_external_peaks import external_peaks_table
from .tables2_3_5_6_word_attention import PRONOUNS, mean_attention_table, peak_attention_table

_RANKED_WORDS = {
    "en": PRONOUNS,
    "de": ("er", "sie", "es", "du", "ihr"),
    "fr": ("il", "elle", "ils", "elles", "tu", "vous"),
    "es": ("él", "ella", "ellos", "ellas", "tú", "usted"),
    "ru": ("он", "она", "оно", "они", "ты", "вы"),
}


def ranked_words(language: str) -> Sequence[str]:
    """The pronouns of a target language, whose ranks the word tables show. None for a language not listed here."""
    return _RANKED_WORDS.get(base_language(language), ())


def totals_table(systems: dict[str, AttentionStatistics]) -> Table:
    """The paper's "7.1% of attention goes to the context", for each system."""
    shares = [(heading, ".1f") for heading in ("on context %", "earlier %", "later %")]
    table = Table(
        ("total",), "Attention on context", [("system", ""), ("units", "d"), *shares, ("wrong breaks", "d")], []
    )
    for row, (name, s) in enumerate(systems.items()):
        later = 100 * s.later_share if s.has_later else None
        table.rows.append([name, s.units, 100 * s.context_share, 100 * s.earlier_share, later, s.wrong_breaks])
        table.examples[row] = {"system": name, "sort": "attention"}
    table.notes.append("Over all output words; attention on breaks and end symbols counts on neither side.")
    if any(s.wrong_breaks for s in systems.values()):
        table.notes.append("Outputs with wrong breaks are left out of all attention figures.")
    return table


def word_tables(
    statistics: AttentionStatistics, min_freq: int = 5, top: int = 10, words: Sequence[str] = PRONOUNS
) -> list[Table]:
    """Tables 2, 3 and 7, or with target context 5, 6 and 7. Table 7 gets twice the rows, about as in the paper."""
    return [
        mean_attention_table(statistics, min_freq, top, words),
        peak_attention_table(statistics, min_freq, top, words),
        external_peaks_table(statistics, min_freq, 2 * top),
    ]


def attention_json(statistics: AttentionStatistics, min_freq: int = 5) -> dict[str, Any]:
    """The totals, and every type that occurs ``min_freq`` times."""
    words = [
        {**asdict(word), "proportion": word.proportion, "peak_proportion": word.peak_proportion}
        for word in statistics.frequent(min_freq)
    ]
    return {**vars(statistics), "words": words}
