"""A small corpus, and ways to write it and to read back what was prepared from it."""

from pathlib import Path

from hypothesis import HealthCheck, settings

from ctx_fairseq.data.folder import DataFolder

seeded = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)

GERMAN = """\
Wo sind die Möwen?
Ich sehe sie über dem Hafen.
Kommen Sie mit?

Die Fähre ist spät, sagt er.
„Wir kommen“, rief sie.
Ich sehe, dass sie die Fähre hören.
"""
ENGLISH = """\
Where are the gulls?
I see them over the harbour.
Are you coming along?

The ferry is late, he says.
"We're coming," she called.
I see that they hear the ferry.
"""


def write_corpus(prefix="train", german=GERMAN, english=ENGLISH, **others):
    for extension, content in {"de": german, "en": english, **others}.items():
        Path(f"{prefix}.{extension}").write_bytes(content if isinstance(content, bytes) else content.encode())


def stored(split="train", side="source", folder="data"):
    """Each unit's pieces, with the spelling in place of each unknown one."""
    data = DataFolder(folder)
    units, symbols = getattr(data.split(split), side), getattr(data.lexicon, f"{side}_symbols")
    rows = []
    for unit in range(len(units)):
        *pieces, end = (symbols[number] for number in units.ids(unit))
        assert end == "</s>"
        spellings = iter(units.spellings(unit))
        rows.append([next(spellings) if piece == "<unk>" else piece for piece in pieces])
    return rows


def starts(split="train", folder="data"):
    return DataFolder(folder).split(split).doc_starts.tolist()


def contents(folder="data"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def names(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())
