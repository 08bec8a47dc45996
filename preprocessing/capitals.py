"""Text in capitals, which a model has hardly seen: it is translated in normal case, and given back in capitals."""

import re

from .sentences import split_sentences


def in_capitals(text: str) -> bool:
    """Whether the text is written in capitals. ``OK``, a single letter, or ``DVD`` within Chinese is normal case."""
    letters = "".join(filter(str.isalpha, text)).replace("ß", "")
    return len(letters) > 1 and letters != "OK" and all(map(str.isupper, letters))


def normal_case(text: str) -> str:
    """Rewrite text that is `in_capitals` in lower case, with a capital at the start of each sentence.

    A Moses model's truecaser then gives their capitals back to the nouns and names that it has not seen in lower case.
    """
    sentences = (sentence.replace("İ", "i").lower() for sentence in split_sentences(text))
    return " ".join(re.sub(r"\w", lambda first: first[0].upper(), sentence, count=1) for sentence in sentences)
