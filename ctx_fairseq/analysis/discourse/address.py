"""How often a translation switches its form of address (du/Sie, tu/vous, ты/вы) within a document.

It needs no reference and no parser. The words of each form are data; docs/formats.md describes the file.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ctx_preprocessing.files import StrPath
from ctx_preprocessing.languages import base_language

from .consistency import Consistency, Fault, built_in, compile_pattern, evasion, read_rules

MIXED = "mixed"  # the form of a line that has several
# Quoted speech has a speaker and a listener of its own. A quotation that is not closed runs to the end of the line.
# Handles and addresses go too: they hold no pronoun, and a sentence may start after one.
_SKIPPED = re.compile(r'["„“«»](?<!\d")[^"„“”«»]*["“”«»]?|@\w+|://\S+')
_ONE_FORM, _ONE_FORM_REFERENCE = 0.9, 0.8  # the share of the addressed lines above which a text has "one form"


@dataclass(frozen=True)
class _Marker:
    """Words that show a form, if the source line has ``source`` and lacks ``unless_source``."""

    target: str
    source: str = ""
    unless_source: str = "(?!)"


@dataclass(frozen=True)
class _File:
    name: str
    forms: dict[str, list[_Marker]]


class AddressRules:
    """The words by which one target language shows each form of address."""

    def __init__(self, path: StrPath) -> None:
        data = read_rules(path, _File, "address rules")
        self.name, self.forms = data.name, list(data.forms)
        self._markers = [
            (
                form,
                compile_pattern(rf"\b(?:{marker.target})\b", path),
                compile_pattern(marker.source, path, re.IGNORECASE),
                compile_pattern(marker.unless_source, path, re.IGNORECASE),
            )
            for form, markers in data.forms.items()
            for marker in markers
        ]

    def find(self, line: str, source: str = "") -> list[tuple[str, str]]:
        """The form and the text of each word of address in ``line``, in order, without those in quoted speech."""
        line = _SKIPPED.sub(".", line)
        found: dict[int, tuple[str, str]] = {}
        for form, target, needed, barred in self._markers:
            if (words := list(target.finditer(line))) and needed.search(source) and not barred.search(source):
                found = {word.start(): (form, word[0]) for word in words} | found  # the first marker wins
        return [found[start] for start in sorted(found)]


def address_rules(target: str, path: StrPath | None = None) -> AddressRules | None:
    """The rules in ``path``; without one, the built-in rules for the target language, if there are some."""
    path = path or built_in("address_rules", base_language(target))
    return AddressRules(path) if path else None


@dataclass(frozen=True)
class Address(Consistency):
    forms: list[str | None]  # each line's form: a name in the rules, MIXED, or None if it addresses nobody
    evasion: str | None


def address_switches(
    rules: AddressRules,
    lines: Sequence[str],
    docs: Sequence[int],
    sources: Sequence[str] | None = None,
    speakers: Sequence[str] | None = None,
) -> Address:
    """Find the lines on which a speaker changes form. All arguments but ``rules`` have an entry for each line.

    A line is a chance if one of its words of address follows another by the same speaker in the same document, and a
    switch if the forms of two such neighbours differ.
    """
    counts = np.zeros((len(lines), 2), int)
    faults: list[Fault] = []
    forms: list[str | None] = []
    latest: dict[tuple[int, str], tuple[int, str, str]] = {}  # for each document and speaker: line, form and word
    for number, line in enumerate(lines):
        words = rules.find(line, sources[number] if sources else "")
        speaker = docs[number], speakers[number] if speakers else ""
        for form, word in words:
            if speaker in latest and not counts[number, 0]:
                earlier, earlier_form, earlier_word = latest[speaker]
                counts[number] = form != earlier_form, 1
                if form != earlier_form:
                    faults.append(Fault(number, earlier, word, earlier_word))
            latest[speaker] = number, form, word
        used = {form for form, _ in words}
        forms.append(MIXED if len(used) > 1 else next(iter(used), None))
    return Address(counts, faults, forms, evasion(lines, sources))


def why_unranked(system: Address, reference: Address | None = None) -> str | None:
    """Why a system's rate says nothing good about it, in a few words; None if it may be ranked.

    Never switching is easy for a system that always uses one form, or hardly addresses anybody.
    """
    if system.evasion:
        return system.evasion
    used, expected = (Counter(filter(None, text.forms if text else ())) for text in (system, reference))
    if system.rate is None or 2 * used.total() < expected.total():
        return "hardly addresses anybody"
    form, count = used.most_common(1)[0]
    is_warranted = expected[form] > _ONE_FORM_REFERENCE * expected.total()
    if form != MIXED and count > _ONE_FORM * used.total() and not is_warranted:
        return f"{'always' if count == used.total() else 'nearly always'} says {form}"
    return None
