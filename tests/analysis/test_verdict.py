"""The verdict, on toy systems of which the truth is known."""

import json

import pytest

from ctx_fairseq import evaluate
from ctx_fairseq.analysis.comparisons import Comparison
from ctx_fairseq.analysis.phrases import power
from ctx_fairseq.analysis.quality.measure import Figure
from ctx_fairseq.analysis.significance import Difference
from support.dumps import system_dump, write
from support.toy_systems import UNITS, toy_system, write_cxmi, write_units

SEEDS = (1, 2, 3)


@pytest.fixture
def verdict(command):
    def run(flags, **baseline):
        baseline = toy_system("base", controls=False, **baseline)
        line = f"evaluate --reference {write_units('ref', UNITS)} {baseline} {flags} --bootstrap 100 --json"
        return command(line)["verdict"]

    return run


def answers(system):
    return {finding["key"]: finding["answer"] for finding in system["findings"]}


def test_a_system_that_uses_context(verdict):
    result = verdict(toy_system("new", uses_context=True, seeds=SEEDS), seeds=SEEDS)
    (system,) = result["systems"]
    assert answers(system) == {"better": "yes", "discourse": "not measured", "context": "yes", "cxmi": "yes"}
    assert result["sentences"][0].startswith("Overall quality: new is better than base: +")
    assert result["uses_context"] == "yes" and system["conclusion"].startswith("Context is the reason")


def test_a_system_that_ignores_context(verdict):
    result = verdict(toy_system("new"))
    (system,) = result["systems"]
    assert (system["better"], system["context_is_reason"]) == ("not shown", None) and result["uses_context"] != "yes"
    assert "this test could have found only a gain of about" in result["sentences"][0]


def test_a_system_that_is_merely_better_trained(verdict):
    (system,) = verdict(toy_system("new", skill=0.95, seeds=SEEDS), seeds=SEEDS)["systems"]
    assert system["conclusion"].startswith("Context is not the reason for the lead of new over base")


def test_a_better_trained_system_that_also_uses_context(verdict):
    (system,) = verdict(toy_system("new", skill=0.98, uses_context=True, seeds=SEEDS), skill=0.6, seeds=SEEDS)[
        "systems"
    ]
    assert (system["context_helps"], system["context_is_reason"]) == ("yes", "no")
    assert "only a small part of the reason" in system["conclusion"]


def test_a_system_that_wrong_context_merely_confuses(verdict):
    flags = toy_system("new", uses_context=True, seeds=[1])
    assert verdict(f"{flags} --no-context new new1.txt", seeds=[1])["uses_context"] == "no"
    write_cxmi("new1.json", 1, none=-0.1, shuffled=1)
    assert verdict(flags, seeds=[1])["uses_context"] == "not shown"


def test_runs_that_disagree_show_nothing(verdict):
    flags = toy_system("new", uses_context=True)
    write_cxmi("new2.json", 2, none=-0.1, shuffled=-0.1)
    (system,) = verdict(flags)["systems"]
    assert answers(system)["cxmi"] == "not shown" and "runs disagree" in system["findings"][-1]["evidence"]


def test_outside_outputs_get_advice_that_fits(verdict):
    result = verdict(toy_system("new", skill=0.4, seeds=[1], controls=False), seeds=[1])
    assert answers(result["systems"][0])["better"] == "no" and "uses_context" not in result
    assert "This output of new scores lower than that of base" in result["text"]
    assert "audit" in result["text"] and "seeds" not in result["text"]


def test_a_gain_in_pronouns_alone_is_a_gain():
    source = [f"Can you see house {n}?" for n in range(34)]
    outputs = [
        [f"{'Kannst du' if n < right else 'Können Sie'} Haus {n} sehen?" for n in range(34)] for right in (6, 25, 34)
    ]
    result = evaluate({"old": outputs[0], "new": outputs[1]}, outputs[2], source, pair="en-de")
    (system,) = result.verdict.systems
    assert system.better == system.findings[1].answer == "yes" and '+55.9 points on the pronoun "you"' in str(result)
    assert system.findings[1].figures["you"].p == pytest.approx(2 / 2**19)


def test_always_saying_du_does_not_win():
    source = [line for n in range(30) for line in (f"You are at gate {n}.", f"You have seat {n}.", "")]

    def output(first, second):
        return [line for n in range(30) for line in (f"{first(n)} an Tor {n}.", f"{second(n)} Platz {n}.", "")]

    systems = {
        "mixed": output(lambda n: "Da sind Sie", lambda n: "Da hast du"),
        "du": output(lambda n: "Da bist du", lambda n: "Da hast du"),
        "steady": output(
            lambda n: ["Da sind Sie", "Da bist du"][n % 2], lambda n: ["Da haben Sie", "Da hast du"][n % 2]
        ),
    }
    result = evaluate(systems, source=source, pair="en-de")
    assert result.summary.best == result.summary.significant == {(2, 1)} and "du (always says du)" in str(result)


def test_a_dump_without_context_needs_no_controls(command, corpus_flags):
    dumps = f"{system_dump('a.jsonl', '1+1', ['her'] * 3)} {system_dump('b.jsonl', '1+1')}"
    text = command(f"evaluate {corpus_flags} {dumps} --table verdict")
    assert "b reads no context" in text and "train with several seeds" in text


def contrastive(path, wrong, items=200):
    return write(path, json.dumps({"set": "pronouns", "items": items, "chance": 0.5, "wrong": list(wrong)}))


def test_contrastive_accuracy_is_held_against_the_baseline_or_else_chance(verdict):
    flags = f"{toy_system('new', controls=False)} --contrastive new={contrastive('new.json', range(40))}"
    finding = verdict(flags)["systems"][0]["findings"][-1]
    assert (finding["answer"], finding["figures"]["accuracy"]["value"]) == ("yes", 30)
    assert finding["question"].startswith("Does it rank better than chance")
    finding = verdict(f"{flags} --contrastive base={contrastive('base.json', range(1, 41))}")["systems"][0]["findings"][
        -1
    ]
    assert finding["answer"] == "no" and "than base" in finding["question"]


def test_gained_and_lost_items_get_mcnemars_exact_test(verdict):
    flags = (
        f"--contrastive base={contrastive('a.json', range(60), 2000)} {toy_system('new', seeds=[1], controls=False)}"
    )
    result = verdict(f"{flags} --contrastive new={contrastive('b.json', range(100, 143), 2000)}", seeds=[1])
    assert "p = 0.114; not significant" in result["text"]


def test_two_right_picks_may_be_luck(verdict):
    flags = f"{toy_system('new', controls=False)} --contrastive new={contrastive('new.json', [], items=2)}"
    assert verdict(flags)["systems"][0]["findings"][-1]["answer"] == "not shown"


@pytest.mark.parametrize(
    "flags, message",
    [
        ("--shuffled new new1.txt", "new has 2 runs, but 1 with shuffled context"),
        ("--shuffled old new1.txt", "no system has that name; the systems are new"),
        ("--system other", "expected a system's name, and then a file"),
        ("--system ref new1.txt", "that is a file; put a name"),
        ("--cxmi new.json", "expected SYSTEM=FILE"),
        ("--contrastive new=ref", "ref:1: truncated or malformed JSON"),
        ("--contrastive new=a.json --contrastive new=b.json", "do not all have the same items"),
    ],
)
def test_controls_that_do_not_fit_are_refused(command, flags, message):
    contrastive("a.json", [1]), contrastive("b.json", [1], items=9)
    line = f"evaluate --reference {write_units('ref', UNITS)} {toy_system('new', controls=False)} {flags}"
    assert message in command(f"{line} --table contrastive", fails=True)


def test_cxmi_of_another_test_set_of_the_same_length_is_refused(command):
    line = f"evaluate {toy_system('new')} --table 1 --bootstrap 0 --reference"
    assert "ref:1: the CXMI of new was measured on other" in command(
        f"{line} {write_units('ref', UNITS[::-1])}", fails=True
    )
    corrected = [["one", "typo", "less"], *UNITS[1:]]
    assert "Table 1" in command(f"{line} {write_units('ref', corrected)}")


def test_controls_from_fewer_runs_say_so(verdict):
    flags = f"{toy_system('new', controls=False)} --cxmi new={write_cxmi('c.json', 1, 1, 1)}"
    flags += f" --contrastive base={contrastive('a.json', [1])} --contrastive new={contrastive('b.json', [])}"
    *_, cxmi, picks = verdict(flags)["systems"][0]["findings"]
    assert cxmi["evidence"].endswith("from 1 of its 2 runs.") and picks["evidence"].startswith("This run of new")


def test_single_runs_are_compared_only_as_outputs(verdict):
    sentences = verdict(toy_system("new", uses_context=True, seeds=[1]), seeds=[1])["sentences"]
    assert sentences[0].startswith("Overall quality: This output of new scores higher than that of base")
    assert "better than base" not in " ".join(sentences)


@pytest.mark.parametrize(
    "gain, ending",
    [
        (
            Difference(5.0, 1.5, 8.5, 0.06),
            "could have found only a gain of about 5.0 points on it; about 150 would settle it.",
        ),
        (
            Difference(20.0, -80.0, 120.0, 0.7),
            "this test is too small to find any gain; about 5,100 would find one of 20.0.",
        ),
    ],
)
def test_what_a_test_could_have_found_is_said_without_a_riddle(gain, ending):
    figure = Figure("it", "it", "discourse", {}, 100, "cases")
    assert power(Comparison("b", "baseline", figure, {"a": gain})).endswith(ending)
