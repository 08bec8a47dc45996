"""Finding links, mail addresses, @handles and names such as AT&T in Moses' tokens, to keep their case and spacing."""

import re
from collections.abc import Sequence

_MARKS = frozenset("/@&")  # every address has one of these as a token
_PART = r"[.-]*\w\S*"
_NAME = rf"{_PART}(?: [_+] {_PART}){{0,8}}"  # bounded, or a long line takes quadratic time
_HOST = r"\w[\w.-]*\.[A-Za-z]{2,}\.?"
# A "?" starts a query only before "name =". Otherwise it ends the sentence.
_PATH = rf"(?: : \d+)?(?:(?: [/_=&#%+~@])+ {_PART}|(?: /)? \?(?= {_NAME} =) {_PART})*(?: /)?"
_ADDRESS = re.compile(
    rf"(?<!\S)(?:(?i:https?|s?ftp|file|ssh|git) : / /(?: /)? {_PART}{_PATH}|{_HOST}(?= /){_PATH}|{_NAME} @ {_HOST}"
    r"|@ [A-Za-z]\S*|[A-Z]{1,2} & [A-Z]{1,2}s?\.?)(?!\S)"
)


def address_spans(tokens: Sequence[str]) -> list[range]:
    """The positions of the tokens of each address."""
    if _MARKS.isdisjoint(tokens):
        return []
    text = " ".join(tokens)
    found = _ADDRESS.finditer(text)
    return [range(text.count(" ", 0, match.start()), text.count(" ", 0, match.end()) + 1) for match in found]
