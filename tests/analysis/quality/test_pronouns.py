import json

import pytest
from pytest import approx

from ctx_fairseq.analysis.quality.pronoun_rules import PronounRules
from ctx_fairseq.analysis.significance import chi_square, mcnemar, wilson_interval
from support.dumps import system_dump, write

RULES = PronounRules()
IMPERATIVE, POLITE, FEMININE, PLURAL = RULES.classes


@pytest.mark.parametrize(
    "source, reference, labels",
    [
        ("Gießen Sie die Tulpen!", "Water the tulips!", [IMPERATIVE]),
        ("Gießen Sie die Tulpen?", "Do you water the tulips?", [POLITE]),
        ("Sie gießen die Tulpen.", "You water the tulips.", [POLITE]),
        ("Sie gießen die Tulpen.", "They water the tulips.", [PLURAL]),
        ("Sie gießt deine Tulpen.", "She waters the tulips for you.", [FEMININE]),
        ("Ich gieße sie.", "I water it.", [FEMININE]),
        ("Ich gieße sie.", "I water 'em.", [PLURAL]),
        ("Gießen Sie sie täglich.", "Water them daily.", [IMPERATIVE, PLURAL]),
        ("Ich gieße sie.", "I water the tulips.", [None]),
        ("Sieben Siege.", "Seven wins for them.", []),
    ],
)
def test_classes(source, reference, labels):
    assert [occurrence.label for occurrence in RULES.classify(source, reference)] == labels


@pytest.mark.parametrize(
    "source, reference, output, verdicts",
    [
        ("Gieß sie.", "Water 'em.", "Water them.", [True]),
        ("Gieß sie.", "Water them.", "Water her.", [False]),
        ("Gieß sie.", "Water it.", "Water her.", [False]),
        ("Gießen Sie!", "Water!", "Pour!", [True]),
        ("Gießen Sie!", "Water!", "Water you!", [False]),
        ("Gießen Sie!", "Water!", "", [False]),
        ("Gießen Sie!", "Water!", ".", [False]),
        ("Gieß sie und dünge sie.", "Water them and feed them.", "Water them and feed her.", [True, False]),
    ],
)
def test_verdicts(source, reference, output, verdicts):
    assert RULES.judge(RULES.classify(source, reference), source, reference, output) == verdicts


def test_the_papers_chi_square():
    assert chi_square(60, 68, 86) == approx((1.95, 0.16), abs=0.005)
    assert chi_square(5, 5, 5) == (0, 1)


@pytest.mark.parametrize("a, b, p", [(0, 0, 1), (0, 8, 2 / 256), (9, 1, 22 / 1024), (3, 3, 1)])
def test_mcnemar(a, b, p):
    assert mcnemar(a, b) == approx(p)


def test_wilson_interval():
    assert wilson_interval(50, 100) == approx((0.4038, 0.5962), abs=1e-4)


def test_table_8(command, corpus_flags):
    line = f"evaluate {corpus_flags} {system_dump('a.jsonl', '1+1', ['her'] * 3)} {system_dump('b.jsonl', '2+1')}"
    result = command(f"{line} --json")["pronouns"]
    classes = {entry["label"]: entry for entry in result["classes"]}
    assert (result["occurrences"], result["unclassified"], result["differing_lines"]) == (3, 0, [2, 8])
    assert classes[FEMININE]["accuracy"] == {"a": 50, "b": 100}
    assert classes[PLURAL]["accuracy"] == {"a": 0, "b": 100}
    assert classes["all"]["tests"]["b"]["mcnemar_p"] == 0.5
    assert "2,plural,a,wrong,Do you see her?" in command(f"{line} --table 8-lines --format csv")


@pytest.mark.parametrize("between, half", [([], 7.84), ([""], 15.68)])
def test_each_class_has_an_interval_which_takes_documents_as_items(command, between, half):
    def documents(name, lines):
        return write(name, *(line for one in lines for line in [*[one] * 4, *between]))

    documents("src", ["Ich sehe sie."] * 25)
    documents("ref", ["I see them."] * 25)
    documents("a", ["I see her."] * 25)
    documents("b", ["I see them."] * 5 + ["I see her."] * 20)
    classes = command("evaluate --source src --reference ref a b --json")["pronouns"]["classes"]
    test = next(entry for entry in classes if entry["label"] == PLURAL)["tests"]["b"]
    # Wald's interval for a gain on a fifth of 100 lines, or of 25 documents, is narrower: ours allows for few items.
    low, high = test["interval"]
    assert (low + high) / 2 == approx(20) and half < high - 20 < 1.4 * half
    assert test["detectable"] == approx((high - 20) * (1.96 + 0.8416) / 1.96, rel=1e-3)


def test_an_interval_of_few_cases_stays_within_100_points(command):
    write("src", "Ich sehe sie.", "Ich sehe sie.")
    write("ref", "I see them.", "I see them.")
    write("a", "I see her.", "I see them.")
    write("b", "I see them.", "I see her.")
    classes = command("evaluate --source src --reference ref a b --json")["pronouns"]["classes"]
    test = next(entry for entry in classes if entry["label"] == PLURAL)["tests"]["b"]
    assert test["interval"] == [-100, 100] and test["detectable"] is None


def test_rules_for_another_pronoun(command):
    rules = {
        "name": "er",
        "pronoun": r"\b[Ee]r\b",
        "classes": {"person": {"translations": ["he"]}, "thing": {"translations": ["it"]}},
        "translations": {"he": {"target": "he"}, "it": {"target": "it"}},
        "readings": [{"classes": ["person", "thing"]}],
    }
    write("er.json", json.dumps(rules))
    write("src", "Er lacht.", "Er tropft.")
    write("ref", "He laughs.", "It drips.")
    write("hyp", "He laughs.", "He drips.")
    line = "evaluate --source src --reference ref hyp --pronoun-rules er.json"
    assert [c["accuracy"]["hyp"] for c in command(f"{line} --json")["pronouns"]["classes"]] == [100, 0, 50]
    write("er.json", json.dumps({**rules, "readings": [{"classes": ["animal"]}]}))
    assert "er.json: the pronoun rules do not define 'animal'" in command(line, fails=True)
