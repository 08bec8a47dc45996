"""The interface that a translator must have for `audit`."""

from collections.abc import Sequence
from typing import Any, Protocol

from ctx_fairseq.data.text_windows import TextWindow
from ctx_fairseq.data.windows import Window
from ctx_preprocessing.errors import InputError

DEFAULT_WINDOW = Window(5, 5)


class System(Protocol):
    """Any translator. Only `translate` is needed; `audit` also uses these, where a system has them:

    - ``source_lang``, ``target_lang`` and ``window``, in place of its own arguments.
    - ``identity``: a dictionary of all that decides the answers, so that a folder never mixes two systems' answers.
    - ``batch_size`` and ``parallel``: the windows in one call, and the calls in flight. Both are 1 by default.
    - ``score(windows)`` and ``tokenizer``, as a `Translator` has them, for CXMI and for ranking.
    - ``translate_documents(text)``: the translation of each line of `Documents`, each after the system's own earlier
      ones. Such a system writes nothing but translations, so its answers are not tidied.
    - ``close()``, which is called after the last answer.
    """

    def translate(self, windows: Sequence[TextWindow]) -> Sequence[str]:
        """An answer for each window: the translation of the last line of its ``source``.

        The window's ``target`` holds the translations of the lines just before that one, and may be empty.
        """


class OutOfStepError(InputError):
    """The answers that a system has given since it was started may belong to other requests."""


def request_of(window: TextWindow) -> dict[str, Any]:
    """A window as a command reads it, and as the folder of an audit stores it."""
    *context, source = window.source
    more = {"following": window.following, "speakers": window.speakers}
    request = {"source": source, "source_context": context, "target_context": window.target}
    return {**request, **{key: value for key, value in more.items() if value}}
