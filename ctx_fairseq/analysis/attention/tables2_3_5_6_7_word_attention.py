"""The word types that attend most outside their segment, and `attention`, which gives these tables for a dump.

Tables 2 and 5 rank them by the sum of their attention, Tables 3 and 6 by its peak, and Table 7 by how often that peak
lies outside. The paper gives 2 and 3 for its 2+1 system, and the same measures as 5 and 6 for its 2+2 system.
"""

import itertools
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, fields, replace
from statistics import fmean
from typing import Any

from ctx_fairseq.analysis.inputs.corpus import Languages, find_languages
from ctx_fairseq.analysis.inputs.systems import system_names
from ctx_fairseq.analysis.inputs.words import proportion
from ctx_fairseq.analysis.tabular import Table, to_html
from ctx_fairseq.data.dump import Record, read_dump
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath
from ctx_preprocessing.languages import base_language

from .statistics import AttentionStatistics, WordStatistics, attention_statistics, totals_table

# What --table calls each table: the paper's numbers, and a name.
_SUMS, _PEAKS, _EXTERNAL_PEAKS = ("2", "5", "words"), ("3", "6", "peaks"), ("7", "external-peaks")
TABLE_NAMES = ("total", *_SUMS, *_PEAKS, *_EXTERNAL_PEAKS)
# By target language. Their ranks are shown even where they are not at the top.
_PRONOUNS = {
    "en": ("she", "he", "it", "they", "you"),
    "de": ("er", "sie", "es", "du", "ihr"),
    "fr": ("il", "elle", "ils", "elles", "tu", "vous"),
    "es": ("él", "ella", "ellos", "ellas", "tú", "usted"),
    "ru": ("он", "она", "оно", "они", "ты", "вы"),
}


@dataclass(frozen=True)
class Attention(AttentionStatistics):
    """What `attention` returns: a dump's statistics, and the paper's tables of them."""

    name: str = ""
    languages: Languages = Languages()

    def tables(self, min_freq: int = 5, top: int = 10, words: Sequence[str] | None = None) -> list[Table]:
        """The totals and `word_tables`. The ranks of ``words`` are shown too; by default, those of the pronouns."""
        tables = word_tables(self.name, self, min_freq, top, pronouns_of(self.languages) if words is None else words)
        if words is None:
            unknown = " No pronouns are known for it; see --words." * (not pronouns_of(self.languages))
            tables[0].notes.append(self.languages.note + unknown)
        return [totals_table({self.name: self}), *tables]

    def to_json(self, min_freq: int = 5) -> dict[str, Any]:
        """What `ctx-fairseq analyze --json` prints: the totals, and every type that occurs ``min_freq`` times."""
        words = [
            {**asdict(word), "proportion": word.proportion, "peak_proportion": word.peak_proportion}
            for word in self.frequent(min_freq)
        ]
        totals = {field.name: getattr(self, field.name) for field in fields(AttentionStatistics)}
        shares = {str(position): share for position, share in self.share_by_position.items()}
        return {**totals, "share_by_position": shares, "words": words, "pair": str(self.languages)}

    def _repr_html_(self) -> str:
        return to_html(self.tables())


def attention(dump: StrPath | Iterable[Record], pair: str | None = None, encoding: str = "utf-8") -> Attention:
    """Measure how much attention goes to the context, in all and for each output word.

    Args:
        dump: An attention dump, or records from `read_dump`.
        pair: The languages, as in "en-de", if not those that the dump states.
        encoding: Of the file.
    """
    name = ""
    if isinstance(dump, str | os.PathLike):
        name, dump = system_names([dump])[0], read_dump(dump, encoding)
    records = iter(dump)
    if (first := next(records, None)) is None:
        raise InputError("there are no records to measure")
    languages = find_languages(pair, [first])
    return Attention(**vars(attention_statistics(itertools.chain([first], records))), name=name, languages=languages)


def pronouns_of(languages: Languages) -> Sequence[str]:
    return _PRONOUNS.get(base_language(languages.target), ())


def word_tables(
    system: str, statistics: AttentionStatistics, min_freq: int, top: int, words: Sequence[str]
) -> list[Table]:
    """Tables 2, 3 and 7, or with target context 5, 6 and 7. Table 7 gets twice the rows, about as in the paper."""
    sums = {name: name for name in ("external", "internal", *("earlier", "later") * statistics.has_later)}
    peaks = {"external": "external_peak", "internal": "internal_peak"}
    tables = []
    for numbers, what, weights in ((_SUMS, "attention", sums), (_PEAKS, "attention peaks", peaks)):
        title = f"Table {numbers[statistics.has_target_context]}: Word types with the highest external {what}"
        columns = [("rank", "d"), ("word", ""), ("freq", "d"), *((heading, ".3f") for heading in weights)]
        tables.append(Table(numbers, title, [*columns, ("prop.%", ".1f"), ("mean pos.", ".2f")], []))
        _rank(tables[-1], list(weights.values()), statistics, min_freq, top, words)
    tables.append(external_peaks_table(statistics, min_freq, 2 * top))
    return [replace(table, title=f"{table.title}: {system}") if system else table for table in tables]


def _rank(
    table: Table, figures: list[str], statistics: AttentionStatistics, min_freq: int, top: int, chosen: Sequence[str]
) -> None:
    """Fill ``table`` with the ``top`` types, the average of all that occur ``min_freq`` times, and the ``chosen``.

    ``figures`` are fields of `WordStatistics`, the first two being the external and the internal attention.
    """

    def weights(word: WordStatistics) -> list[float]:
        return [getattr(word, figure) for figure in figures]

    types = sorted(statistics.frequent(min_freq), key=lambda word: (-proportion(*weights(word)[:2]), word.word))
    ranks = {word.word: rank for rank, word in enumerate(types, 1)}
    wanted = list(dict.fromkeys(word.lower() for word in chosen))

    def add(word: WordStatistics) -> None:
        table.examples[len(table.rows)] = {"word": word.word, "in": "output", "sort": "attention"}
        share = 100 * proportion(*weights(word)[:2])
        table.rows.append([ranks[word.word], word.word, word.freq, *weights(word), share, word.position])

    for word in types[:top]:
        add(word)
    if types:
        means = [fmean(column) for column in zip(*map(weights, types), strict=True)]
        table.rows.append([None, "average", None, *means, 100 * proportion(*means[:2]), None])
    for word in types[top:]:
        if word.word in wanted:
            add(word)
    table.notes.append(f"Ranks and the average are over the {len(types):,} types of frequency {min_freq} or more.")
    if rare := [word for word in wanted if word not in ranks]:
        table.notes.append(f"Too rare to rank: {', '.join(rare)}.")


def external_peaks_table(statistics: AttentionStatistics, min_wins: int, top: int) -> Table:
    """Table 7: rank the types by the part of their occurrences whose external peak beats their internal peak."""
    words = [word for word in statistics.words if word.external_wins >= min_wins]
    words.sort(key=lambda word: (-word.external_wins / word.freq, word.word))
    columns = [("word", ""), ("proportion", ".3f"), ("freq ext peak", "d"), ("freq", "d")]
    if statistics.has_later:
        columns += [("earlier", "d"), ("later", "d")]
    title = "Table 7: Word types whose attention most often peaks in another segment"
    table = Table(_EXTERNAL_PEAKS, title, columns, [])
    for row, word in enumerate(words[:top]):
        wins = word.external_wins
        table.rows.append([word.word, wins / word.freq, wins, word.freq])
        if statistics.has_later:
            table.rows[-1] += [wins - word.later_wins, word.later_wins]
        table.examples[row] = {"word": word.word, "in": "output", "sort": "attention"}
    shown = f"{len(table.rows):,} of the {len(words):,} types with" if words else "No type has"
    table.notes.append(f"{shown} {min_wins} or more external peaks.")
    return table
