"""The interface of a model that can score, and the two controls: no context, and another document's context."""

import heapq
import logging
import random
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol

from tqdm import tqdm

from ctx_fairseq.analysis.inputs.corpus import EvaluationSet
from ctx_fairseq.data.text_windows import TextWindow, text_windows
from ctx_fairseq.data.windows import Window
from ctx_preprocessing.documents import Documents, Text
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath

logger = logging.getLogger(__name__)

CONTROLS = {"none": "no context", "shuffled": "shuffled context"}
CONDITIONS = ("true", *CONTROLS)
_CHUNK = 2000  # windows per call: enough to batch by length, few enough to show progress
UnitScore = tuple[list[str], list[float]]  # a target unit's tokens, the end symbol last, and their log-probabilities


class Scorer(Protocol):
    """A model that gives probabilities, such as a `Translator`."""

    @property
    def window(self) -> Window: ...
    @property
    def source_lang(self) -> str: ...
    @property
    def target_lang(self) -> str: ...
    @property
    def tokenizer(self) -> str | None: ...

    def score(self, windows: Iterable[TextWindow]) -> Sequence[UnitScore]: ...


Model = Scorer | Callable[[], Scorer]  # or a function that loads one, once the other inputs have proved sound


def score_once(model: Scorer, windows: Sequence[TextWindow]) -> list[UnitScore]:
    """Score each distinct window once, so that equal windows tie exactly, whichever batches they would fall in."""
    keys = [repr(window) for window in windows]
    distinct = list(dict(zip(keys, windows, strict=True)).items())
    scores: dict[str, UnitScore] = {}
    with tqdm(total=len(distinct), unit=" windows", leave=False, disable=None) as progress:
        for start in range(0, len(distinct), _CHUNK):
            chunk = dict(distinct[start : start + _CHUNK])
            scores.update(zip(chunk, model.score(list(chunk.values())), strict=True))
            progress.update(len(chunk))
    return [scores[key] for key in keys]


def corpus_windows(
    model: Scorer, corpus: EvaluationSet, source: Text, speakers: StrPath | None, encoding: str
) -> list[TextWindow]:
    """Each unit's window for ``model``, with the speakers of the corpus's ``source``, or of the file ``speakers``.

    The longest units are scored now, so that one that is too long for the model is refused at once, and by its line.
    """
    window, sources, references = model.window, corpus.required("sources"), corpus.required("references")
    for unit in heapq.nlargest(5, range(len(corpus)), key=lambda unit: max(len(sources[unit]), len(references[unit]))):
        try:
            model.score([TextWindow([sources[unit]], [references[unit]])])
        except InputError as error:
            where = f"{corpus.name}:{corpus.line_numbers[unit]}"
            raise InputError(f"{where}: cannot score this line with its source ({error})") from None
    if speakers:
        window.require_speaker_tags()
    text = Documents.of(source, "source", encoding, speakers or window.reads_speakers)
    if text.speakers is None and window.reads_speakers:
        logger.warning("%s has no speaker labels, so the model gets no speaker tags; see --speakers", text.name)
    return text_windows(window, corpus.docs, sources, references, corpus.of_units(text.speakers))


class Surroundings(NamedTuple):
    """For each line, the lines before and after it and their speakers, as `Translator.translate_after` takes them."""

    contexts: list[range]
    following: list[range]
    speakers: list[Sequence[str]] | None


def surroundings(text: Documents, window: Window, condition: str, seed: int = 1) -> Surroundings:
    """What each line is translated with under one of the `CONDITIONS`. "shuffled" gives it that of its donor."""
    contexts, following = [range(0)] * len(text.lines), [range(0)] * len(text.lines)
    labels: list[Sequence[str]] = [[""]] * len(text.lines)
    ranges = window.unit_ranges(text.docs)
    donors = draw_donors(text, window, seed) if condition == "shuffled" else range(len(text))
    for unit, (own, donor) in enumerate(zip(ranges, donors, strict=True)):
        line, place = text.rows[unit], text.rows[donor]
        before = min(unit - own.start, donor - ranges[donor].start) * (condition != "none")
        after = min(own.stop - unit - 1, ranges[donor].stop - donor - 1) * (condition != "none")
        contexts[line], following[line] = range(place - before, place), range(place + 1, place + 1 + after)
        if text.speakers:
            labels[line] = text.speakers[contexts[line].start : following[line].stop]
    if condition == "shuffled" and not any(contexts) and not any(following):
        logger.warning("%s: no line is translated with context, so there is none to shuffle", text.name)
    return Surroundings(contexts, following, labels if text.speakers else None)


def draw_donors(corpus: Documents, window: Window, seed: int = 1) -> list[int]:
    """For each unit, a random unit of another document that can lend it as much context as it has of its own.

    Where no other document has such a unit, it is one of the same document whose context does not overlap the window.
    Failing that, it is the unit of another document that has the most context.
    """
    rng = random.Random(seed)
    needs = [(i - units.start, units.stop - 1 - i) for i, units in enumerate(window.unit_ranges(corpus.docs))]
    pools = {need: [i for i, has in enumerate(needs) if has[0] >= need[0] and has[1] >= need[1]] for need in set(needs)}
    ends = {doc: i + 1 for i, doc in enumerate(corpus.docs)}
    donors, from_same_document = list(range(len(corpus))), 0
    for i, need in enumerate(needs):
        if width := sum(need):
            donor = _draw_outside(rng, pools[need], i - corpus.depths[i], ends[corpus.docs[i]])
            if donor is None:
                donor = _draw_outside(rng, pools[need], i - width + (not need[1]), i + width + 1)
                from_same_document += donor is not None
            if donor is None:
                others = (other for other, doc in enumerate(corpus.docs) if doc != corpus.docs[i] and sum(needs[other]))
                donor = max(others, key=lambda other: sum(needs[other]), default=None)
            if donor is None:
                raise InputError(f"{corpus.name}:{corpus.line_numbers[i]}: too little text to draw other context from")
            donors[i] = donor
    if from_same_document:
        logger.warning(
            "%s: %d units get shuffled context from their own document, for want of another; blank lines end documents",
            corpus.name,
            from_same_document,
        )
    return donors


def _draw_outside(rng: random.Random, pool: list[int], start: int, end: int) -> int | None:
    """A member of the sorted ``pool`` that is not in range(start, end)."""
    before, after = bisect_left(pool, start), bisect_left(pool, end)
    if not (choices := before + len(pool) - after):
        return None
    choice = rng.randrange(choices)
    return pool[choice if choice < before else choice - before + after]
