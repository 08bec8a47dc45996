"""CXMI (Fernandes et al., 2021): how much likelier a translation is with its true context than with a control.

No figure counts the end symbol. A model that writes two units at once expects a second one after a unit that comes
alone, so that symbol gains from the window's familiar shape, whatever the context says.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ctx_fairseq.analysis.inputs.corpus import EvaluationSet, read_corpus
from ctx_fairseq.analysis.inputs.systems import is_rebuilt, load
from ctx_fairseq.analysis.inputs.words import merge_pieces
from ctx_fairseq.analysis.significance import Difference, Runs, own_difference, ratio
from ctx_fairseq.analysis.tabular import Table, to_html
from ctx_fairseq.data.dump import Record
from ctx_fairseq.data.text_windows import TextWindow, Unit
from ctx_preprocessing.documents import Text
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath
from ctx_preprocessing.stored import checked_as, convert, load_json, newest
from ctx_preprocessing.tokenization import tokenization_class

from .controls import CONTROLS as WHOLE_CONTROLS
from .controls import Model, Scorer, UnitScore, corpus_windows, draw_donors, score_once

logger = logging.getLogger(__name__)

CONTROLS = {  # in the order of the tables
    "shuffled": WHOLE_CONTROLS["shuffled"],
    "none": WHOLE_CONTROLS["none"],
    "shuffled_source": "shuffled source",
    "shuffled_target": "shuffled target",
}


@dataclass(frozen=True)
class TokenGains:
    """One unit: for each control and token, log p(with true context) - log p(with the control), in nats."""

    tokens: list[str]  # the end symbol is last
    gains: dict[str, list[float]]
    tokenizer: str | None = None  # the kind that made the tokens; if None, they have to tell

    def total(self, control: str) -> tuple[float, int]:
        """The sum of the gains and the number of tokens, both without the end symbol."""
        return sum(self.gains[control][:-1]), len(self.tokens) - 1

    def by_word(self) -> tuple[list[str], dict[str, list[float]]]:
        """The same for words, without the end symbol. The gains of a word's pieces add up."""
        words = merge_pieces(self.tokens[:-1], tokenizer=self.tokenizer)
        spans = list(zip(words.starts, [*words.starts[1:], len(self.tokens) - 1], strict=False))
        return words.text, {name: [sum(gains[a:b]) for a, b in spans] for name, gains in self.gains.items()}


@dataclass(frozen=True)
class WordGains:
    word: str
    freq: int
    gains: dict[str, float]  # means over the occurrences


@dataclass(frozen=True)
class Cxmi:
    """A model's gains from true context, for each unit of a corpus. ``context`` names the model's window."""

    context: str
    reference: list[TokenGains]
    output: list[TokenGains] | None = None  # the system's own translations

    @cached_property
    def estimates(self) -> dict[str, Difference]:
        """CXMI against each control, in nats per reference token."""
        return mean_cxmi([self])

    @property
    def tokens(self) -> int:
        """Of the references, without their end symbols."""
        return sum(len(unit.tokens) - 1 for unit in self.reference)

    def words(self, min_freq: int = 5) -> list[WordGains]:
        """The lower-cased words of the references, those that gain most over shuffled context first."""
        seen = defaultdict(list)
        for unit in self.reference:
            words, gains = unit.by_word()
            for i, word in enumerate(words):
                seen[word.lower()].append([gains[name][i] for name in self.estimates])
        found = [
            WordGains(word, len(rows), dict(zip(self.estimates, np.mean(rows, axis=0).tolist(), strict=True)))
            for word, rows in seen.items()
            if len(rows) >= min_freq
        ]
        return sorted(found, key=lambda word: (-word.gains["shuffled"], word.word))

    def summary(self, min_freq: int = 5) -> dict[str, Any]:
        """What `ctx-fairseq cxmi --json` prints."""
        return {
            "context": self.context,
            "units": len(self.reference),
            "tokens": self.tokens,
            "cxmi": {name: {"value": e.value, "low": e.low, "high": e.high} for name, e in self.estimates.items()},
            "words": [asdict(word) for word in self.words(min_freq)],
        }

    def to_json(self, min_freq: int = 5) -> dict[str, Any]:
        """What `ctx-fairseq cxmi -o` stores: the summary, and each token's gains."""

        def stored(units: list[TokenGains]) -> list[dict[str, Any]]:
            return [{"tokens": unit.tokens, "gains": unit.gains} for unit in units]

        per_token = {
            "tokenizer": self.reference[0].tokenizer,
            "reference": stored(self.reference),
            "output": stored(self.output) if self.output else None,
        }
        return {"format_version": newest("cxmi"), **self.summary(min_freq), **per_token}

    def tables(self, min_freq: int = 5, top: int = 10) -> list[Table]:
        return [cxmi_table({self.context: self.estimates}), word_gains_table(self.context, self, min_freq, top)]

    def _repr_html_(self) -> str:
        return to_html(self.tables())

    @classmethod
    def load(cls, path: StrPath) -> "Cxmi":
        data, damaged = checked_as("cxmi", load_json(path), str(path)), f"{path}: damaged, or not from `cxmi -o`"
        stored = convert(data, cls, damaged)
        controls = stored.reference[0].gains.keys() if stored.reference else set()
        if not {"none", "shuffled"} <= controls <= CONTROLS.keys() or not all(
            unit.tokens and len(row := unit.gains.get(name, ())) == len(unit.tokens) and math.isfinite(sum(row))
            for units in (stored.reference, stored.output or [])
            for unit in units
            for name in (*units[0].gains, *unit.gains, "none", "shuffled")
        ):
            raise InputError(damaged)
        tokenizer = tokenization_class(str(data["tokenizer"]), str(path)).kind if data.get("tokenizer") else None
        reference, output = (
            [replace(unit, tokenizer=tokenizer) for unit in units] for units in (stored.reference, stored.output or [])
        )
        return cls(stored.context, reference, output or None)

    def check(self, system: str, corpus: EvaluationSet) -> None:
        """Refuse another test set than the one measured: of another length, or with mostly other references."""
        if not len(corpus) == len(self.reference) == len(self.output or self.reference):
            units = len(self.reference)
            raise InputError(f"the CXMI of {system} has {units} units, but {corpus.name} has {len(corpus)}")
        sample = list(zip(self.reference, corpus.references or (), corpus.line_numbers, strict=False))
        sample = sample[:: 1 + len(sample) // 100]
        others = [number for unit, line, number in sample if not is_rebuilt(" ".join(unit.by_word()[0]), line)]
        if 2 * len(others) > len(sample):
            raise InputError(
                f"{corpus.name}:{others[0]}: the CXMI of {system} was measured on other references; run cxmi on these"
            )


def mean_cxmi(runs: Sequence[Cxmi], samples: int = 1000) -> dict[str, Difference]:
    """The runs' mean CXMI against each control that all have, with a percentile interval from resampling the units."""
    found = {}
    for name in runs[0].reference[0].gains:
        if all(name in run.reference[0].gains for run in runs):
            gains = Runs(np.array([[unit.total(name) for unit in run.reference] for run in runs]), ratio, samples)
            low, high = np.percentile(gains.resampled, [2.5, 97.5]).tolist()
            nothing = replace(gains, statistics=gains.statistics * [0, 1])
            found[name] = replace(own_difference(gains, nothing), low=low, high=high)
    return found


def cxmi_table(systems: Mapping[str, Mapping[str, Difference]]) -> Table:
    numbers = [(heading, "+.4f") for heading in ("CXMI", "95% from", "to")]
    columns = [("system", ""), ("true context against", ""), *numbers]
    table = Table(("cxmi",), "Use of context: CXMI, in nats per reference token", columns, [])
    for system, estimates in systems.items():
        for name, estimate in ((name, estimates[name]) for name in CONTROLS if name in estimates):
            table.examples[len(table.rows)] = {"system": system, "sort": "cxmi", "against": name}
            if not estimate.low <= 0 <= estimate.high:
                table.significant.add((len(table.rows), 2))
            table.rows.append([system, CONTROLS[name], estimate.value, estimate.low, estimate.high])
    table.notes.append("Shuffled context is from another document. It is the control that counts.")
    table.notes.append("The end symbol is left out, since it gains from a window's shape and not from what it says.")
    return table


def word_gains_table(system: str, result: Cxmi, min_freq: int = 5, top: int = 10) -> Table:
    """The ``top`` words, and the rest in one row, so that their parts add up to the CXMI against shuffled context."""
    controls = [name for name in CONTROLS if name in result.estimates]
    columns = [("word", ""), ("freq", "d"), *((CONTROLS[name], "+.3f") for name in controls), ("part of CXMI", "+.4f")]
    table = Table(("cxmi-words",), f"Reference words that gain most from true context: {system}", columns, [])

    def add(label: str, words: Sequence[WordGains]) -> None:
        if freq := sum(word.freq for word in words):
            sums = [sum(word.freq * word.gains[name] for word in words) for name in controls]
            table.rows.append([label, freq, *(total / freq for total in sums), sums[0] / result.tokens])

    words = result.words(1)
    listed = {word.word: word for word in words if word.freq >= min_freq}
    listed = dict(list(listed.items())[:top])
    for row, (text, word) in enumerate(listed.items()):
        table.examples[row] = {"word": text, "in": "reference", "sort": "cxmi"}
        add(text, [word])
    add("other words", [word for word in words if word.word not in listed])
    add("all words", words)
    table.notes.append(f"Mean P-CXMI against each control, in nats per word; frequency {min_freq} or more.")
    table.notes.append(f"A part is the words' total against shuffled context, over the {result.tokens:,} tokens.")
    return table


def cxmi(
    model: Model,
    source: Text,
    reference: Text,
    *,
    dump: StrPath | None = None,
    speakers: StrPath | None = None,
    seed: int = 1,
    encoding: str = "utf-8",
) -> Cxmi:
    """Measure how much likelier a model finds the references with true context than with no or shuffled context.

    Args:
        model: A `Translator`, or a function that loads one.
        source: The source text: a path, a list of lines or `Documents`.
        reference: Its translation, likewise.
        dump: The model's attention dump of ``source``, to score its own output too, for the report.
        speakers: A file with each source line's speaker, in place of those that come with ``source``.
        seed: Of the shuffled context.
        encoding: Of the text files.
    """
    if dump:
        corpus, (system,) = load({"dump": [dump]}, reference, source, encoding)
        if (records := system.records) is None:
            raise InputError(f"{dump}:1: not an attention dump; write one with --dump-attention")
    else:
        corpus, records = read_corpus(reference, source, encoding), None
    model = model() if callable(model) else model
    window, windows = model.window, corpus_windows(model, corpus, source, speakers, encoding)
    if not window.has_context:
        logger.warning("a 1+1 model reads no context, so its CXMI is 0")
    elif not any(corpus.depths):
        raise InputError(f"{corpus.name}: every document has one line, so there is no context to measure")
    donors = draw_donors(corpus, window, seed)
    controls = ["none", "shuffled"]
    sides = ["shuffled_source", "shuffled_target"] if window.target > 1 else []
    gains = _token_gains(model, windows, donors, controls + sides)
    output = None
    if records is not None:
        own = [replace(w, target=_own_target(records, i, len(w.target))) for i, w in enumerate(windows)]
        output = _token_gains(model, own, donors, controls)
    return Cxmi(f"{window}, following {window.following}" if window.following else str(window), gains, output)


def _own_target(records: Sequence[Record], i: int, units: int) -> list[Unit]:
    """Unit ``i``'s output as a target window. Its context is from its own record, else from the earlier records."""
    return [records[i].target_pieces(back) or records[i - back].target_pieces() for back in reversed(range(units))]


def _controls(window: TextWindow, donor: TextWindow) -> dict[str, TextWindow]:
    """The current unit without context, and with as much of the donor's as it had of its own."""
    shuffled = window.in_context_of(donor)
    return {
        "none": window.alone(),
        "shuffled": shuffled,
        "shuffled_source": replace(shuffled, target=window.target),
        "shuffled_target": replace(window, target=shuffled.target),
    }


def p_cxmi(true: UnitScore, control: UnitScore) -> list[float]:
    """P-CXMI of each token of a unit: log p(token | true context) - log p(token | the control's context)."""
    return [a - b for a, b in zip(true[1], control[1], strict=True)]


def _token_gains(model: Scorer, windows: list[TextWindow], donors: list[int], controls: list[str]) -> list[TokenGains]:
    wanted = []
    for window, donor in zip(windows, donors, strict=True):
        variants = _controls(window, windows[donor])
        wanted += [window, *(variants[name] for name in controls)]
    scores, units = iter(score_once(model, wanted)), []
    for true in scores:  # each is followed by those of its controls
        gains = {name: [round(gain, 5) for gain in p_cxmi(true, next(scores))] for name in controls}
        units.append(TokenGains(list(true[0]), gains, model.tokenizer))
    return units
