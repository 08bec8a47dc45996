"""The prompt that asks a chat model to translate a line in its context."""

import re
from dataclasses import replace

from babel import Locale

from ctx_fairseq.analysis.audit.system import request_of
from ctx_fairseq.data.text_windows import TextWindow
from ctx_fairseq.data.windows import Window
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath, read_lines
from ctx_preprocessing.languages import base_language

DEFAULT = """\
As context, the text so far:
{source_context}

Its translation so far:
{target_context}

Translate the following {source_lang} text into {target_lang}. Write only its translation.
{source}"""
_FIELDS = ("source", "source_context", "target_context", "source_lang", "target_lang")
_FIELD = re.compile(r"\{(\w+)\}")


class Prompt:
    """The text of the file ``path``, or `DEFAULT`. ``window`` has no target context if the text has no place for it."""

    def __init__(self, path: StrPath | None, source_lang: str, target_lang: str, window: Window) -> None:
        lines = list(read_lines(path, flag=None)) if path else DEFAULT.splitlines()
        self.text, self.source_lang, self.target_lang = "\n".join(lines).strip(), source_lang, target_lang
        for number, line in enumerate(lines, 1):
            if unknown := set(_FIELD.findall(line)).difference(_FIELDS):
                raise InputError(f"{path}:{number}: no field {{{min(unknown)}}}; there are {', '.join(_FIELDS)}")
        if lacking := [name for name in ("source", "source_context") if f"{{{name}}}" not in self.text]:
            raise InputError(f"{path}: the prompt needs a place for {{{lacking[0]}}}")
        self.window = window if "{target_context}" in self.text else replace(window, target=1)
        names, codes = Locale("en").languages, {"source_lang": source_lang, "target_lang": target_lang}
        self._names = {}
        for field, code in codes.items():  # a region or a script stays, as in "Portuguese (pt-BR)"
            name = names.get(base_language(code), code)
            self._names[field] = f"{name} ({code})" if re.search("[-_]", code) and name != code else name

    def messages(self, window: TextWindow) -> list[dict[str, str]]:
        """One message. A paragraph is left out if its only text would be a context, and there is none."""
        request = request_of(window)
        values = {name: "\n".join(request[name]) for name in ("source_context", "target_context")}
        values |= {"source": request["source"], **self._names}
        paragraphs = []
        for paragraph in re.split(r"\n\s*\n", self.text):
            fields = set(_FIELD.findall(paragraph)).difference(self._names)
            if not fields or any(values[name] for name in fields):
                paragraphs.append(_FIELD.sub(lambda field: values[field[1]], paragraph))
        return [{"role": "user", "content": "\n\n".join(paragraphs)}]
