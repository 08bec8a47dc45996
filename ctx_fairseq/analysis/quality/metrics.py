"""sacrebleu's BLEU and chrF3 as statistics per line, which add up to a score and can be resampled."""

import logging
from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
from sacrebleu.metrics import BLEU, CHRF

from ctx_fairseq.analysis.significance import SEED
from ctx_preprocessing.languages import base_language

from .ngrams import Symbols, matches

logger = logging.getLogger(__name__)

_CHUNK = 1000  # lines that are counted together


class Metric:
    """A metric on one test set. ``references`` has all the lines of each reference.

    sacrebleu tokenizes, and turns statistics into a score by a private call. The tests hold the results to those of
    its own command and of its own significance test.
    """

    def __init__(self, metric: BLEU | CHRF, references: Sequence[Sequence[str]]) -> None:
        self._metric, self._texts = metric, references

    def statistics(self, lines: Sequence[str]) -> np.ndarray:
        """[lines, counts], as sacrebleu lays them out."""
        chunks = zip(self._chunks(lines), *self._references, strict=True)
        return np.concatenate([self._count(output, references) for output, *references in chunks])

    def score(self, totals: list[float]) -> float:
        """The score, in percent, of `statistics` summed over lines."""
        return self._metric._compute_score_from_stats(totals).score  # type: ignore[arg-type]

    def signature(self, samples: int = 0) -> str:
        signature = self._metric.get_signature()
        if samples:
            signature.update("bs", samples)
            signature.update("seed", SEED)
        return str(signature)

    @cached_property
    def _references(self) -> list[list[Symbols]]:
        return list(map(self._chunks, self._texts))

    def _chunks(self, lines: Sequence[str]) -> list[Symbols]:
        return [self._symbols(lines[start : start + _CHUNK]) for start in range(0, len(lines), _CHUNK)]

    def _symbols(self, lines: Sequence[str]) -> Symbols:
        raise NotImplementedError

    def _count(self, output: Symbols, references: list[Symbols]) -> np.ndarray:
        raise NotImplementedError


class Bleu(Metric):
    """A line's counts: its length, the closest reference's, its matching n-grams of each order, and all of them."""

    def __init__(self, references: Sequence[Sequence[str]], language: str) -> None:
        metric = BLEU(force=True, references=[[""]] * len(references), **_tokenizer_options(base_language(language)))
        super().__init__(metric, references)
        self._tokenize, self._numbers = metric.tokenizer, dict[str, int]()

    def _symbols(self, lines: Sequence[str]) -> Symbols:
        return Symbols.words([self._tokenize(line.rstrip()) for line in lines], self._numbers)

    def _count(self, output: Symbols, references: list[Symbols]) -> np.ndarray:
        lengths = np.sort([reference.lengths for reference in references], axis=0)  # a tie goes to the shorter one
        closest = lengths[np.abs(lengths - output.lengths).argmin(axis=0), np.arange(lengths.shape[1])]
        return np.column_stack([output.lengths, closest, matches(output, references, 4), output.counts(4)])


class Chrf3(Metric):
    """A line's counts, for each order: its n-grams, those of the reference that suits it best, and those of both."""

    def __init__(self, references: Sequence[Sequence[str]]) -> None:
        super().__init__(CHRF(beta=3, references=[[""]] * len(references)), references)

    def _symbols(self, lines: Sequence[str]) -> Symbols:
        return Symbols.characters(lines)

    def _count(self, output: Symbols, references: list[Symbols]) -> np.ndarray:
        parts = [(output.counts(6) * (r.counts(6) > 0), r.counts(6), matches(output, [r], 6)) for r in references]
        counts = np.array([np.stack(part, axis=2).reshape(-1, 18) for part in parts])  # [references, lines, counts]
        best = np.argmax([list(map(self.score, rows)) for rows in counts.tolist()], axis=0) if references[1:] else 0
        return counts[best, np.arange(counts.shape[1])]


@cache
def _tokenizer_options(language: str) -> dict:
    """sacrebleu's own choice for the language, or characters where that needs a package that is not installed."""
    try:
        BLEU(trg_lang=language)
    except RuntimeError:
        logger.warning(
            "BLEU is over characters here (tok:char). For sacrebleu's usual words, run: pip install 'sacrebleu[%s]'",
            language,
        )
        return {"tokenize": "char"}
    return {"trg_lang": language}
