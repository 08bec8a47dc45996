"""Any program as a system: it reads one JSON request a line, and writes one line of text for each."""

import json
import os
import queue
import shlex
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from subprocess import PIPE
from typing import IO, NoReturn

from ctx_fairseq.analysis.audit.system import OutOfStepError, request_of
from ctx_fairseq.data.text_windows import TextWindow
from ctx_fairseq.data.windows import Window
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import file_digest

TIMEOUT = 60.0
_MOST_LINES, _MOST_BYTES = 100, 100_000  # in one answer, and in one of its lines


class Command:
    """The program is started at the first request, without a shell, and gets the next one only once it has answered."""

    def __init__(self, line: str, source_lang: str, target_lang: str, window: Window, timeout: float = TIMEOUT) -> None:
        try:
            self.words = shlex.split(line)
        except ValueError as error:
            raise InputError(f"cmd:{line}: {str(error).lower()}") from None
        if not self.words:
            raise InputError("cmd: needs a command after it, as in 'cmd:python translate.py'")
        self.source_lang, self.target_lang, self.window, self.timeout = source_lang, target_lang, window, timeout
        # An edited script is another system. A file later in the line may be one that the program writes, as a log is.
        scripts = [file_digest(word) for word in self.words[:2] if os.path.isfile(word) and os.access(word, os.R_OK)]
        self.identity = {"command": self.words, "script": scripts}
        self._process: subprocess.Popen[bytes] | None = None
        self._answers, self._pause = 0, 0.0  # the seconds to wait for a stray line before the next request
        self._gap = 0.05  # the most seconds between the lines of one answer

    def translate(self, windows: Sequence[TextWindow]) -> list[str]:
        return [self._answer(window) for window in windows]

    def close(self) -> None:
        """End the program. If it has more to say, its lines did not keep step with the requests."""
        if self._process is None:
            return
        self._requests.put(None)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0 if self._is_busy else 5)
        self._process.kill()
        self._process.wait()
        self._process = None
        with suppress(queue.Empty):
            while not self._is_busy and (line := self._lines.get(timeout=0.5)):
                self._refuse_surplus(line)

    def _answer(self, window: TextWindow) -> str:
        if self._process is None:
            self._start()
        with suppress(queue.Empty):
            if self._answers and (line := self._lines.get(timeout=self._pause)):
                self._refuse_surplus(line)
        self._is_busy, asked = True, time.monotonic()
        self._requests.put(json.dumps(request_of(window)).encode() + b"\n")
        try:
            lines = [b"" if self._has_ended and self._lines.empty() else self._lines.get(timeout=self.timeout)]
        except queue.Empty:
            advice = "it must write a line and flush it before it reads the next request; --timeout gives it longer"
            self._fail(f"gave no answer in {self.timeout:g} seconds", window, advice)
        if len(lines[0]) == _MOST_BYTES:
            self._fail("wrote an endless line", window, "it must end each answer with a line break")
        if not lines[0].endswith(b"\n"):
            self._fail("ended without an answer", window, "it is started once, and must answer until its input ends")
        # Lines that follow at once belong to the same answer. The quickest answer sets how soon that is: after a slow
        # one, such as the first after a greeting, the next whole answer would pass for a part of it.
        self._gap = min(self._gap, 0.001 + (time.monotonic() - asked) / 50)
        with suppress(queue.Empty):
            while line := self._lines.get(timeout=self._gap):
                lines.append(line)
                if len(lines) > _MOST_LINES:
                    self._fail("does not stop writing", window, "it must write one line for each request")
        try:
            answer = b"".join(lines).decode("utf-8-sig").rstrip("\r\n")
        except UnicodeDecodeError:
            self._fail("wrote something other than UTF-8", window, "set its output's encoding")
        self._is_busy, self._answers = False, self._answers + 1
        # A stray line, such as a greeting, puts the program one answer behind. That shows only in a pause, so there
        # is one after 1, 2, 4, 8... answers.
        self._pause = min(0.02 + 2 * (time.monotonic() - asked), 5) if self._answers.bit_count() == 1 else 0
        return answer

    def _start(self) -> None:
        """Threads do the reading and the writing, so that a program which hangs cannot block this one."""
        try:
            env = {**os.environ, "PYTHONUNBUFFERED": "1"}  # so that a plain print() is enough
            process = self._process = subprocess.Popen(self.words, stdin=PIPE, stdout=PIPE, env=env)
        except OSError as error:
            raise InputError(f"cmd:{self.words[0]}: cannot start it ({error.strerror})") from None
        self._requests, self._lines = queue.Queue[bytes | None](), queue.Queue[bytes](_MOST_LINES)
        self._is_busy = self._has_ended = False
        self._answers = 0
        for work, pipe in ((self._write, process.stdin), (self._read, process.stdout)):
            threading.Thread(target=work, args=[pipe], daemon=True).start()

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            for request in iter(self._requests.get, None):
                pipe.write(request)
                pipe.flush()

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            for line in iter(lambda: pipe.readline(_MOST_BYTES), b""):
                self._lines.put(line)
        self._has_ended = True
        self._lines.put(b"")

    def _refuse_surplus(self, line: bytes) -> None:
        self._is_busy = True
        text = line.decode(errors="replace").rstrip()
        raise OutOfStepError(
            f"the command wrote more lines than it got requests, such as {text!r:.80}; "
            "it must write exactly one for each, and anything else to standard error"
        )

    def _fail(self, what: str, window: TextWindow, advice: str) -> NoReturn:
        raise InputError(
            f"the command {what}, for {window.source[-1]!r:.80}; {advice}. The answers so far are kept, "
            "and the same audit goes on from there"
        )
