"""Reading test sets: ContraPro, ctxpro, DiscEvalMT, Voita et al., JSON Lines, and one made from a corpus."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import msgspec

from ctx_fairseq.analysis.inputs.corpus import EvaluationSet, composed
from ctx_fairseq.analysis.quality.pronoun_rules import PronounRules
from ctx_fairseq.data.text_windows import TextWindow
from ctx_preprocessing.documents import is_blank, used_lines
from ctx_preprocessing.errors import MAX_LINE_CHARS, InputError
from ctx_preprocessing.files import StrPath, read_lines
from ctx_preprocessing.stored import MAX_JSON_CHARS, convert, load_json, parse_json

_Sentence = Annotated[str, msgspec.Meta(max_length=MAX_LINE_CHARS)]
_Sentences = list[_Sentence]


class Antecedent(msgspec.Struct, frozen=True):
    """The noun that an item's pronoun stands for, in both languages."""

    distance: Annotated[int, msgspec.Meta(ge=0)]  # in sentences back; 0 is the pronoun's own
    source: _Sentence
    target: _Sentence


@dataclass(frozen=True)
class Item:
    """Translations of one source, in the order of the set's own score file.

    An item with an ``expected`` word needs no wrong translations. Its one candidate is blank if it has no reference.
    """

    id: int  # its place in the set, from 1, or its line in a corpus
    candidates: list[TextWindow]
    correct: int
    groups: dict[str, str]  # such as {"category": "f.pl", "distance": "1"}
    expected: str | None = None
    antecedent: Antecedent | None = None

    @property
    def window(self) -> TextWindow:
        return self.candidates[self.correct]

    @property
    def source(self) -> str:
        return str(self.window.source[-1])

    @property
    def reference(self) -> str:
        return str(self.window.target[-1])

    def to_json_line(self) -> str:
        """In the plain form."""
        window, wrong = self.window, [one for at, one in enumerate(self.candidates) if at != self.correct]
        entry = {"source": window.source, "target_context": window.target[:-1], "following": window.following}
        entry |= {"speakers": window.speakers, "candidates": [one.target[-1] for one in (window, *wrong)]}
        more = {"expected": self.expected, "antecedent": self.antecedent, "groups": self.groups}
        return msgspec.json.encode({key: value for key, value in {**entry, **more}.items() if value}).decode()


@dataclass(frozen=True)
class ContrastiveSet:
    name: str
    items: list[Item]
    languages: tuple[str, str] | None = None  # of the published set
    lacks_context: bool = False  # the items of ContraPro or ctxpro, read without the files that hold their context

    @property
    def has_wrong_translations(self) -> bool:
        return all(len(item.candidates) > 1 for item in self.items)


def set_name(path: StrPath) -> str:
    """What tables and JSON call a set."""
    return re.sub(r"(?i)(?<=.)\.(jsonl?|txt)?(\.?gz)?$", "", Path(path).name)


def read_set(path: StrPath, context: Sequence[StrPath] | None = None, encoding: str = "utf-8") -> ContrastiveSet:
    """Read a set, whose format shows in its first entry. ``context`` is ContraPro's two files, or ctxpro's one."""
    if _is_json_lines(path, encoding):
        if context:
            raise InputError(f"{path}: holds its own context; only the JSON of ContraPro and ctxpro takes other files")
        return _read_json_lines(path, encoding)
    data = load_json(path, encoding)
    entries = data.values() if isinstance(data, dict) else data if isinstance(data, list) else []
    first = next(iter(entries), None)
    key = next((key for key in _FORMATS if isinstance(first, dict) and key in first), None)
    if key is None:
        raise InputError(
            f"{path}:1: not a set in the format of ContraPro, ctxpro, DiscEvalMT or Voita et al., nor JSON Lines"
        )
    name, languages, read, context_files = _FORMATS[key]
    items: list[Item] = []
    try:
        for entry in [data[number] for number in sorted(data, key=int)] if isinstance(data, dict) else data:
            for item in read(entry):
                if not (item.expected or item.candidates[1:]) or item.correct not in range(len(item.candidates)):
                    raise ValueError("it needs a correct translation and a wrong one")
                items.append(replace(item, id=len(items) + 1))
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError, msgspec.ValidationError) as error:
        problem = f"no key {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: item {len(items) + 1} is not in the format of {name} ({problem})") from None
    if not items:
        raise InputError(f"{path}:1: the set has no items")
    if context and len(context) != context_files:
        wanted = ("holds its own context", "has its context in one file", "has its context in two files")[context_files]
        raise InputError(f"{path}: {name} {wanted}, but {len(context)} are named")
    if context:
        items = (_with_context if context_files == 2 else _with_inputs)(items, context, encoding)
    return ContrastiveSet(name, items, languages, lacks_context=bool(context_files and not context))


def pronoun_set(corpus: EvaluationSet, windows: list[TextWindow], rule_sets: Sequence[PronounRules]) -> ContrastiveSet:
    """Make a set from the corpus's ``windows``, by swapping each translation of a pronoun that the rules can swap."""
    sources, references = corpus.required("sources"), corpus.required("references")
    items = []
    for line, window, source, reference in zip(corpus.line_numbers, windows, sources, references, strict=True):
        for one in rule_sets:
            for occurrence in one.classify(source, reference):
                if wrong := one.wrong_variants(occurrence, source, reference):
                    candidates = [replace(window, target=[*window.target[:-1], text]) for text in (reference, *wrong)]
                    groups = {"category": str(occurrence.label), "translation": str(occurrence.translation)}
                    items.append(Item(line, candidates, 0, groups))
    name = ", ".join(one.name for one in rule_sets)
    if not items:
        raise InputError(f"{corpus.name}: no translation of {name} to swap; for others, pass --pronoun-rules")
    return ContrastiveSet(f"{name} swapped", items)


def _is_json_lines(path: StrPath, encoding: str) -> bool:
    first = next((line for line in read_lines(path, encoding, MAX_JSON_CHARS) if not is_blank(line)), "")
    return ".jsonl" in Path(path).name.lower() or (first.lstrip().startswith("{") and '"source"' in first)


class _PlainItem(msgspec.Struct):
    """A line of the plain form, for a set of one's own."""

    source: _Sentences
    candidates: _Sentences = []
    expected: _Sentence | None = None
    reference: _Sentence | None = None
    target_context: _Sentences | None = None
    following: _Sentences = []
    speakers: _Sentences = []
    groups: dict[str, Any] = {}
    antecedent: Antecedent | None = None


def _read_json_lines(path: StrPath, encoding: str) -> ContrastiveSet:
    lines = enumerate(read_lines(path, encoding), 1)
    if not (items := {number: _plain_item(line, path, number) for number, line in lines if not is_blank(line)}):
        raise InputError(f"{path}:1: the set has no items")
    table = Path(path).with_name(f"{set_name(path)}.antecedents.tsv")
    for number, line in enumerate(read_lines(table, encoding) if table.is_file() else (), 1):
        row = re.fullmatch(r"\s*(\d{1,9}) *\t *(\d{1,9}) *\t *([^\t]+?) *\t *([^\t]+?)\s*", line)
        if row and (item := items.get(int(row[1]))):
            items[item.id] = _with_antecedent(item, Antecedent(int(row[2]), *composed([row[3], row[4]])))
        elif row or (number > 1 and not is_blank(line)):
            raise InputError(f"{table}:{number}: expected a line number of {path}, a distance and two words, with tabs")
    return ContrastiveSet(Path(path).name, list(items.values()))


def _plain_item(line: str, path: StrPath, number: int) -> Item:
    problem = f"{path}:{number}: not an item of a test set"
    entry = convert(parse_json(line, path, number), _PlainItem, problem)
    source, before, following, speakers = entry.source, entry.target_context or [], entry.following, entry.speakers
    expected = composed([entry.expected or ""])[0].strip() or None
    if not source or is_blank(source[-1]) or not (expected or entry.candidates[1:]):
        raise InputError(f"{problem} (it needs a source, and an expected word or a correct and a wrong translation)")
    if len(before) >= len(source):
        raise InputError(f'{problem} ("source" must hold the context and then the sentence to translate)')
    if len(speakers) not in (0, len(source) + len(following)):
        raise InputError(f'{problem} ("speakers" needs a label for each sentence of "source" and "following")')
    # A blank sentence stands for missing context, as at the start of a document.
    first = max((at + 1 for at, text in enumerate(source[:-1]) if is_blank(text)), default=0)
    before = before[max(len(before) - len(source[first:-1]), 0) :]
    targets = [composed([*before, text]) for text in entry.candidates or [entry.reference or ""]]
    windows = [TextWindow(composed(source[first:]), target, following, speakers[first:]) for target in targets]
    item = Item(number, windows, 0, {kind: str(value) for kind, value in entry.groups.items()}, expected)
    return _with_antecedent(item, entry.antecedent) if entry.antecedent else item


def _with_antecedent(item: Item, antecedent: Antecedent) -> Item:
    distance = ">3" if antecedent.distance > 3 else str(antecedent.distance)
    return replace(item, groups={**item.groups, "distance": distance}, antecedent=antecedent)


def _annotated(item: Item, entry: dict[str, Any]) -> Item:
    """ContraPro and ctxpro name an antecedent by the same keys."""
    if entry.get("ante distance") is None:
        return item
    nouns = (str(entry.get(f"{side} ante head") or "") for side in ("src", "ref"))
    return _with_antecedent(item, Antecedent(max(int(entry["ante distance"]), 0), *nouns))


def _contrapro(entry: dict[str, Any]) -> Iterator[Item]:
    targets = [entry["ref segment"], *(error["contrastive"] for error in entry["errors"])]
    groups = {"category": f"{entry['src pronoun']}:{entry['ref pronoun']}".lower()}
    yield _annotated(Item(0, [_window([entry["src segment"]], [target]) for target in targets], 0, groups), entry)


def _ctxpro(entry: dict[str, Any]) -> Iterator[Item]:
    window, expected = _window([entry["src segment"]], [entry["ref segment"]]), entry["expected"].strip()
    yield _annotated(Item(0, [window], 0, {"rule": str(entry["rule"])}, expected), entry)


def _anaphora(block: dict[str, Any]) -> Iterator[Item]:
    for pair in block["trg"]:
        kind = "correct" if "correct" in pair else "semi-correct"
        groups = {"category": str(pair["type"]), "context": kind}
        yield Item(0, [_window(block["src"], pair[key]) for key in (kind, "incorrect")], 0, groups)


def _lexical_choice(block: dict[str, Any]) -> Iterator[Item]:
    for example in block["examples"]:
        groups = {"category": str(block["type"])} if "type" in block else {}
        yield Item(0, [_window(example["src"], example["trg"][key]) for key in ("correct", "incorrect")], 0, groups)


def _voita(entry: dict[str, Any]) -> Iterator[Item]:
    # The set is tokenized, and tokenizing "didn 't" again would split off its apostrophe.
    source = re.sub(r"(?<=\w) (?='(?:s|t|d|m|re|ve|ll)\b)", "", entry["src"])
    groups = {"distance": str(int(entry["ctx_dist"]))} if "ctx_dist" in entry else {}
    split = re.compile(r"\s_eos\s").split
    yield Item(0, [_window(split(source), split(text)) for text in entry["dst"]], int(entry["true_ind"]), groups)


_FORMATS = {  # by a key of their entries: the name, the languages, the reader, and how many files hold the context
    "errors": ("ContraPro", ("en", "de"), _contrapro, 2),
    "rule": ("ctxpro", None, _ctxpro, 1),
    "trg": ("DiscEvalMT anaphora", ("en", "fr"), _anaphora, 0),
    "examples": ("DiscEvalMT lexical choice", ("en", "fr"), _lexical_choice, 0),
    "dst": ("Voita et al.", ("en", "ru"), _voita, 0),
}


def _window(source: Any, target: Any) -> TextWindow:
    if not all(msgspec.convert(side, _Sentences) for side in (source, target)):
        raise ValueError("a side has no sentence")
    if len(source) != len(target):
        raise ValueError(f"{len(source)} source sentences but {len(target)} target sentences")
    return TextWindow(composed(source), composed(target))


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
        return TextWindow([*(sources[i] for i in kept), *window.source], [*(targets[i] for i in kept), *window.target])

    return [replace(item, candidates=list(map(extended, item.candidates))) for item in items]


def _with_inputs(items: list[Item], paths: Sequence[StrPath], encoding: str) -> list[Item]:
    """ctxpro's file has a line for each item: the sentences of its context and then its own, with <eos> between."""
    lines = composed(read_lines(paths[0], encoding))
    if used_lines(lines) != len(items):
        raise InputError(f"{paths[0]} has {used_lines(lines):,} lines, but the set has {len(items):,} items")
    extended = []
    for item, line in zip(items, lines, strict=False):
        *context, last = (sentence.strip() for sentence in line.split("<eos>"))
        if re.sub(r"\W", "", last) != re.sub(r"\W", "", item.source):
            raise InputError(f"{paths[0]}:{item.id}: ends in {last[:60]!r}, but the item is {item.source[:60]!r}")
        window = replace(item.window, source=[*filter(None, context), item.source])
        extended.append(replace(item, candidates=[window]))
    return extended
