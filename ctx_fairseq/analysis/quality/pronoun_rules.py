"""Rules, kept as JSON, that sort a source pronoun's occurrences into classes and judge their translations.

The source allows some classes (the first *reading* that fits); the reference chooses among them by the *translation*
that it has. docs/formats.md describes the file.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath
from ctx_preprocessing.languages import base_language
from ctx_preprocessing.stored import check_version, load_json

DEFAULT_RULES = Path(__file__).with_name("rules") / "de-en-sie.json"
_REACH = 200  # characters that a rule sees on each side of a word
_WORDS_PER_STRAY = 12  # an output may have one unexplained rival word for each so many source words


@dataclass(frozen=True)
class Occurrence:
    """A pronoun in a source line. ``label`` is its class, or None where the reference does not settle it."""

    span: tuple[int, int]
    label: str | None = None
    translation: str | None = None  # None also in a class that is left untranslated
    reference_span: tuple[int, int] | None = None


@dataclass(frozen=True)
class _Pattern:
    """A condition on a word and its surroundings, with what follows from it."""

    word: re.Pattern[str]
    before: re.Pattern[str] | None
    after: re.Pattern[str]
    result: list[str]

    def fits(self, match: re.Match[str]) -> bool:
        line, (start, end) = match.string, match.span()
        return bool(
            self.word.fullmatch(match[0])
            and self.after.match(line, end, end + _REACH)
            and (self.before is None or self.before.search(line, max(0, start - _REACH), start))
        )


@dataclass(frozen=True)
class _Translation:
    target: re.Pattern[str]
    rivals: re.Pattern[str]  # other source words that the same target words translate
    cost: float
    cue: re.Pattern[str] | None  # words that show this translation to be the right one, for `ctx-fairseq focus`


class PronounRules:
    """The rules for one source pronoun."""

    def __init__(self, path: StrPath = DEFAULT_RULES) -> None:
        self._path, self._has_backspace = path, False
        data = load_json(path)
        try:
            check_version(data, path, "pronoun rules")
            self._read(data)
        except InputError:
            raise
        except KeyError as error:
            raise InputError(f"{path}: the pronoun rules do not define {error}") from None
        except (re.error, TypeError, AttributeError, ValueError) as error:
            raise InputError(f"{path}: malformed pronoun rules ({error})") from None

    def _read(self, data: dict[str, Any]) -> None:
        macros = data.get("macros", {})

        def compiled(text: str, flags: int = 0) -> re.Pattern[str]:
            text = re.sub(r"\{([a-z_]+)\}", lambda name: f"(?:{macros[name[1]]})", text)
            self._has_backspace |= "\b" in text
            return re.compile(unicodedata.normalize("NFC", text), flags)

        def pattern(rule: dict[str, Any], word: str, result: str, flags: int = 0) -> _Pattern:
            texts = rule.get(word, ".*"), f"(?:{rule.get('before', '')})$", rule.get("after", "")
            whole, before, after = (compiled(text, flags) for text in texts)
            return _Pattern(whole, before if "before" in rule else None, after, list(map(str, rule[result])))

        self.name = str(data["name"])
        self._pronoun = compiled(data["pronoun"])
        self._rivals_first = bool(data.get("rivals_first"))
        self._translations = {
            name: _Translation(
                compiled(rf"\b(?:{entry['target']})\b", 0 if entry.get("case_sensitive") else re.IGNORECASE),
                compiled(entry.get("rivals", "(?!)")),
                float(entry.get("cost", 0)),
                compiled(entry["cue"]) if "cue" in entry else None,
            )
            for name, entry in data["translations"].items()
        }
        self.classes: list[str] = list(data["classes"])
        self._takes = {name: list(entry.get("translations", [])) for name, entry in data["classes"].items()}
        self._omits = {name: list(entry.get("omits", [])) for name, entry in data["classes"].items()}
        self._choices: set[str] = set().union(*self._takes.values())
        self._readings = [pattern(rule, "form", "classes") for rule in data["readings"]]
        self._swaps = [pattern(rule, "word", "variants", re.IGNORECASE) for rule in data.get("swaps", [])]
        undefined = {label for reading in self._readings for label in reading.result}.difference(self.classes)
        undefined |= self._choices.union(*self._omits.values()).difference(self._translations)
        if undefined:
            raise KeyError(min(undefined))

    @property
    def has_swaps(self) -> bool:
        """Whether the rules list wrong translations for any word."""
        return bool(self._swaps)

    @property
    def can_mark(self) -> bool:
        """Whether the rules say, by swaps or by cues, which translations context decides."""
        return self.has_swaps or any(translation.cue for translation in self._translations.values())

    def finds(self, source: str) -> bool:
        """Whether ``source`` has the pronoun."""
        return bool(self._pronoun.search(source))

    def require_match(self, sources: Sequence[str]) -> None:
        """Raise an InputError if no source line has the pronoun, or if one of the patterns cannot match."""
        is_found = any(map(self.finds, sources))
        problem = "one of the patterns can match nothing" if is_found else "these rules match nothing in the source"
        if self._has_backspace:
            raise InputError(rf"{self._path}: {problem}; in JSON \b is a backspace, so write a word boundary as \\b")
        if not is_found:
            raise InputError(
                f'{self._path}: {problem}; check that "pronoun" ({self._pronoun.pattern}) is in the language of '
                "the source, and mind that case counts"
            )

    def teaches(self, occurrence: Occurrence, source: str, reference: str, context: str) -> bool:
        """Whether a model can learn from this occurrence to choose a translation by ``context``, the earlier lines.

        No other source word may account for the translation. If that has a cue, the cue must stand in the context, in
        the source, or before it in the reference. If not, it must have a swap.
        """
        if occurrence.translation is None or occurrence.reference_span is None:
            return False
        translation = self._translations[occurrence.translation]
        if translation.cue is None:
            return bool(self.wrong_variants(occurrence, source, reference))
        seen = "\n".join([context, source, reference[: occurrence.reference_span[0]]])
        return not translation.rivals.search(source) and bool(translation.cue.search(seen))

    def classify(self, source: str, reference: str) -> list[Occurrence]:
        """Each occurrence in ``source``, in order. A word of the reference stands for one occurrence at most."""
        matches = list(self._pronoun.finditer(source))
        if not matches:
            return []
        allowed = [next((rule.result for rule in self._readings if rule.fits(match)), []) for match in matches]
        free = {name: list(t.target.finditer(reference)) for name, t in self._translations.items()}
        spare = {n: len(free[n]) - len(t.rivals.findall(source)) for n, t in self._translations.items() if free[n]}
        found = [Occurrence(match.span()) for match in matches]
        omissions = [next((label for label in labels if not self._takes[label]), None) for labels in allowed]
        # Those that cannot be left untranslated choose first, and of those the ones with the least choice.
        for i in sorted(range(len(matches)), key=lambda i: (omissions[i] is not None, len(allowed[i]))):
            place = matches[i].start() / len(source)
            options = [
                (
                    self._translations[name].cost + (spare[name] <= 0) + abs(place - word.start() / len(reference)),
                    label,
                    name,
                    word,
                )
                for label in allowed[i]
                for name in self._takes[label]
                for word in free[name]
                if spare[name] > 0 or (omissions[i] is None and not self._rivals_first)
            ]
            if options:
                _, label, name, word = min(options, key=lambda option: option[0])
                free[name].remove(word)
                spare[name] -= 1
                found[i] = Occurrence(found[i].span, label, name, word.span())
            else:
                found[i] = replace(found[i], label=omissions[i])
        return found

    def judge(self, occurrences: list[Occurrence], source: str, reference: str, output: str) -> list[bool | None]:
        """Whether ``output`` has each occurrence right; None for one without a class.

        A translation is right if the output has it too, each word counting once. An omission is right if the output
        has words, but no more of the omitted ones than the reference has or other source words account for.
        An output that also offers rival translations (see `_hedges`) has none right.
        """
        has = {name: len(t.target.findall(output)) for name, t in self._translations.items()}
        used: Counter[str] = Counter()
        verdicts: list[bool | None] = []
        for occurrence in occurrences:
            if occurrence.label is None:
                verdicts.append(None)
            elif occurrence.translation is not None:
                used[occurrence.translation] += 1
                verdicts.append(used[occurrence.translation] <= has[occurrence.translation])
            else:
                others = sum(o.label is None or o.translation is not None for o in occurrences)
                omitted = [self._translations[name] for name in self._omits[occurrence.label]]
                in_reference = sum(len(t.target.findall(reference)) for t in omitted)
                in_source = others + sum(len(t.rivals.findall(source)) for t in omitted)
                in_output = sum(has[name] for name in self._omits[occurrence.label])
                verdicts.append(any(map(str.isalnum, output)) and in_output <= max(in_reference, in_source))
        if any(verdicts) and self._hedges(occurrences, has, source, reference, output):
            return [verdict and False for verdict in verdicts]
        return verdicts

    def _hedges(
        self, occurrences: list[Occurrence], has: dict[str, int], source: str, reference: str, output: str
    ) -> bool:
        """Whether ``output``, which ``has`` so many words of each translation, offers several for one pronoun.

        It does if it lists them side by side, as the reference does not. It also does if it has rival words that the
        reference lacks, and that neither another source word nor another occurrence of the pronoun accounts for.
        """
        offered = [name for name, count in has.items() if count]
        if len(offered) < 2:
            return False
        if self._lists(output, offered) and not self._lists(reference, offered):
            return True
        wanted = Counter(occurrence.translation for occurrence in occurrences)
        unexplained = sum(min(has[name], count) for name, count in wanted.items() if name) - len(occurrences)
        for name in self._choices.intersection(offered).difference(wanted):
            t = self._translations[name]
            in_reference = re.findall(t.target.pattern, reference, re.IGNORECASE)  # Sie for sie is another fault
            unexplained += max(0, has[name] - max(len(in_reference), len(t.rivals.findall(source))))
        return unexplained > source.count(" ") // _WORDS_PER_STRAY

    def _lists(self, line: str, names: list[str]) -> bool:
        """Whether three translations (or both, if there are two) follow each other with no other word between."""
        enough = min(3, len(self._translations))
        if len(names) < enough:
            return False
        words = sorted(
            (*word.span(), name) for name in names for word in self._translations[name].target.finditer(line)
        )
        listed: set[str] = set()
        previous = 0
        for start, end, name in words:
            listed = {name} if any(map(str.isalnum, line[previous:start])) else listed | {name}
            if len(listed) == enough:
                return True
            previous = end
        return False

    def wrong_variants(self, occurrence: Occurrence, source: str, reference: str) -> list[str]:
        """The reference with each other translation in the place of this occurrence's; [] where no swap applies."""
        if occurrence.translation is None or occurrence.reference_span is None:
            return []
        translation = self._translations[occurrence.translation]
        start, end = occurrence.reference_span
        word = translation.target.match(reference, start)
        if word is None or translation.rivals.search(source):  # the word might translate something else
            return []
        variants = next((rule.result for rule in self._swaps if rule.fits(word)), [])
        case = str.upper if word[0].isupper() else str.capitalize if word[0].istitle() else str
        return [reference[:start] + case(variant) + reference[end:] for variant in variants]


def rules_for(
    source: str, target: str, paths: Sequence[StrPath] = (), sources: Sequence[str] | None = None
) -> list[PronounRules]:
    """The rules in ``paths``; without any, the built-in ones for a pair of languages, if there are some.

    Given the source lines, a file in ``paths`` that cannot work on them is refused.
    """
    prefix = f"{base_language(source)}-{base_language(target)}-"
    built_in = sorted(path for path in DEFAULT_RULES.parent.iterdir() if path.name.startswith(prefix))
    found: dict[str, PronounRules] = {}
    for path in dict.fromkeys(paths or built_in):
        rules = PronounRules(path)
        if paths and sources is not None:
            rules.require_match(sources)
        if found.setdefault(rules.name, rules) is not rules:
            raise InputError(f'{path}: other pronoun rules are called "{rules.name}" too; give each its own "name"')
    return list(found.values())
