import json

import pytest

from ctx_fairseq.analysis.discourse.address import address_rules, address_switches, why_unranked
from ctx_fairseq.analysis.discourse.consistency import Fault
from ctx_preprocessing.errors import InputError
from support.dumps import write

GERMAN = address_rules("de_DE")


@pytest.mark.parametrize(
    "language, source, line, form",
    [
        ("de", "Is that your dog?", "Ist das dein Hund?", "du"),
        ("de", "Wait here.", "Warten Sie hier.", "Sie"),
        ("de", "You are late.", "Sie sind spät.", "Sie"),
        ("de", "They are late.", "Sie sind spät.", None),
        ("de", "You know, they are late.", "Nun ja. Sie sind spät.", None),
        ("de", "You know, she sings.", "Sie singt, ich höre sie.", None),
        ("de", "Your dog barks.", "Ihr Hund bellt.", "Sie"),
        ("de", "Her dog barks.", "@anna Ihr Hund bellt.", None),
        ("de", "You can stay.", "Ihr könnt bleiben.", "du"),
        ("de", "I help her.", "Ich helfe ihr.", None),
        ("de", 'He said "Go!" to you.', "Er sagte „Mach dich fort!“ zu Ihnen.", "Sie"),
        ("de", "Sit down, you.", "Setzen Sie sich, du.", "mixed"),
        ("fr", "I hear you.", "Je t’entends.", "tu"),
        ("fr", "Your key.", "Votre clé.", "vous"),
        ("fr", "I hear you guys.", "Je vous entends.", None),
        ("fr", "The tone of the date.", "Le ton du rendez-vous.", None),
        ("ru", "Your key.", "Твой ключ.", "ты"),
        ("ru", "I hear you.", "Я вас слышу.", "вы"),
        ("ru", "Exit.", "Выход.", None),
    ],
)
def test_the_form_of_a_line(language, source, line, form):
    assert address_switches(address_rules(language), [line], [0], [source]).forms == [form]


def test_switches_stay_within_a_document_and_a_speaker():
    lines = ["Kommen Sie?", "Ja, mit dir.", "Gut.", "Ich danke Ihnen.", "Kommst du?"]
    found = address_switches(GERMAN, lines, [0, 0, 0, 0, 1])
    assert found.counts.tolist() == [[0, 0], [1, 1], [0, 0], [1, 1], [0, 0]]
    assert found.faults == [Fault(1, 0, "dir", "Sie"), Fault(3, 1, "Ihnen", "dir")]
    by_speaker = address_switches(GERMAN, lines, [0, 0, 0, 0, 1], speakers=list("abaaa"))
    assert by_speaker.counts.sum(axis=0).tolist() == [0, 1]


SOURCES = [f"Do you see number {i}?" for i in range(8)]
DU, SIE = ([f"{words} Nummer {i}?" for i in range(8)] for words in ("Siehst du", "Sehen Sie"))


@pytest.mark.parametrize(
    "lines, reference, reason",
    [
        (DU[:4] + SIE[4:], None, None),
        (SIE, SIE, None),
        (DU, SIE, "always says du"),
        (DU, DU[:4] + SIE[4:], "always says du"),
        (DU, None, "always says du"),
        (SIE[:2] + [f"Sieht man Nummer {i}?" for i in range(6)], SIE, "hardly addresses anybody"),
        ([""] * 8, SIE, "most lines are empty"),
        (SIE[:1] * 8, SIE, "most lines are the same"),
        (SOURCES, SIE, "most lines copy the source"),
    ],
)
def test_dodging_the_measure_is_not_ranked(lines, reference, reason):
    system, expected = (
        text and address_switches(GERMAN, text, [0] * 4 + [1] * 4, SOURCES) for text in (lines, reference)
    )
    assert not system.faults and why_unranked(system, expected) == reason


def test_rules_of_ones_own():
    write("nl.json", json.dumps({"name": "jij/u", "forms": {"jij": [{"target": "jij"}], "u": [{"target": "u"}]}}))
    assert address_rules("nl") is None
    assert address_switches(address_rules("nl", "nl.json"), ["Kom jij?", "Komt u?"], [0, 0]).rate == 1
    write(
        "tr.json", json.dumps({"name": "sen", "forms": {"sen": [{"target": "gu\u0308l"}]}})
    )  # with a combining accent
    assert address_rules("tr", "tr.json").find("gül") == [("sen", "gül")]


@pytest.mark.parametrize(
    "rules, message",
    [
        ([], "malformed address rules"),
        ({"name": "n", "forms": {"u": [{"target": "(u"}]}}, "malformed pattern"),
        ({"name": "n", "forms": {"u": [{"target": "\bu"}]}}, "backspace"),
        ({"name": "n", "forms": {}, "format_version": 9}, "upgrade"),
    ],
)
def test_bad_rules_are_refused(rules, message):
    with pytest.raises(InputError, match=f"bad.json: .*{message}"):
        address_rules("nl", write("bad.json", json.dumps(rules)))
