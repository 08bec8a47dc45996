"""Language codes, which users and models write in many ways."""

import re

import langcodes


def base_language(code: str) -> str:
    """The two-letter code of ``de``, ``de_DE``, ``DE-ch`` or ``deu_Latn``."""
    base = re.split("[-_]", code.lower())[0]
    if len(base) != 3 or not langcodes.tag_is_valid(base):
        return base
    return "zh" if base == "yue" else langcodes.standardize_tag(base, macro=True)  # Cantonese is scored as Chinese
