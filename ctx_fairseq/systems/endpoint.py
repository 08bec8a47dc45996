"""An OpenAI-compatible chat endpoint as a system."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

import openai

from ctx_fairseq.data.text_windows import TextWindow
from ctx_preprocessing.errors import InputError

from .prompt import Prompt

PARALLEL = 8
_ADVICE = {
    400: "; --request changes the fields that are sent, and --context the length",
    401: "; check OPENAI_API_KEY",
    404: "; check the model's name, and that --base-url ends as the service says, mostly in /v1",
}


class Endpoint:
    """Retries and time-outs are those of the ``openai`` client. ``request`` changes the body; None drops a field."""

    def __init__(
        self,
        model: str,
        prompt: Prompt,
        base_url: str | None = None,
        request: Mapping[str, Any] | None = None,
        parallel: int = PARALLEL,
        timeout: float | None = None,
    ) -> None:
        if not (model and base_url and base_url.startswith(("http://", "https://"))):
            raise InputError("an endpoint needs a model and an address, as in openai:MODEL --base-url https://HOST/v1")
        self.model, self.prompt, self.parallel = model, prompt, parallel
        self.source_lang, self.target_lang, self.window = prompt.source_lang, prompt.target_lang, prompt.window
        fields = {"temperature": 0, "max_completion_tokens": 4096, **(request or {})}
        self._fields = {name: value for name, value in fields.items() if value is not None}
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError("OPENAI_API_KEY holds a character that no key has; set it again")
        try:
            self._host = urlsplit(base_url).netloc.rpartition("@")[2]
            self._client = openai.OpenAI(
                base_url=base_url, api_key=self._key or "none", timeout=timeout or openai.NOT_GIVEN, max_retries=5
            )
        except Exception:  # the client's own type for a bad address is not public
            raise InputError("--base-url: not an address, such as https://HOST/v1") from None
        address = hashlib.sha256(base_url.rstrip("/").encode()).hexdigest()[:16]  # it may hold a password
        self.identity = {"model": model, "base_url": address, "prompt": prompt.text, "request": self._fields}

    def translate(self, windows: Sequence[TextWindow]) -> list[str]:
        return [self._without_key(self._answer(window)) for window in windows]

    def _answer(self, window: TextWindow) -> str:
        """Empty if the service refuses. An answer that it cuts off loses its unfinished line."""
        messages: Any = self.prompt.messages(window)
        try:
            reply = self._client.chat.completions.create(model=self.model, messages=messages, extra_body=self._fields)
            choice = reply.choices[0]
            content: Any = choice.message.content or ""
            parts = content if isinstance(content, list) else [{"type": "text", "text": content}]
            text = "".join(part["text"] for part in parts if part["type"] == "text")  # others hold its reasoning
            return {"length": text.rpartition("\n")[0], "content_filter": ""}.get(choice.finish_reason, text)
        except openai.APIError as error:
            if error.code in ("content_filter", "content_policy_violation", "invalid_prompt"):
                return ""
            advice = _ADVICE.get(getattr(error, "status_code", 0), "")
            problem = " ".join(self._without_key(error.message).split())[:300] + advice
        except (AttributeError, LookupError, TypeError, ValueError):
            problem = "the reply is no chat completion; most addresses end in /v1"
        raise InputError(
            f"{self._host}: {problem.rstrip('.')}. The answers so far are kept, and the same audit goes on from there"
        )

    def _without_key(self, text: str) -> str:
        """Some servers quote the key. A short one is a placeholder, such as "none", which a translation may hold."""
        return text.replace(self._key, "[key]") if len(self._key) > 7 else text
