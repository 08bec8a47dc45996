"""Text in capitals, which a model has hardly seen: it is translated in normal case, and given back in capitals."""

import re
from collections.abc import Iterable, Mapping

from .sentences import sentence_spans

_WORD = re.compile(r"[^\W\d_]+")


def in_capitals(text: str) -> bool:
    """Whether the text is written in capitals. ``OK``, a single letter, or ``DVD`` within Chinese is normal case."""
    letters = "".join(_WORD.findall(text)).replace("ß", "") if text.replace("ß", "").isupper() else ""
    return len(letters) > 1 and letters != "OK" and all(map(str.isupper, letters))


def usual_forms(forms: Iterable[str]) -> dict[str, str]:
    """Map each word in capitals to its usual spelling. ``forms`` are a truecaser's words, the most frequent first."""
    return {form.upper(): form for form in reversed(list(forms))}


def normal_case(text: str, usual: Mapping[str, str] | None = None) -> str:
    """Rewrite text that is `in_capitals` in lower case, with a capital at the start of each sentence.

    With a model's `usual_forms`, nouns and names get their capitals and ``WEISS`` becomes ``weiß``. A word that the
    model does not know is then taken for a noun or a name.
    """

    def respell(word: re.Match[str]) -> str:
        lower = word[0].replace("İ", "i").lower()
        return usual.get(word[0].upper(), lower.capitalize()) if usual else lower

    def sentence_case(start: int, end: int) -> str:
        return re.sub(r"\w", lambda first: first[0].upper(), _WORD.sub(respell, text[start:end]), count=1)

    return " ".join(sentence_case(*span) for span in sentence_spans(text))
