"""A system's answers, each written to a file as it comes, so that no request is ever sent twice."""

import json
import os
import threading
from pathlib import Path

from ctx_fairseq.data.text_windows import TextWindow
from ctx_preprocessing.errors import InputError

from .system import request_of


def key_of(window: TextWindow) -> str:
    return json.dumps(request_of(window))


class Journal:
    """The file has a line for each answer: the request's JSON, with the key "answer" added. Threads may share it."""

    def __init__(self, path: Path) -> None:
        self.path, self.answers, self._lock = path, dict[str, str](), threading.Lock()
        *lines, _ = (path.read_bytes() if path.exists() else b"").split(b"\n")  # a kill may have cut the last one
        self._start = self._end = sum(len(line) + 1 for line in lines)
        for number, line in enumerate(lines, 1):
            try:
                request = json.loads(line)
                answer = request.pop("answer") + ""
            except (ValueError, KeyError, TypeError, AttributeError):
                raise InputError(f"{path}:{number}: damaged; delete that line to have it translated again") from None
            self.answers[json.dumps(request)] = answer

    def keep(self, key: str, answer: str) -> None:
        line = json.dumps({**json.loads(key), "answer": answer}, ensure_ascii=False) + "\n"
        with self._lock, open(self.path, "ab") as file:
            file.truncate(self._end)
            self._end += file.write(line.encode("utf-8", "replace"))
            self.answers[key] = answer

    def set_aside(self) -> Path:
        """Move the answers since this journal was opened to another file, which is returned."""
        aside = self.path.with_suffix(".discarded.jsonl")
        self.path.touch()
        with open(aside, "ab") as file:
            file.write(self.path.read_bytes()[self._start :])
        os.truncate(self.path, self._start)
        return aside
