import json
from pathlib import Path

import pytest
from pytest import approx

from ctx_fairseq import TextWindow, contrastive
from ctx_fairseq.analysis.context_use.contrastive_sets import read_set
from ctx_preprocessing.errors import InputError
from support.dumps import fake, fake_score, write


def contrapro(reference, *wrong, distance=1):
    pronouns = {"src pronoun": "Sie", "ref pronoun": reference, "ante distance": distance}
    return {**pronouns, "src segment": "sie", "ref segment": reference, "errors": [{"contrastive": w} for w in wrong]}


def write_set(data):
    return write("set.json", json.dumps(data))


def test_contrapro_with_its_context_files_and_its_score_file(command, fake_model):
    write_set([contrapro("them", "her", "it"), contrapro("her", "them", "it", distance=7)])
    write("c.de", *["", "Kinder"] * 3, *[""] * 6)
    write("c.en", *["", "children"] * 3, *[""] * 6)
    result = command(f"contrastive {fake_model('3+1')} set.json --contrapro-context c.de c.en --scores s --json")
    assert (result["set"], result["accuracy"], result["chance"]) == ("ContraPro", 0.5, approx(1 / 3))
    assert result["wrong"] == [2]  # a tie
    assert {key: group["accuracy"] for key, group in result["groups"]["distance"].items()} == {"1": 1, ">3": 0}
    assert list(result["groups"]["category"]) == ["sie:her", "sie:them"]
    assert list(map(float, Path("s").read_text().split())) == [1.5, 5, 5, 3, 3, 3]


def test_contrapro_without_or_with_too_little_context():
    write_set([contrapro("them", "her", "it")])
    assert read_set("set.json").items[0].candidates[1] == TextWindow(["sie"], ["her"])
    assert contrastive(fake((1, 1)), "set.json").total.items == 1
    with pytest.raises(InputError, match="--contrapro-context"):
        contrastive(fake((2, 1)), "set.json")
    with pytest.raises(InputError, match="c has 2 lines .* multiple of 3"):
        read_set("set.json", [write("c", "a", "b")] * 2)


def test_discevalmt_anaphora_in_numeric_order():
    def block(noun, kind):
        pair = {kind: ["x", "her"], "incorrect": ["x", "it"], "type": "f.sg"}
        return {"src": [noun, "sie"], "trg": [pair]}

    write_set({"10": block("Tasche", "semi-correct"), "9": block("Frau", "correct")})
    result = contrastive(fake((2, 2)), "set.json")
    assert result.score_file().split() == ["1.5", "5.0", "5.0", "1.5"]
    assert {kind: a.accuracy for kind, a in result.groups["context"].items()} == {"correct": 1, "semi-correct": 0}


def test_discevalmt_lexical_choice():
    example = {"src": ["a", "b"], "trg": {"incorrect": ["x", "z"], "correct": ["x", "y"]}}
    first, second = read_set(
        write_set({"1": {"type": "repet", "examples": [example]}, "2": {"examples": [example]}})
    ).items
    assert first.candidates == [TextWindow(["a", "b"], ["x", "y"]), TextWindow(["a", "b"], ["x", "z"])]
    assert (first.groups, second.groups) == ({"category": "repet"}, {})


@pytest.mark.parametrize("size, accuracy", [((2, 2), 0), ((3, 1), 1)])
def test_voita_is_right_only_when_the_window_reaches_the_antecedent(size, accuracy):
    entry = {"src": "Frau _eos didn 't _eos sie", "dst": ["x _eos y _eos it", "x _eos y _eos her"], "true_ind": 1}
    test_set = read_set(write_set([{**entry, "ctx_dist": 2}]))
    assert test_set.items[0].candidates[1] == TextWindow(["Frau", "didn't", "sie"], ["x", "y", "her"])
    assert contrastive(fake(size), "set.json").groups["distance"]["2"].accuracy == accuracy


def test_a_set_saved_again_by_another_tool():
    entry = {"src": "a _eos b", "dst": ["x _eos y", "x _eos z"], "true_ind": 1, "ctx_dist": 1}
    clean = read_set(write_set([entry]))
    assert read_set(write_set([{**entry, "src": "a\xa0_eos b", "true_ind": "1", "ctx_dist": 1.0}])) == clean


@pytest.mark.parametrize("context, accuracy", [("1+1", 0), ("2+1", 1)])
def test_set_made_from_a_corpus(command, corpus_flags, fake_model, context, accuracy):
    result = command(f"contrastive {fake_model(context)} {corpus_flags} --json")
    assert (result["items"], result["accuracy"], result["chance"]) == (3, accuracy, approx(1 / 3))
    assert list(result["groups"]["category"]) == ["feminine singular", "plural"]


@pytest.mark.parametrize(
    "source, reference, wrong",
    [
        ("Gieß sie.", "Water them.", ["Water her.", "Water it."]),
        ("Gieß sie.", "WATER IT!", ["WATER HER!", "WATER THEM!"]),
        ("Sie ist alt.", "She's old.", ["It's old."]),
        ("Ich weiß, dass sie tropft.", "I know it drips.", ["I know she drips."]),
        ("Sie sind alt.", "They are old.", []),
        ("Kommen Sie mit?", "Are you coming?", []),
        ("Gib sie ihr.", "Give it to her.", ["Give her to her.", "Give them to her."]),
        ("Es freut sie.", "It is a joy.", []),
    ],
)
def test_swaps_keep_the_reference_grammatical(source, reference, wrong):
    result = contrastive(fake((2, 2)), source=[source, "", "Hol sie."], reference=[reference, "", "Get her."])
    *items, last = (outcome.item for outcome in result.outcomes)
    assert [window.target[-1] for item in items for window in item.candidates[1:]] == wrong
    assert (last.id, last.candidates[0]) == (3, TextWindow(["Hol sie."], ["Get her."]))


@pytest.mark.parametrize(
    "text, message",
    [
        ("[]", "set.json:1: not a set in the format"),
        ('[\n{"dst": [', "set.json:2: truncated or malformed"),
        (json.dumps([contrapro("a", "b"), {"errors": []}]), "item 2 is not in the format of ContraPro (no key"),
        (json.dumps([contrapro("a")]), "a correct translation and a wrong one"),
        (json.dumps([{"src": "a", "dst": ["x", "y"], "true_ind": 2}]), "a correct translation and a wrong one"),
        (json.dumps([{"src": "a _eos b", "dst": ["x", "y"], "true_ind": 0}]), "2 source sentences but 1 target"),
    ],
)
def test_malformed_set_is_refused_before_the_model_is_loaded(command, text, message):
    assert message in command(f"contrastive missing.pt {write('set.json', text)}", fails=True)


@pytest.mark.parametrize("flags", ["", "--source a", "set.json --source a --reference b"])
def test_a_set_or_a_corpus_is_needed(command, flags):
    assert "either a SET" in command(f"contrastive m.pt {flags}", fails=True)


ITEM = {
    "source": ["Wo ist die Frau?", "Siehst du sie?"],
    "target_context": ["Where is the woman?"],
    "candidates": ["Do you see her?", "Do you see it?"],
}


@pytest.mark.parametrize("name", ["own.jsonl", "own.txt"])
def test_a_set_in_json_lines(command, fake_model, name):
    without_context = {**ITEM, "source": ["", "Siehst du sie?"], "target_context": [""], "groups": {"distance": 0}}
    write(name, json.dumps({**ITEM, "groups": {"distance": 1}}), "", json.dumps(without_context))
    result = command(f"contrastive {fake_model('2+2')} {name} --json")
    assert (result["items"], result["wrong"], result["groups"]["distance"]["1"]["accuracy"]) == (2, [3], 1)
    assert read_set(name).items[1].candidates[1] == TextWindow(["Siehst du sie?"], ["Do you see it?"])


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ({"source": ["a"]}, "an expected word"),
        ({**ITEM, "candidates": ["a"]}, "a wrong translation"),
        ({**ITEM, "source": "a"}, "Expected `array`.*source"),
        ({**ITEM, "source": ["a"]}, "must hold the context"),
        ({**ITEM, "speakers": ["Ann"]}, "a label for each"),
        ([], "Expected `object`"),
    ],
)
def test_a_wrong_line_of_a_set_is_named(item, message):
    with pytest.raises(InputError, match=f"own.jsonl:2: .*{message}"):
        read_set(write("own.jsonl", json.dumps(ITEM), json.dumps(item)))


def test_a_candidate_is_never_scored_as_the_translation_of_its_context(caplog):
    asked, item = [], {key: ITEM[key] for key in ("source", "candidates")}
    for size in ((2, 2), (2, 1)):
        contrastive(
            fake(size, lambda texts: asked.extend(texts) or fake_score(texts)), write("a.jsonl", json.dumps(item))
        )
    assert [len(text.source) for text in asked] == [1, 1, 2, 2]
    assert caplog.text.count("2 candidates lack the target context") == 1
