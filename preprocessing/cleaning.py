"""Cheap rules that find pairs of lines that are plainly not translations of each other."""

import re

# Tags and escapes of HTML and of subtitle formats, and subtitle times.
_MARKUP = re.compile(
    r"\[ ?br ?\]|<(?:/ ?)?(?:[abipu]|br|div|em|font|span|strong)(?: [^<>=]+=[^<>]*| ?/)?>|\{\\|\{[a-z]:|\d --> \d"
    r"|&(?:amp|apos|gt|lt|nbsp|quot|#\d+);",
    re.I,
)
_GARBLED = re.compile("\ufffd|Ã[\x80-\xbfŸ]|â€")  # UTF-8 that was once read in another encoding
_SOUND = re.compile(r"[(\[（【][^()\[\]（）【】]*[)\]）】]|\*[^*]+\*")
_WORD = re.compile(r"\w+")
# How many Latin letters one character of these scripts is worth.
_DENSE_SCRIPTS = {
    re.compile("[\u3400-\u9fff\U00020000-\U0003ffff]"): 3.0,  # Han
    re.compile("[\uac00-\ud7a3\u1200-\u137f]"): 2.0,  # Hangul and Ethiopic
    re.compile("[\u3040-\u30ff]"): 1.5,  # kana
}
_MAX_RATIO = 2.5
_SLACK = 15  # characters added to both lengths, because short lines vary most


def broken_rule(source: str, target: str) -> str | None:
    """The name of the first rule that the pair breaks, or None for a pair to keep."""
    both = f"{source}\n{target}"
    if _MARKUP.search(both):
        return "leftover markup"
    if _GARBLED.search(both):
        return "garbled characters"
    source, target = _SOUND.sub("", source), _SOUND.sub("", target)
    source_words, target_words = _WORD.findall(source.lower()), _WORD.findall(target.lower())
    if bool(source_words) != bool(target_words):
        return "speech on one side only"
    if source_words == target_words and _is_sentence(source):
        return "untranslated copy"
    shorter, longer = sorted((_length(source), _length(target)))
    if longer + _SLACK > _MAX_RATIO * (shorter + _SLACK):
        return "length ratio"
    return None


def _is_sentence(line: str) -> bool:
    """Whether a line has more than a name, an address or an exclamation, which are the same in many languages."""
    stripped = (word.rstrip(".,!?…") for word in line.split())
    words = {word.lower(): word for word in stripped if len(word) > 1 and word[0].isalpha()}
    ordinary = sum(not word[0].isupper() for word in words.values())
    is_long_and_dense = _length(line) - len(line.strip()) >= 12  # six Chinese characters
    return (len(words) >= 3 and ordinary >= 2) or is_long_and_dense


def _length(line: str) -> float:
    """The number of Latin letters, spaces and marks that would say as much."""
    length: float = len(line.strip())
    if not line.isascii():
        length += sum((worth - 1) * len(script.findall(line)) for script, worth in _DENSE_SCRIPTS.items())
    return length
