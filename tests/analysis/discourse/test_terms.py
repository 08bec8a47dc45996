import pytest

from ctx_fairseq.analysis.discourse import terms
from ctx_fairseq.analysis.discourse.consistency import Fault
from ctx_fairseq.analysis.discourse.terms import Terms

# Other lines, from which the measure learns which words are everywhere.
FILLER = [f"the no {i} is here" for i in range(40)], [f"die Nr. {i} ist hier" for i in range(40)]
SOURCES = ["Here is the invoice.", "The invoice is wrong, says Lindqvist.", "So ask Lindqvist about it."]
GOOD = ["Hier ist die Rechnung.", "Die Rechnung ist falsch, sagt Lindqvist.", "Also frag Lindqvist danach."]


def changes(lines, docs=(0, 0, 0)):
    return Terms(SOURCES + FILLER[0], [*docs, *[9] * 40], "en").changes(lines + FILLER[1])


@pytest.mark.parametrize("word", ["Rechnung", "Rechnungen", "Stromrechnung", "Rechnungskopie"])
def test_inflection_and_compounds_are_no_change(word):
    found = changes([f"Hier ist die {word}.", *GOOD[1:]])
    assert found.counts[:3].tolist() == [[0, 0], [0, 1], [0, 1]] and found.rate == 0


def test_a_changed_term_and_a_changed_name():
    found = changes(["Hier ist die Faktura.", GOOD[1], "Also frag Lindenzweig danach."])
    assert found.faults[0] == Fault(1, 0, "Rechnung", "Faktura", "invoice")
    assert found.faults[1] == Fault(2, 1, "Lindenzweig", "Lindqvist", "Lindqvist")


def test_a_repeat_in_another_document_is_no_chance():
    assert changes(GOOD, docs=(0, 1, 1)).counts.sum(axis=0).tolist() == [0, 1]


@pytest.mark.parametrize("lines", [SOURCES + FILLER[0], [""] * 43, ["Das ist ein schöner Satz."] * 43])
def test_translating_nothing_does_not_win(lines):
    assert Terms(SOURCES + FILLER[0], [0] * 43, "en").changes(lines).counts.sum(axis=0).tolist() == [2, 2]


def test_german_nouns_are_found_by_their_capital():
    found = Terms(["Da liegt der Schlüssel.", "Nimm diesen Schlüssel."], [0, 0], "de")
    assert [found.changes(["There lies a key.", line]).rate for line in ("Take this key.", "Take this wrench.")] == [
        0,
        1,
    ]


def test_blocks_lose_no_chance(monkeypatch):
    monkeypatch.setattr(terms, "_BLOCK", 7)
    assert Terms(SOURCES[:1] * 30, [0] * 30, "en").changes(GOOD[:1] * 30).counts[:, 1].tolist() == [0] + [1] * 29
