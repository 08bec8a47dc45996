"""A checkpoint, or an imported encoder-decoder, as a system."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

from ctx_fairseq.data.checkpoints import checkpoint_paths
from ctx_fairseq.data.text_windows import TextWindow
from ctx_fairseq.search import writers
from ctx_preprocessing.documents import Documents
from ctx_preprocessing.files import file_digest

from .translator import Translator


class Checkpoint:
    """Translates as ``ctx-fairseq translate`` does. ``options`` are those of `Translator.load`."""

    batch_size = 1000  # windows in a call, which the search sorts into batches

    def __init__(self, path: str, plain: bool = False, **options: Any) -> None:
        model = self.model = replace(Translator.load(path, **options), prefers_own_context=False)  # the audit decides
        self.plain, self.window, self.score, self.tokenizer = plain, model.window, model.score, model.tokenizer
        self.source_lang, self.target_lang = model.source_lang, model.target_lang
        weights = list(map(file_digest, checkpoint_paths(path)))
        search = {**asdict(model.searcher.settings), "plain": plain, "precision": options.get("precision", "auto")}
        self.identity = {"checkpoint": weights, "search": search}

    def translate(self, windows: Sequence[TextWindow]) -> list[str]:
        """Target context is forced. Where a window has none, a model that needs it writes its own."""
        lines: list[Any] = []
        references: list[Any] = []
        rows, contexts, following = [], [], []
        for window in windows:
            rows.append(row := len(lines) + len(window.source) - 1)
            contexts.append(range(len(lines), row))
            following.append(range(row + 1, row + 1 + len(window.following)))
            lines += [*window.source, *window.following]
            references += [*[""] * (row - len(references) - len(window.target)), *window.target]
        options: dict[str, Any] = {"following": following, "rows": rows, "plain": self.plain, "name": "a request"}
        if any(window.speakers for window in windows):
            blank = ([""] * (len(window.source) + len(window.following)) for window in windows)
            options["speakers"] = [window.speakers or none for window, none in zip(windows, blank, strict=True)]
        if any(references):
            options |= {"references": references + [""] * (len(lines) - len(references)), "target_context": "reference"}
        with _without_doubts():
            return list(self.model.translate_after(lines, contexts, **options))

    def translate_documents(self, text: Documents) -> Iterator[str]:
        rows = set(text.rows)
        with _without_doubts():
            lines = self.model.stream(text, plain=self.plain, target_context="own")
            yield from (line for row, line in enumerate(lines) if row in rows)


@contextmanager
def _without_doubts() -> Iterator[None]:
    """The count of doubtful lines would come once for each batch, with places that mean nothing to the user."""
    writers.logger.addFilter(hide := logging.Filter("nothing"))
    try:
        yield
    finally:
        writers.logger.removeFilter(hide)
