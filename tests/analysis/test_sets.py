"""Judging a system's own output on a test set."""

import json

import pytest

from ctx_fairseq import InputError, evaluate
from support.dumps import write
from support.toy_audits import write_set


def scores(item, output, *files):
    test_set = files or write_set("set.jsonl", [item])
    return evaluate({"a": [output]}, test_set=test_set).to_json()["sets"]["set"]["systems"]["a"]


@pytest.mark.parametrize(
    "source, expected, category, output, ours, published",
    [
        ("I see it.", "sie", "feminine", "Ich sehe sie.", True, True),
        ("I see it.", "sie", "feminine", "Ich sehe Sie.", False, True),
        ("It is new.", "sie", "feminine", "Sie ist neu.", True, True),
        ("I see you.", "sie", "formal", "Ich sehe Sie.", True, True),
        ("I see you.", "sie", "formal", "Ich sehe sie.", False, True),
        ("She sees you.", "sie", "formal", "Sie sieht dich.", False, True),
        ("She sees you.", "dich", "informal-singular", "Sie sieht dich.", True, True),
        ("It is new.", "er", "masculine", "Er/sie/es ist neu.", False, False),
        ("It is new.", "es", "neuter", "Es ist neu er sie es du ihr Sie", False, True),
        ("You are new.", "du", "informal-singular", "Du bist neu er sie es du ihr Sie", False, True),
        ("He has it.", "sie", "feminine", "Er hat sie.", True, True),
        ("Do you have it?", "ihn", "masculine", "Haben Sie ihn?", True, True),
        ("It is new. Look!", "er", "masculine", "Er ist neu. Schau!", True, False),
        ("It is new.", "er", "masculine", "Er kam zu spät zum Essen. Das ist neu.", False, False),
        ("It is new.", "er", "masculine", "", False, False),
        ("It's new.", "es", "neuter", "It's new.", False, False),
        ("Does it work?", "es", "neuter", "Geht's?", True, False),
        ("He says that she has it.", "es", "neuter", "Er sagt, sie hat es er sie es du ihr Sie", False, True),
        ("Unless it breaks.", "sie", "feminine", "Es sei denn, sie bricht.", True, True),
        ("It is new, see the price.", "er", "masculine", "Er ist ganz neu. Schau mal auf den Preis.", True, False),
    ],
)
def test_our_rule_and_the_published_one(source, expected, category, output, ours, published):
    item = {"source": ["He was late for dinner.", source], "expected": expected, "groups": {"category": category}}
    found = scores(item, output)
    assert (found["accuracy"], found["published_rule"]) == (100 * ours, 100 * published)


LAMP = "Die Lampe ist neu, und {} ist hell."


@pytest.mark.parametrize(
    "output, is_right",
    [
        (LAMP.format("sie"), True),
        (LAMP.format("er"), False),
        ("Der Leuchter ist neu, und er ist hell.", True),
        ("Der Leuchter ist neu, und es ist hell.", False),
        ("Die Stehlampe ist neu, und es ist hell.", False),
    ],
)
def test_a_pronoun_may_agree_with_the_systems_own_noun(output, is_right):
    item = {"source": ["The lamp is new, and it is bright."], "candidates": list(map(LAMP.format, ["sie", "er", "es"]))}
    write("set.antecedents.tsv", "line\tdistance\ten\tde", "1\t0\t lamp \tLampe")
    found = scores(item, output)
    assert found["accuracy"] == found["groups"]["distance"]["0"]["accuracy"] == 100 * is_right


def test_the_own_noun_of_an_earlier_line_comes_from_a_file_beside_the_output():
    item = {"source": ["The lamp is new.", "It is bright."], "expected": "sie"}
    write_set("set.jsonl", [item | {"antecedent": {"distance": 1, "source": "lamp", "target": "Lampe"}}])
    write("a.de", "Es ist hell."), write("b.de", "Es ist hell."), write("b.antecedents.de", "Das Licht ist neu.")
    found = evaluate({"a": "a.de", "b": "b.de"}, test_set="set.jsonl").to_json()["sets"]["set"]["systems"]
    assert [(its["accuracy"], its["by_own_noun"]) for its in found.values()] == [(0, 0), (100, 100)]


def test_ctxpros_published_form():
    entry = {"src segment": "I see you.", "ref segment": "Ich sehe Sie.", "expected": "sie", "rule": "ACC.FORM+PLUR"}
    write("set.json", json.dumps([entry | {"ante distance": None}], indent=1))
    write("inputs", "Sir!<eos> I see you."), write("other", "Sir!")
    assert scores(None, "Ich sehe Sie.", "set.json", "inputs")["groups"]["pronoun"]["Sie"]["accuracy"] == 100
    with pytest.raises(InputError, match="other:1: ends in 'Sir!'"):
        scores(None, "Ich sehe Sie.", "set.json", "other")


@pytest.mark.parametrize(
    "output, is_right", [("Elles sont là.", True), ("Ils sont là.", False), ("Ils, elles.", False)]
)
def test_any_language_is_judged_by_the_words_that_tell_the_candidates_apart(output, is_right):
    item = {"source": ["They are here."], "candidates": ["Elles sont ici.", "Ils sont ici."]}
    assert scores(item, output)["accuracy"] == 100 * is_right


def test_an_output_needs_a_line_for_each_item(command):
    write_set("set.jsonl", [{"source": ["It is."], "expected": "es"}] * 3)
    assert "a:3: has 2 lines, but set has 3 items" in command(
        f"evaluate --set set.jsonl {write('a', 'x', 'y')}", fails=True
    )
