"""Each model family's language tags or prompt, and which language pairs a model can translate.

Asked for another pair, a model copies its input or writes nonsense. The evidence is in transformers' configuration,
which a checkpoint keeps: the model's name, its architecture, and the translation tasks that it lists.
"""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

from ctx_preprocessing.errors import InputError

T5_LANGUAGES = {"en": "English", "de": "German", "fr": "French", "ro": "Romanian"}  # those of its vocabulary
_TAGS = {  # the group is the language's code
    "marian": re.compile(r">>(.+)<<"),
    "mbart": re.compile(r"([a-z]{2}_[A-Z]{2})"),
    "m2m_100": re.compile(r"__([a-z]{2,3})__"),
    "nllb": re.compile(r"([a-z]{3}_[A-Z][a-z]{3})"),
}
# Codes that langcodes does not relate to the usual ones: OPUS-MT's and M2M-100's own, and NLLB's standard varieties.
_ALIASES = {"pob": "pt-BR", "ns": "nso", "no": "nb", "nor": "nb", "pbt": "ps", "fuv": "ff", "quy": "qu"}


class Directions(NamedTuple):
    """The model's own tokens round a sentence."""

    prompt: list[str]  # before the source
    source_suffix: list[str]  # after the source's </s>
    decoder_start: list[int]  # before the target, as the model's own ids


def family_of(config: Any, tokenizer: Any) -> str:
    return "nllb" if type(tokenizer).__name__.startswith("Nllb") else config.model_type


def language_tags(family: str, tokens: Iterable[str]) -> dict[str, str]:
    """The tags among ``tokens``, by their languages' codes."""
    matches = map(_TAGS[family].fullmatch, tokens) if family in _TAGS else ()
    return {match[1]: match[0] for match in matches if match}


def directions(
    config: Any, tokenizer: Any, tags: dict[str, str], source: str, target: str, prompt: str | None
) -> Directions:
    """Frame a language pair as transformers does, and set the tokenizer to it.

    A ``prompt`` takes the place of the one that the languages imply.
    """
    start = getattr(config, "decoder_start_token_id", None)
    if start is None:
        start = config.pad_token_id if config.model_type in ("t5", "marian") else config.eos_token_id
    if config.model_type in ("t5", "marian"):
        if prompt is None and config.model_type == "t5":
            prompt = _t5_prompt(source, target)
        elif prompt is None:
            prompt = _marian_prompt(tokenizer, tags, source, target)
        return Directions(tokenizer.tokenize(prompt), [], [start])

    tokenizer.src_lang, tokenizer.tgt_lang = _choose("-s", source, tags), _choose("-t", target, tags, writes=True)
    tag = tokenizer.convert_tokens_to_ids(tags[tokenizer.tgt_lang])
    frame = tokenizer.convert_ids_to_tokens(tokenizer("").input_ids)
    end = frame.index(tokenizer.eos_token)
    before, after = frame[:end] if prompt is None else tokenizer.tokenize(prompt), frame[end + 1 :]
    is_mbart25 = config.model_type == "mbart" and after
    return Directions(before, after, [tag] if is_mbart25 else [start, tag])


def _t5_prompt(source: str, target: str) -> str:
    advice = "; --prompt gives it another instruction"
    source, target = _choose("-s", source, T5_LANGUAGES, advice), _choose("-t", target, T5_LANGUAGES, advice)
    return f"translate {T5_LANGUAGES[source]} to {T5_LANGUAGES[target]}:"


def _marian_prompt(tokenizer: Any, tags: dict[str, str], source: str, target: str) -> str:
    """A model with several target languages has a tag for each. Otherwise its tokenizer may name its languages."""
    for flag, wanted, stated in (("-s", source, tokenizer.source_lang), ("-t", target, tokenizer.target_lang)):
        if stated and is_one_language(stated) and not (flag == "-t" and tags):
            _choose(flag, wanted, [stated])
    return tags[_choose("-t", target, tags, writes=True)] if tags else ""


def _choose(flag: str, wanted: str, codes: Iterable[str], advice: str = "", writes: bool = False) -> str:
    codes = sorted(codes)
    if code := closest(wanted, codes, writes):
        return code
    language = _parsed(wanted)
    if forms := [code for code in codes if language and (other := _parsed(code)) and other.code == language.code]:
        raise InputError(f"{flag} {wanted}: the model has this language only in another script, as {', '.join(forms)}")
    shown = ", ".join(codes[:60]) + (f" and {len(codes) - 60} more" if len(codes) > 60 else "")
    raise InputError(f"{flag} {wanted}: the model lacks this language; it has {shown or 'no language tags'}{advice}")


def closest(wanted: str, codes: list[str], writes: bool = False) -> str | None:
    """The model's code for a language: for ``de`` it may be ``de``, ``deu``, ``de_DE`` or ``deu_Latn``.

    The script must be the one asked for, as by ``sr-Latn`` or ``zh-TW``. A code that names no script is taken to read
    any, but where it selects what the model ``writes``, it stands for the language's usual script.
    """
    if wanted in codes:
        return wanted
    ours, ranked = _parsed(wanted), []
    for code, theirs in zip(codes, map(_parsed, codes), strict=True):
        if not ours or not theirs or ours.code != theirs.code:
            continue
        other_script = theirs.script != ours.script
        if other_script and (ours.names_script or ours.region) and (theirs.names_script or writes):
            continue
        other_region = theirs.region not in (ours.region, None)
        rank = other_script, other_region, theirs.region != ours.region, not theirs.names_script
        ranked.append(((*rank, theirs.variety != ours.variety), code))
    return min(ranked)[1] if ranked else None


class _Language(NamedTuple):
    code: str | None  # the same for a language and its main variety: ak for Akan and for Twi
    variety: str | None  # ak for Akan, tw for Twi
    script: str  # the one that is named, or else the usual one
    names_script: bool
    region: str | None


def _parsed(code: str) -> _Language | None:
    import langcodes

    first, *rest = re.split("[-_]", code.removesuffix("_XX"))
    tag = "-".join([_ALIASES.get(first.lower(), first), *rest])
    if not langcodes.tag_is_valid(tag):
        return None
    variety = langcodes.Language.get(tag)
    language = variety.prefer_macrolanguage()
    script, names_script = str(language.maximize().script), any(len(part) == 4 for part in rest)
    script = script.replace("Kore", "Hang")  # Korean's usual script is Hangul with some Han
    return _Language(language.language, variety.language, script, names_script, language.territory)


def is_one_language(code: str) -> bool:
    """False for a group, such as ``gmw``, ``mul`` or OPUS-MT's own ``ROMANCE`` and ``ZH``."""
    return code in _languages()


@cache
def _languages() -> set[str]:
    from langcodes.data_dicts import LANGUAGE_ALPHA3
    from langcodes.registry_parser import parse_registry

    entries = (entry for entry in parse_registry() if entry["Type"] == "language" and "Deprecated" not in entry)
    codes = {entry["Subtag"] for entry in entries if entry.get("Scope") in (None, "macrolanguage")}
    codes.remove("sh")  # Serbo-Croatian, which langcodes takes for Serbian alone
    return codes | {long for short, long in LANGUAGE_ALPHA3.items() if short in codes}


_ORIGINAL_T5 = "en", "de fr ro"
# The source and target languages of published models, by their names. "mul" is any, and "" is none.
_PUBLISHED = {
    r"t5-(small|base|large|3b|11b)": _ORIGINAL_T5,
    r"t5-(v1_1|efficient)-[a-z]+|mbart-large-(cc25|50)": ("", ""),
    r"mbart-large-en-ro": ("en", "ro"),
    r"mbart-large-50-one-to-many-mmt": ("en", "mul"),
    r"mbart-large-50-many-to-one-mmt": ("mul", "en"),
    r"opus-(?:mt|tatoeba)(?:-tc(?:-bible)?-(?:big|base))?-(\w+)-(\w+)": (r"\1", r"\2"),
}

# Common pairs that have no plain OPUS-MT model, and a model that has them.
_INSTEAD_OF_OPUS = {
    "en-pt": "Helsinki-NLP/opus-mt-tc-big-en-pt",
    "en-tr": "Helsinki-NLP/opus-mt-tc-big-en-tr",
    "en-pl": "Helsinki-NLP/opus-mt-en-sla",
    "en-ja": "facebook/m2m100_418M",
    "en-ko": "facebook/m2m100_418M",  # opus-mt-tc-big-en-ko exists, but users report that its conversion is broken
}


def advice_for_missing(name: str) -> str:
    """What to try when the hub has given no model of this name."""
    match = re.fullmatch(r"Helsinki-NLP/opus-mt-(\w+-\w+)", name, re.IGNORECASE)
    if match is None:
        return "check the name and the network"
    others = "some pairs are named Helsinki-NLP/opus-mt-tc-big-PAIR"
    if match[1] in _INSTEAD_OF_OPUS:
        return f"OPUS-MT has none of this name ({others}); for {match[1]}, try {_INSTEAD_OF_OPUS[match[1]]}"
    return f"check the network and the name: OPUS-MT lacks many pairs, and {others}"


def short_name(name_or_folder: str) -> str:
    """A model's name without its owner or path. The folder may be a snapshot in the hub's cache."""
    return re.split(r"[/\\]|--", re.sub(r"[/\\]snapshots[/\\]\w+$", "", name_or_folder))[-1]


def published_languages(name: str) -> tuple[str, ...] | None:
    """The source and the target languages of the published model with this name; None for any other name."""
    for pattern, sides in _PUBLISHED.items():
        if match := re.fullmatch(pattern, short_name(name), re.IGNORECASE):
            return tuple(match.expand(side).replace("_", " ") for side in sides)
    return None


def with_pair(config: dict[str, Any], source: str, target: str, prompt: Iterable[str]) -> dict[str, Any]:
    """The configuration's tasks with one more pair, written as T5 lists its own."""
    prefix = "".join(prompt).replace("▁", " ").strip()
    task = {f"translation_{source}_to_{target}": {"prefix": prefix and f"{prefix} "}}
    return {**task, **(config.get("task_specific_params") or {})}


def require_pair(config: dict[str, Any], source: str, target: str, prompt: Iterable[str]) -> None:
    """Refuse a pair that the untuned model is known to lack. ``prompt`` is the pieces before each source."""
    tasks = (re.fullmatch("translation_(.+)_to_(.+)", task) for task in config.get("task_specific_params") or {})
    if any(closest(source, [task[1]]) and closest(target, [task[2]]) for task in tasks if task):
        return
    languages = published_languages(config.get("_name_or_path", ""))
    name = "|".join(T5_LANGUAGES.values())
    is_t5_prompt = re.fullmatch(f"▁translate▁({name})▁to▁({name}):", "".join(prompt))
    if languages is None and is_t5_prompt and config.get("feed_forward_proj") == "relu":  # Flan-T5's is gated
        languages = _ORIGINAL_T5
    if languages is None or (_may_hold(languages[0], source) and _may_hold(languages[1], target)):
        return
    sources, targets = (side.replace(" ", ", ").replace("mul", "many languages") for side in languages)
    known = f"only from {sources} to {targets}" if sources else "nor any other pair, since it is only pretrained"
    raise InputError(
        f"this model does not translate from {source} to {target}, {known}; "
        "choose another model, or fine-tune this one (if that was done elsewhere, import it with --prompt)"
    )


def _may_hold(side: str, language: str) -> bool:
    """Many OPUS-MT models name a group of languages, such as ROMANCE or gmw, which says too little to refuse one."""
    codes = side.split()
    return not all(map(is_one_language, codes)) or closest(language, codes) is not None
