"""Several runs of a system, and the measures beside BLEU and chrF3."""

import itertools
import json
import statistics
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from sacrebleu.metrics import BLEU

from ctx_fairseq import attention, evaluate, heatmap
from ctx_fairseq.analysis.significance import Runs, difference, exact_p, holm, ratio
from support.dumps import system_dump, write
from support.null_simulation import false_finding_rate
from support.seed_simulation import rejection_rate
from support.toy_systems import UNITS, toy_system, translations, write_units


@pytest.mark.parametrize("runs", [(2, 2), (5, 5), (2, 5)])
def test_seed_noise_is_rarely_significant(runs):
    assert rejection_rate(runs, (1, 1), trials=200, lines=200) <= 0.08


def test_a_real_gain_is_found():
    assert rejection_rate((5, 5), (0.3, 0.3), gain=1.5, trials=50) >= 0.9


def test_a_gain_with_one_seed_and_a_loss_with_another_is_no_result(command):
    write_units("ref", UNITS)
    for name, skill in {"a1": 0.7, "b1": 0.73, "a2": 0.71, "b2": 0.67}.items():
        write_units(name, translations(1, skill, True))

    def scores(flags):
        return command(f"evaluate --reference ref {flags} --bootstrap 200 --json")["systems"]

    (a1, b1), (a2, b2), (a, b) = scores("a1 b1"), scores("a2 b2"), scores("--system a a1 a2 --system b b1 b2")
    assert b1["chrf3"] > a1["chrf3"] and b2["chrf3"] < a2["chrf3"] and max(b1["chrf3_p"], b2["chrf3_p"]) < 0.05
    assert min(b["chrf3_p"], b["bleu_p"]) > 0.5
    assert (a["runs"], a["bleu_p"], a1["runs"], a1["bleu_sd"]) == (2, None, 1, None)
    for key in ("bleu", "chrf3"):
        both = [b1[key], b2[key]]
        assert (b[key], b[f"{key}_sd"]) == approx((statistics.mean(both), statistics.stdev(both)))


def test_a_single_run_beside_several(command):
    flags = f"{toy_system('a', seeds=[1], controls=False)} {toy_system('b', 0.95, seeds=[1, 2, 3], controls=False)}"
    text = command(f"evaluate --reference {write_units('ref', UNITS)} {flags} --table 1")
    assert "Seed variance is unknown for a" in text and " 0.000" not in text


def test_pronouns_are_averaged_and_tested_over_runs(command, corpus_flags):
    right, wrong = system_dump("right.jsonl", "2+1"), system_dump("wrong.jsonl", "2+1", ["her"] * 3)
    line = f"evaluate {corpus_flags} --system a {wrong} {right} --system b {right} {wrong} --bootstrap 50"
    total = command(f"{line} --json")["pronouns"]["classes"][-1]
    assert total["accuracy"] == approx({"a": 200 / 3, "b": 200 / 3}) and total["tests"]["b"]["runs_p"] == 1
    assert "all,b,0.0," in command(f"{line} --table 8-tests --format csv")


def test_document_bleu_forgives_words_that_move_between_lines(command):
    write("ref", "one two three four", "five six seven eight", "", "nine ten eleven twelve")
    write("hyp", "one two", "three four five six seven eight", "", "nine ten eleven dozen")
    documents = ["one two three four five six seven eight", "nine ten eleven twelve"]
    expected = BLEU().corpus_score([documents[0], "nine ten eleven dozen"], [documents]).score
    (system,) = command("evaluate --reference ref hyp --json")["systems"]
    assert system["document_bleu"] == approx(expected) and system["bleu"] < expected


def test_repeated_content_words(command):
    write("ref", "The kettle and the teapot.", "Yes.", "A kettle, a teapot.", "", "Kettle, ladder.", "My ladder.")
    write("hyp", "The kettle and the teapot.", "Yes.", "A Kettle, a can.", "", "Kettle, steps.", "My steps.")
    result = command("evaluate --reference ref hyp --json")
    (system,) = result["systems"]
    assert (result["repeats"], system["repeated"], system["consistent"]) == (3, approx(100 / 3), 50)


def comet(path, **files):
    entries = {name: [{"src": "", "mt": mt, "ref": "", "COMET": x} for mt, x in rows] for name, rows in files.items()}
    return write(path, json.dumps(entries, indent=4))


@pytest.fixture
def two_systems():
    for name in ("ref", "a", "b1", "b2"):
        write(name, f"{name} first", "", f"{name} second")
    return "evaluate --reference ref a --system b b1 b2 --bootstrap 50"


def test_outside_scores_share_the_table_and_the_test(command, two_systems):
    write("a.scores", "0.2", "0.4")
    rows = {name: [(f"{name} first", x), ("", 9), (f"{name} second", x)] for name, x in [("b2", 0.9), ("b1", 0.7)]}
    line = f"{two_systems} --line-scores COMET a a.scores --line-scores COMET b {comet('b.json', **rows)}"
    a, b = (system["metrics"]["COMET"] for system in command(f"{line} --json")["systems"])
    assert (a["mean"], b["mean"], b["sd"]) == approx((0.3, 0.8, 0.02**0.5)) and 0 < b["p"] < 1
    assert "p COMET" in command(f"{line} --table 1")


@pytest.mark.parametrize(
    "flags, message",
    [
        ("a short", "short:1: has 1 scores, but ref has 2 units"),
        ("a comma", "comma:2: expected a score such as 0.83, not '0,4'"),
        ("a other.json", "scores other translations than those of a"),
        ("b short", "b has 2 runs, but 1 files"),
    ],
)
def test_outside_scores_that_do_not_fit_are_refused(command, two_systems, flags, message):
    write("short", "0.2"), write("comma", "1", "0,4"), comet("other.json", a=[("x", 1), ("y", 1)])
    assert message in command(f"{two_systems} --line-scores COMET {flags}", fails=True)


def test_tables_mark_the_best_and_the_significant():
    files = {name: write_units(name, translations(1, skill, True)) for name, skill in [("a", 0.5), ("b", 0.9)]}
    (table,) = evaluate(files, write_units("ref", UNITS)).tables(["1"])
    assert table.best == {(1, 1), (1, 2)} and table.significant == {(1, 1), (1, 2), (1, 6), (1, 7)}
    assert table.formatted()[2][6:] == ["<0.001", "<0.001"]


def test_a_notebook_shows_tables_and_pictures(corpus_flags):
    dumps = {"<i>a": system_dump("a.jsonl", "2+2"), "b": system_dump("b.jsonl", "2+1", ["her"] * 3)}
    evaluation = evaluate(dumps, "test.en", "test.de", bootstrap=20)
    for result in (evaluation, evaluation.verdict, evaluation.tables()[0]):
        assert "<table>" in result._repr_html_() and "&lt;i&gt;a" in result._repr_html_()
        assert "<i>" not in result._repr_html_()
    assert "Attention on context" in attention("a.jsonl")._repr_html_()
    assert heatmap("a.jsonl", id=1)._repr_png_().startswith(b"\x89PNG")


def test_window_scores_never_mix_whole_outputs_with_joined_lines(command, corpus_flags):
    dump = system_dump("2+2.jsonl", "2+2")
    records = [json.loads(line) | {"window_text": "Nothing alike."} for line in Path(dump).read_text().splitlines()]
    write(dump, *map(json.dumps, records))
    text = write("2+2.txt", *(record["text"].replace(" ", "  ") for record in records))  # another run, equal for chrF
    systems = f"--system joined {text} --system mixed {dump} {text} --system whole {dump}"
    line = f"evaluate {corpus_flags} --bootstrap 0 {systems}"
    joined, mixed, whole = (system["window"]["chrf3"] for system in command(f"{line} --json")["systems"])
    assert mixed == approx(joined) and whole < joined
    assert "Whole outputs for whole;" in command(f"{line} --table 4")


@pytest.mark.parametrize("runs", [1, 2])
@pytest.mark.parametrize("items, p", [(1, 1), (3, 0.25), (6, 1 / 32)])
def test_a_handful_of_items_that_all_go_one_way_gets_the_exact_p(runs, items, p):
    wrong, right = (Runs(np.array([[[score, 1]] * items] * runs), samples=100) for score in (0, 1))
    assert difference(right, wrong).p == approx(p)


def test_a_gain_with_one_seed_and_a_loss_with_the_other_is_not_significant():
    def without_item_noise(scores):
        return Runs(np.array([[[score, 1]] * 30 for score in scores]), ratio, 100)

    for baseline in ([50, 50], [49, 51], [49.1, 52.8]):
        system = np.add(baseline, [1.4, -2.3])
        assert difference(without_item_noise(system), without_item_noise(baseline)).p > 0.5


@pytest.mark.parametrize("systems, controls", [(2, False), (8, False), (3, True)])
def test_systems_that_are_alike_rarely_give_any_finding(systems, controls):
    assert false_finding_rate(systems, controls, trials=150, samples=100) <= 0.06


def test_the_exact_test_counts_all_ways_to_turn_the_signs():
    leads = np.array([3, -1, 2, 0, 2, 5, -2, 1])
    sums = np.array(list(itertools.product([1, -1], repeat=len(leads)))) @ leads
    assert exact_p(leads) == approx(np.mean(np.abs(sums) >= leads.sum()))


def test_holms_correction():
    assert holm([0.04, 0.01, 0.03, 0.5]) == approx([0.09, 0.04, 0.09, 0.5])
