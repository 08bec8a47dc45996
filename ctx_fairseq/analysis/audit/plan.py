"""The requests of an audit: each line with its true context, with none, and with another document's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ctx_fairseq.analysis.context_use.contrastive_sets import Item
from ctx_fairseq.analysis.context_use.controls import CONDITIONS, surroundings
from ctx_fairseq.data.text_windows import TextWindow
from ctx_fairseq.data.windows import Window
from ctx_preprocessing.documents import Documents

TARGET_CONTEXTS = ("own", "reference", "none")


class Request(NamedTuple):
    """A window whose target context is text, or the numbers of the requests whose answers will stand there."""

    source: tuple[str, ...]
    target: tuple[str | int, ...] = ()
    following: tuple[str, ...] = ()
    speakers: tuple[str, ...] = ()

    def window(self, answers: Mapping[int, str]) -> TextWindow:
        """A line without a translation ends the target context, so that the rest stays in step with the source."""
        target = [answers[line] if isinstance(line, int) else line for line in self.target]
        first = max((at + 1 for at, line in enumerate(target) if not line.strip()), default=0)
        return TextWindow(self.source, target[first:], self.following, self.speakers)


@dataclass
class Plan:
    """``numbers`` has each distinct request once, after those whose answers it needs."""

    window: Window
    target_context: str
    seed: int
    numbers: dict[Request, int] = field(default_factory=dict)

    def add_documents(self, text: Documents, references: Sequence[str]) -> dict[str, list[int]]:
        """Under each condition, the request for each unit. ``references`` has an entry for each line."""
        return self._add(text, references, text.rows)[0]

    def add_items(self, name: str, items: Sequence[Item]) -> tuple[dict[str, list[int]], list[int | None]]:
        """The same for a set's items, and for each the request that translates an earlier line with its antecedent.

        An item is a small document, of which only as much is translated as the window holds.
        """
        rows: list[tuple[str, str, int, str]] = []  # a line, its reference, its item and its speaker
        current = []
        for item in items:
            seen = item.window.limited(self.window)
            lines, before = [*seen.source, *seen.following], [""] * (len(seen.source) - len(seen.target))
            references = [*before, *seen.target[:-1], *[""] * (1 + len(seen.following))]
            current.append(len(rows) + len(seen.source) - 1)
            speakers = seen.speakers or [""] * len(lines)
            rows += [(str(a), str(b), item.id, c) for a, b, c in zip(lines, references, speakers, strict=True)]
        sources, targets, ids, labels = zip(*rows, strict=True)
        requests, own = self._add(Documents(sources, ids, labels if any(labels) else None, name, ids), targets, current)
        antecedents: list[int | None] = []
        for item, row in zip(items, current, strict=True):
            back = item.antecedent.distance if item.antecedent and self.target_context == "own" else 0
            if not 0 < back < len(item.window.source):
                antecedents.append(None)
            elif back < self.window.source and row - back in own:
                antecedents.append(own[row - back])
            else:
                antecedents.append(self._number(Request((str(item.window.source[-1 - back]),))))
        return requests, antecedents

    def _add(
        self, text: Documents, references: Sequence[str], rows: Sequence[int]
    ) -> tuple[dict[str, list[int]], dict[int, int]]:
        """The requests for these rows, and by row, all those with true context, which the others build on."""
        has_context = self.window.has_context  # if not, the conditions are alike, and there is nothing to shuffle
        around = {one: surroundings(text, self.window, one if has_context else "true", self.seed) for one in CONDITIONS}
        reach = 0 if self.target_context == "none" else self.window.target - 1

        def translated_before(condition: str, row: int) -> range:
            context = around[condition].contexts[row]
            return context[max(len(context) - reach, 0) :]

        def number(condition: str, row: int) -> int:
            contexts, following, speakers = around[condition]
            source, after = ([text.lines[other] for other in lines] for lines in (contexts[row], following[row]))
            earlier = translated_before(condition, row)
            target = (own[other] if self.target_context == "own" else references[other] for other in earlier)
            labels = tuple(speakers[row]) if speakers and self.window.reads_speakers else ()
            return self._number(Request((*source, text.lines[row]), tuple(target), tuple(after), labels))

        needed = set(rows)
        if self.target_context == "own":
            needed.update(other for row in rows for other in translated_before("shuffled", row))
            for row in reversed(text.rows):
                needed.update(translated_before("true", row) if row in needed else ())
        own: dict[int, int] = {}
        for row in sorted(needed):
            own[row] = number("true", row)
        return {condition: [number(condition, row) for row in rows] for condition in CONDITIONS}, own

    def _number(self, request: Request) -> int:
        return self.numbers.setdefault(request, len(self.numbers))
