"""Contrastive test sets: ContraPro, DiscEvalMT, those of Voita et al., and one made from any test corpus."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ctx_preprocessing.documents import is_blank
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath, read_lines
from ctx_preprocessing.limits import MAX_LINE_CHARS

from ..inputs.corpus import EvaluationSet
from ..inputs.json_files import load_json
from ..quality.pronoun_rules import PronounRules
from .scoring import TextWindow, Unit

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Item:
    """Translations of one source, in the order of the set's own score file."""

    id: int  # its place in the set, from 1, or its line in a corpus
    candidates: list[TextWindow]
    correct: int
    groups: dict[str, str]  # such as {"category": "f.pl", "distance": "1"}


@dataclass(frozen=True)
class ContrastiveSet:
    name: str
    items: list[Item]
    languages: tuple[str, str] | None = None  # of the published set


def read_set(path: StrPath, context: Sequence[StrPath] | None = None, encoding: str = "utf-8") -> ContrastiveSet:
    """Read a published set, whose format shows in its first entry. ``context`` is ContraPro's two context files."""
    data = load_json(path, encoding)
    entries = data.values() if isinstance(data, dict) else data if isinstance(data, list) else []
    first = next(iter(entries), None)
    key = next((key for key in _FORMATS if isinstance(first, dict) and key in first), None)
    if key is None:
        raise InputError(f"{path}:1: not a set in the format of ContraPro, DiscEvalMT or Voita et al.")
    name, languages, read = _FORMATS[key]
    items: list[Item] = []
    try:
        for entry in [data[number] for number in sorted(data, key=int)] if isinstance(data, dict) else data:
            for candidates, correct, groups in read(entry):
                if len(candidates) < 2 or correct not in range(len(candidates)):
                    raise ValueError("it needs a correct translation and a wrong one")
                items.append(Item(len(items) + 1, candidates, correct, groups))
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        problem = f"no key {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: item {len(items) + 1} is not in the format of {name} ({problem})") from None
    if not items:
        raise InputError(f"{path}:1: the set has no items")
    if context and name != "ContraPro":
        raise InputError(f"{path}: holds its own context; --contrapro-context is for ContraPro")
    if context:
        items = _with_context(items, context, encoding)
    elif name == "ContraPro":
        logger.warning("%s: scored without context, which ContraPro keeps apart; pass --contrapro-context", path)
    return ContrastiveSet(name, items, languages)


def pronoun_set(corpus: EvaluationSet, rules: PronounRules | None = None, reach: int = 31) -> ContrastiveSet:
    """Swap the reference's translation of each pronoun that the rules can swap, with ``reach`` units of context."""
    rules = rules or PronounRules()
    sources, references = corpus.required("sources"), corpus.required("references")
    items = []
    for i, (source, reference) in enumerate(zip(sources, references, strict=True)):
        start = i - min(corpus.depths[i], reach)
        for occurrence in rules.classify(source, reference):
            if wrong := rules.wrong_variants(occurrence, source, reference):
                windows = [
                    TextWindow([*sources[start : i + 1]], [*references[start:i], t]) for t in (reference, *wrong)
                ]
                groups = {"category": str(occurrence.label), "translation": str(occurrence.translation)}
                items.append(Item(corpus.line_numbers[i], windows, 0, groups))
    if not items:
        raise InputError(f"{corpus.name}: no translation of {rules.name} to swap; for others, pass --pronoun-rules")
    return ContrastiveSet(f"{rules.name} swapped", items)


_Entry = Iterator[tuple[list[TextWindow], int, dict[str, str]]]


def _contrapro(entry: dict[str, Any]) -> _Entry:
    targets = [entry["ref segment"], *(error["contrastive"] for error in entry["errors"])]
    distance = int(entry["ante distance"])
    groups = {
        "category": f"{entry['src pronoun']}:{entry['ref pronoun']}".lower(),
        "distance": ">3" if distance > 3 else str(distance),
    }
    yield [_window([entry["src segment"]], [target]) for target in targets], 0, groups


def _anaphora(block: dict[str, Any]) -> _Entry:
    for pair in block["trg"]:
        kind = "correct" if "correct" in pair else "semi-correct"
        groups = {"category": str(pair["type"]), "context": kind}
        yield [_window(block["src"], pair[key]) for key in (kind, "incorrect")], 0, groups


def _lexical_choice(block: dict[str, Any]) -> _Entry:
    for example in block["examples"]:
        groups = {"category": str(block["type"])} if "type" in block else {}
        yield [_window(example["src"], example["trg"][key]) for key in ("correct", "incorrect")], 0, groups


def _voita(entry: dict[str, Any]) -> _Entry:
    # The set is tokenized, and tokenizing "didn 't" again would split off its apostrophe.
    source = re.sub(r"(?<=\w) (?='(?:s|t|d|m|re|ve|ll)\b)", "", entry["src"])
    groups = {"distance": str(int(entry["ctx_dist"]))} if "ctx_dist" in entry else {}
    sentences = re.compile(r"\s_eos\s").split
    yield [_window(sentences(source), sentences(text)) for text in entry["dst"]], int(entry["true_ind"]), groups


_FORMATS = {
    "errors": ("ContraPro", ("en", "de"), _contrapro),
    "trg": ("DiscEvalMT anaphora", ("en", "fr"), _anaphora),
    "examples": ("DiscEvalMT lexical choice", ("en", "fr"), _lexical_choice),
    "dst": ("Voita et al.", ("en", "ru"), _voita),
}


def _window(source: Any, target: Any) -> TextWindow:
    for side in (source, target):
        if not side or type(side) is not list or any(type(s) is not str or len(s) > MAX_LINE_CHARS for s in side):
            raise ValueError(f"expected sentences of at most {MAX_LINE_CHARS:,} characters")
    if len(source) != len(target):
        raise ValueError(f"{len(source)} source sentences but {len(target)} target sentences")
    return TextWindow(source, target)


def _with_context(items: list[Item], paths: Sequence[StrPath], encoding: str) -> list[Item]:
    """The files have the same number of lines for each candidate, oldest first, and blank where there is no context."""
    sources, targets = (list(read_lines(path, encoding, MAX_LINE_CHARS)) for path in paths)
    count = sum(len(item.candidates) for item in items)
    size = len(sources) // count
    if not size or not len(sources) == len(targets) == size * count:
        raise InputError(
            f"{paths[0]} has {len(sources)} lines and {paths[1]} has {len(targets)}; "
            f"both need the same multiple of {count}, the number of translations in the set"
        )
    starts = iter(range(0, len(sources), size))

    def extended(window: TextWindow) -> TextWindow:
        start = next(starts)
        kept = [i for i in range(start, start + size) if not (is_blank(sources[i]) and is_blank(targets[i]))]
        source: list[Unit] = [sources[i] for i in kept]
        target: list[Unit] = [targets[i] for i in kept]
        return TextWindow(source + window.source, target + window.target)

    return [replace(item, candidates=list(map(extended, item.candidates))) for item in items]
