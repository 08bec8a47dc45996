"""`load_system`: from the name of any translator to a `System`."""

import os
from typing import Any

from ctx_fairseq import compat
from ctx_fairseq.analysis.audit.system import DEFAULT_WINDOW, System
from ctx_fairseq.data.windows import Window
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath

from .prompt import Prompt


def load_system(
    name: StrPath,
    source_lang: str | None = None,
    target_lang: str | None = None,
    *,
    context: str | None = None,
    **options: Any,
) -> System:
    """A translator for `audit`. Nothing is sent anywhere before it is asked to translate.

    Args:
        name: A checkpoint, a Hugging Face model's name or folder, ``cmd:COMMAND`` or ``openai:MODEL``.
        source_lang: Such as "en". A checkpoint knows its own.
        target_lang: Such as "de".
        context: The window, as N+M. By default that is a checkpoint's own, and 5+5 for other systems.
        options: For a checkpoint or an encoder-decoder, those of `Translator.load`, and ``plain``. For a causal model,
            ``prompt`` (a file), ``cpu`` and ``batch_size``. For a command, ``timeout``. For an endpoint, ``base_url``,
            ``prompt``, ``request`` (more fields for its body), ``parallel`` and ``timeout``.
    """
    kind, _, rest = (name := os.fspath(name)).partition(":")

    def only(what: str, *allowed: str) -> dict[str, Any]:
        if others := options.keys() - set(allowed):
            raise InputError(f"--{min(others).replace('_', '-')} does not apply to {what}")
        return options

    def languages() -> tuple[str, str]:
        if not (source_lang and target_lang):
            raise InputError(f"name the languages of {name}, as in -s en -t de")
        return source_lang, target_lang

    window = Window.parse(context) if context else DEFAULT_WINDOW
    if kind == "cmd":
        from .command import Command

        return Command(rest, *languages(), window, **only("a command", "timeout"))
    if kind == "openai":
        from .endpoint import Endpoint

        only("an endpoint", "base_url", "prompt", "request", "parallel", "timeout")
        return Endpoint(rest, Prompt(options.pop("prompt", None), *languages(), window), **options)

    compat.import_fairseq_quietly()  # which registers the plugin
    compat.activate()
    from ctx_fairseq.data.checkpoints import is_hugging_face

    from .cache import cached_checkpoint
    from .causal import CausalModel, is_causal
    from .checkpoint import Checkpoint

    if is_hugging_face(name) and languages() and is_causal(name):
        only("a causal model", "prompt", "cpu", "batch_size")
        return CausalModel(name, Prompt(options.pop("prompt", None), *languages(), window), **options)
    only("a translation model", *options.keys() - {"base_url", "prompt", "request", "parallel", "timeout"})
    if is_hugging_face(name):
        name, context = str(cached_checkpoint(name, *languages(), str(window))), None
    return Checkpoint(name, source_lang=source_lang, target_lang=target_lang, context=context, **options)
