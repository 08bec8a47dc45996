"""Importing, exporting and averaging models: the functions behind the commands of those names.

Each replaces an existing output only if it wrote that itself, or with ``overwrite=True``.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ctx_fairseq.compat.flags import flag_name
from ctx_fairseq.data.checkpoints import average_checkpoints, checkpoint_paths, last_savepoints, save_checkpoint
from ctx_fairseq.data.windows import Window
from ctx_preprocessing.errors import InputError
from ctx_preprocessing.files import StrPath, claim_outputs, record_output

from .export_pretrained import export_pretrained
from .import_fairseq import import_fairseq
from .import_pretrained import describe_languages, import_pretrained

_MODEL_FILES = (".json", ".safetensors", ".spm", ".model")  # a folder with any other file is never replaced


def import_model(
    model: StrPath,
    output: StrPath,
    source_lang: str | None = None,
    target_lang: str | None = None,
    *,
    context: str | None = None,
    context_marker: str | None = None,
    break_token: str | None = None,
    prompt: str | None = None,
    revision: str | None = None,
    attention_layer: int | None = None,
    data: StrPath | None = None,
    sentencepiece_model: StrPath | None = None,
    bpe_codes: StrPath | None = None,
    moses: bool = False,
    overwrite: bool = False,
) -> str | None:
    """Write a self-contained checkpoint ``output`` of a model that was trained elsewhere.

    ``model`` is a Hugging Face model's name or folder, which needs both languages. It takes the window ``context``
    (N+M), ``context_marker`` ("break" or "none"), its own ``break_token``, a ``prompt`` for each source, a hub
    ``revision``, and the ``attention_layer`` to show. Returns a sentence on how the model is told its languages.

    Or ``model`` is a checkpoint of fairseq's translation task, with its dictionaries in the folder ``data``. To
    translate raw text it needs its ``sentencepiece_model``, or its ``bpe_codes``. ``moses`` says that the text was
    tokenized by Moses before BPE.
    """
    claim_outputs("import", [model, sentencepiece_model, bpe_codes], [output], overwrite)
    for_hub: dict[str, Any] = {
        "break_token": break_token,
        "prompt": prompt,
        "revision": revision,
        "attention_layer": attention_layer,
    }
    for_fairseq: dict[str, Any] = {
        "sentencepiece_model": sentencepiece_model,
        "bpe_codes": bpe_codes,
        "moses": moses or None,
    }
    if data or os.path.isfile(model) or str(model).endswith(".pt"):
        purpose = "a Hugging Face model; a fairseq checkpoint is 1+1 until it is fine-tuned"
        _refuse(purpose, context=context, context_marker=context_marker, **for_hub)
        if not data:
            raise InputError(f"{model}: a fairseq checkpoint needs its dictionaries; name their folder with --data")
        save_checkpoint(import_fairseq(model, data, source_lang, target_lang, **for_fairseq), output)
        return None
    _refuse("a fairseq checkpoint, with --data", **for_fairseq)
    if not (source_lang and target_lang):
        raise InputError("name the languages, as in -s en -t de")
    window = Window.parse(context, context_marker) if context_marker else context
    state = import_pretrained(model, source_lang, target_lang, window, **for_hub)
    save_checkpoint(state, output)
    return describe_languages(state)


def _refuse(purpose: str, **flags: object) -> None:
    for name, value in flags.items():
        if value is not None:
            raise InputError(f"{flag_name(name)} is for {purpose}")


def export_model(checkpoint: StrPath, output: StrPath, *, overwrite: bool = False) -> dict[str, str]:
    """Write an imported Hugging Face model, fine-tuned or not, as a folder ``output`` that transformers loads.

    Returns the tokenizer's token for each marker that the model has, such as ``{"_BREAK_": "<extra_id_0>"}``.
    """
    folder = Path(output)
    is_model = (folder / "config.json").is_file()
    earlier = [file for file in folder.iterdir() if file.suffix in _MODEL_FILES] if is_model else []
    claim_outputs("export", [checkpoint], earlier, overwrite)
    tokens = export_pretrained(checkpoint, folder, [file.name for file in earlier])
    claim_outputs("export", [], folder.iterdir(), overwrite=True)  # their names are known only now
    for file in folder.iterdir():
        record_output(file)
    return tokens


def average(checkpoints: StrPath | Sequence[StrPath], output: StrPath, *, overwrite: bool = False) -> None:
    """Write the checkpoint ``output`` with the mean parameters of ``checkpoints``, which share window and vocabulary.

    A folder among them stands for its last four savepoints.
    """
    names = [checkpoints] if isinstance(checkpoints, str | os.PathLike) else checkpoints
    given = [last_savepoints(name) if os.path.isdir(name) else name for name in names]
    paths = [path for files in given for path in checkpoint_paths(files)]
    claim_outputs("average", paths, [output], overwrite)
    save_checkpoint(average_checkpoints(paths), output)
