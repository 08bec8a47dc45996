"""Sending an audit's requests to a system: each once, as soon as the answers that it needs are there."""

import sys
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from multiprocessing.pool import ThreadPool
from queue import SimpleQueue

from tqdm import tqdm

from ctx_fairseq.data.text_windows import TextWindow
from ctx_preprocessing.documents import Documents
from ctx_preprocessing.errors import InputError

from .answers import Answer, copies_context, tidy
from .journal import Journal, key_of
from .plan import Plan
from .system import OutOfStepError, System


class Asker:
    """Works through a plan. On being made, it takes all the answers that the journal has already."""

    def __init__(self, system: System, plan: Plan, journal: Journal, into_english: bool) -> None:
        self.system, self.plan, self.journal, self.into_english = system, plan, journal, into_english
        self.requests, self.texts, self.problems = list(plan.numbers), dict[int, str](), dict[int, str | None]()
        self._is_verbatim = hasattr(system, "translate_documents")
        self._waiting: dict[str, list[int]] = {}  # by key: the requests that are in the queue, or on their way
        self._queue: deque[tuple[str, TextWindow]] = deque()
        self._lacks = [{line for line in request.target if isinstance(line, int)} for request in self.requests]
        self._needed_by = defaultdict(list)
        for number, lacking in enumerate(self._lacks):
            for other in lacking:
                self._needed_by[other].append(number)
        self._advance([number for number, lacking in enumerate(self._lacks) if not lacking])

    @property
    def unanswered(self) -> int:
        """The most requests that are still to be sent. Two turn out to be one if their target contexts are equal."""
        return len(self.requests) - len(self.texts)

    def ask(self, text: Documents | None = None, numbers: Sequence[int] = ()) -> None:
        """Get all the answers. ``numbers`` are the requests for the units of ``text`` with their true context."""
        pace = 0.2 if sys.stderr.isatty() else 30
        options = {"unit": " requests", "mininterval": pace, "maxinterval": 60, "disable": not self.unanswered}
        with tqdm(total=len(self.requests), initial=len(self.texts), **options) as self._bar:
            try:
                try:
                    if text and self._is_verbatim and self.plan.target_context == "own":
                        self._ask_by_document(text, numbers)
                    self._ask_by_window()
                finally:
                    getattr(self.system, "close", lambda: None)()
            except OutOfStepError as error:
                raise InputError(f"{error}. This run's answers are set aside in {self.journal.set_aside()}") from None

    def answers(self, numbers: Sequence[int]) -> list[Answer]:
        """Those to one condition's requests, without the ones that only copy their context.

        An answer that the system gives to many lines is a stock phrase, even where its own context holds it too.
        """
        counts, found = Counter(self.texts[number] for number in numbers), []
        for number in numbers:
            text, window = self.texts[number], self.requests[number].window(self.texts)
            is_stock = counts[text] > 2 and self.plan.target_context == "own" and text not in window.source
            is_copy = text and not (self._is_verbatim or is_stock) and copies_context(text, window)
            found.append(Answer("", "context_only") if is_copy else Answer(text, self.problems[number]))
        return found

    def _ask_by_document(self, text: Documents, numbers: Sequence[int]) -> None:
        """A model of ours translates all lines of a document at once, which is far quicker than one after another."""
        if (unit := next((unit for unit, number in enumerate(numbers) if number not in self.texts), None)) is None:
            return
        unit -= text.depths[unit]
        rest = Documents(
            [""] * text.rows[unit] + [*text.lines[text.rows[unit] :]], text.labels, text.speakers, text.name
        )
        lines = self.system.translate_documents(rest)  # type: ignore[attr-defined]
        for number, line in zip(numbers[unit:], lines, strict=True):
            if number not in self.texts:
                self.journal.keep(key := key_of(self.requests[number].window(self.texts)), line)
                self._arrived([key])

    def _ask_by_window(self) -> None:
        parallel, size = getattr(self.system, "parallel", 1), getattr(self.system, "batch_size", 1)
        self._queue = deque(entry for entry in self._queue if entry[0] in self._waiting)
        done, running = SimpleQueue[list[str] | BaseException](), 0
        with ThreadPool(parallel) as pool:  # unlike an executor's, its threads do not keep the program from ending
            try:
                while self._waiting:
                    if not self._queue or running == parallel:
                        keys, running = done.get(), running - 1
                        if isinstance(keys, BaseException):
                            raise keys
                        self._arrived(keys)
                        continue
                    batch = dict(self._queue.popleft() for _ in range(min(size, len(self._queue))))
                    if parallel == 1:
                        self._arrived(self._send(batch))
                    else:
                        pool.apply_async(self._send, [batch], callback=done.put, error_callback=done.put)
                        running += 1
            except KeyboardInterrupt:
                if running:
                    self._bar.write(f"Waiting for {running} answers; Ctrl-C again gives them up.", sys.stderr)
                raise
            finally:
                for _ in range(running):  # they are paid for
                    done.get()

    def _send(self, batch: dict[str, TextWindow]) -> list[str]:
        answers = list(self.system.translate(list(batch.values())))
        if len(answers) != len(batch) or not all(isinstance(answer, str) for answer in answers):
            raise InputError(
                f"the system must give one string for each window, but gave {answers!r:.80} for {len(batch)}"
            )
        for key, answer in zip(batch, answers, strict=True):
            self.journal.keep(key, answer)
        return list(batch)

    def _arrived(self, keys: Iterable[str]) -> None:
        self._advance([number for key in keys for number in self._waiting.pop(key)])
        self._bar.update(len(self.texts) - self._bar.n)

    def _advance(self, ready: list[int]) -> None:
        """Take the answers to these requests from the journal, and go on to those that needed them. Queue the rest."""
        for number in ready:  # the list grows
            window = self.requests[number].window(self.texts)
            if (key := key_of(window)) in self._waiting:
                self._waiting[key].append(number)
            elif (raw := self.journal.answers.get(key)) is None:
                self._waiting[key] = [number]
                is_urgent = number in self._needed_by and window.target  # the rest of its document waits for it
                (self._queue.appendleft if is_urgent else self._queue.append)((key, window))
            else:
                answer = Answer(raw) if self._is_verbatim and raw else tidy(raw, window, self.into_english)
                self.texts[number], self.problems[number] = answer
                for other in self._needed_by.get(number, ()):
                    self._lacks[other].discard(number)
                    ready += [other] * (not self._lacks[other])
