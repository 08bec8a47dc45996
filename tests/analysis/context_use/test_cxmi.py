import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from ctx_fairseq import Documents, Window, cxmi
from ctx_fairseq.analysis.context_use.controls import draw_donors, surroundings
from ctx_fairseq.analysis.context_use.cxmi import Cxmi, TokenGains, mean_cxmi
from ctx_preprocessing.errors import InputError
from support.dumps import REFERENCES, SOURCES, fake, fake_score, system_dump

TOKENS = 30  # each of the six references has four words and a question mark


def corpus_of(lengths, side="s", speakers=None):
    docs = [doc for doc, length in enumerate(lengths) for _ in range(length)]
    return Documents([f"{side}{i}" for i in range(len(docs))], docs, speakers, "c")


def windows_asked_for(size, speakers=None):
    """Without the first five, which try the longest units."""
    asked = []
    model = fake(size, lambda windows: asked.extend(windows) or fake_score(windows))
    cxmi(model, corpus_of([3, 3], "s", speakers), corpus_of([3, 3], "t"))
    return asked[5:]


def shuffled_contexts(lines, reach):
    return surroundings(Documents(lines), Window(reach + 1, 1), "shuffled").contexts


def test_gains_are_per_token_and_sides_are_told_apart():
    result = cxmi(fake((2, 2)), SOURCES, REFERENCES)
    values = {name: estimate.value * TOKENS for name, estimate in result.estimates.items()}
    assert values == approx({"none": 3 * 1.5, "shuffled": 3 * 3.5, "shuffled_source": 3 * 3.5, "shuffled_target": 0})
    assert result.reference[1].gains["shuffled"] == [0, 0, 0, 3.5, 0, 0]
    estimate = result.estimates["shuffled"]
    assert 0 < estimate.low < estimate.value < estimate.high < 3.5 / 5
    assert mean_cxmi([result, result])["shuffled"] == estimate
    assert [(word.word, word.gains["none"]) for word in result.words(1)[:3]] == [
        ("her", 1.5),
        ("it", 1.5),
        ("them", 1.5),
    ]


def test_a_model_that_only_expects_a_second_unit_gains_nothing():
    def score(windows):
        scores = zip(windows, fake_score([window.alone() for window in windows]), strict=True)
        return [(tokens, [*logs[:-1], -9 if len(window.source) == 1 else 0]) for window, (tokens, logs) in scores]

    result = cxmi(fake((2, 2), score), SOURCES, REFERENCES)
    assert result.reference[1].gains["none"] == [0, 0, 0, 0, 0, 9]
    assert {(found.value, found.low, found.high) for found in result.estimates.values()} == {(0, 0, 0)}


def test_the_words_add_up_to_the_figure_which_leads_the_table():
    units = [
        TokenGains(["a@@", "b", "c", "</s>"], {"none": [1, 1, 1, 7], "shuffled": [1, 2, 0.5, 8]}),
        TokenGains(["C", "d", "</s>"], {"none": [1, 1, 7], "shuffled": [1.5, -1, 8]}),
        TokenGains(["</s>"], {"none": [7], "shuffled": [8]}),
    ]
    figures, words = Cxmi("2+2", units).tables(min_freq=2)
    assert [row[1:3] for row in figures.rows] == [["shuffled context", approx(4 / 5)], ["no context", 1]]
    parts = [(row[0], row[1], row[-1]) for row in words.rows]
    assert parts == [("c", 2, approx(2 / 5)), ("other words", 2, approx(2 / 5)), ("all words", 4, approx(4 / 5))]


def test_a_model_without_context_gains_nothing(caplog):
    assert {estimate.value for estimate in cxmi(fake((1, 1)), SOURCES, REFERENCES).estimates.values()} == {0}
    assert "reads no context" in caplog.text


def test_the_model_is_asked_once_for_each_window_that_it_can_read(monkeypatch):
    monkeypatch.setattr("ctx_fairseq.analysis.context_use.controls._CHUNK", 4)
    asked = windows_asked_for((3, 2))
    assert len(asked) == len(set(map(repr, asked)))
    assert [(window.source, window.target) for window in asked if window.source[-1] == "s2"] == [
        (["s0", "s1", "s2"], ["t1", "t2"]),
        (["s2"], ["t2"]),
        (["s3", "s4", "s2"], ["t4", "t2"]),
        (["s3", "s4", "s2"], ["t1", "t2"]),
        (["s0", "s1", "s2"], ["t4", "t2"]),
    ]
    assert [(window.source, window.target) for window in asked if window.source[-1] == "s3"] == [(["s3"], ["t3"])]


@settings(derandomize=True, max_examples=50, database=None)
@given(st.lists(st.integers(1, 6), max_size=4), st.integers(1, 3), st.integers(0, 9))
def test_shuffled_context_is_whole_and_from_another_document(lengths, reach, seed):
    corpus = corpus_of([4, *lengths, 4])
    for unit, donor in enumerate(draw_donors(corpus, Window(reach + 1, 1), seed)):
        assert corpus.depths[donor] >= min(corpus.depths[unit], reach)
        assert (corpus.docs[donor] != corpus.docs[unit]) == bool(corpus.depths[unit])


def test_shuffled_lines_skip_blank_ones_and_keep_the_amount_of_context():
    contexts = shuffled_contexts(["", "a", "b", "c", " ", "", "x", "y", "z"], 2)
    assert [len(context) for context in contexts] == [0, 0, 1, 2, 0, 0, 0, 1, 2]
    assert (list(contexts[3]), list(contexts[8])) == ([6, 7], [1, 2])
    assert contexts[2][0] in (6, 7) and contexts[7][0] in (1, 2)


@pytest.mark.parametrize(("lines", "reach"), [([], 1), (["a", "", "b"], 1), (["a", "b", "", "x", "y"], 0)])
def test_having_no_context_to_shuffle_is_mentioned(caplog, lines, reach):
    assert not any(shuffled_contexts(lines, reach)) and "none to shuffle" in caplog.text


def test_a_single_document_lends_context_from_outside_the_window(caplog):
    for unit, donor in list(enumerate(draw_donors(corpus_of([40]), Window(3, 1))))[2:]:
        assert not {donor - 2, donor - 1} & {unit - 2, unit - 1, unit}
    assert "from their own document" in caplog.text


@pytest.mark.parametrize("lengths, message", [([1, 1], "no context to measure"), ([2], "c:2: too little text")])
def test_corpus_without_context_to_exchange(lengths, message):
    with pytest.raises(InputError, match=message):
        cxmi(fake((2, 1)), corpus_of(lengths), corpus_of(lengths))


def test_own_output_is_scored_as_the_pieces_that_were_written():
    output = cxmi(fake((2, 2)), SOURCES, REFERENCES, dump=system_dump("d.jsonl", "2+2", ["her"] * 3)).output
    assert output[0].tokens == ["Where", "are", "the", "child@@", "ren", "?", "</s>"]
    assert [output[unit].gains["none"][3] for unit in (1, 3, 5)] == [-2, 1.5, -2]


def test_gains_of_pieces_add_up():
    unit = TokenGains(["a@@", "b", "c", "</s>"], {"none": [1, 2, 4, 8]})
    assert unit.by_word() == (["ab", "c"], {"none": [3, 4]})
    assert TokenGains(["</s>"], {"none": [1]}).by_word() == ([], {"none": []})


def test_command_prints_and_stores(command, corpus_flags, fake_model):
    line = f"cxmi {fake_model('2+1')} {corpus_flags} --dump {system_dump('d.jsonl', '2+1')} --min-freq 1"
    assert "shuffled context  +0.3500" in " ".join(command(line).split("   "))
    summary = command(f"{line} --json -o cxmi.json")
    assert (summary["tokens"], list(summary["cxmi"])) == (TOKENS, ["none", "shuffled"])
    stored = Cxmi.load("cxmi.json")
    assert stored.summary(1) == summary and len(stored.output) == 6
    assert "not an attention dump" in command(f"cxmi m.pt {corpus_flags} --dump test.en", fails=True)


@pytest.mark.parametrize(
    "change, message",
    [
        ({"format_version": 99}, "upgrade"),
        ({"reference": []}, "damaged"),
        ({"reference": [{"tokens": ["</s>"], "gains": {"none": [0], "shuffled": []}}]}, "damaged"),
        ({"reference": [{"tokens": ["</s>"], "gains": {"none": [0], "shuffled": ["0"]}}]}, "damaged"),
    ],
)
def test_damaged_file(change, message):
    Path("cxmi.json").write_text(json.dumps({**cxmi(fake((2, 1)), SOURCES, REFERENCES).to_json(), **change}))
    with pytest.raises(InputError, match=f"cxmi.json: .*{message}"):
        Cxmi.load("cxmi.json")


def test_the_control_shuffles_what_follows_and_who_speaks():
    window = Window.parse("2+1", kinds={"following": 1, "speaker_tags": True})
    asked = windows_asked_for(window, [*"aabccc"])
    assert [(w.source, w.following, "".join(w.speakers)) for w in asked if w.source[-1] == "s1"] == [
        (["s0", "s1"], ["s2"], "aab"),
        (["s1"], [], "a"),
        (["s3", "s1"], ["s5"], "ccc"),
    ]
    shuffled = surroundings(Documents([*"abc xyz"], speakers=[*"aab ccc"]), window, "shuffled")._asdict()
    assert [values[1] for values in shuffled.values()] == [range(4, 5), range(6, 7), [*"ccc"]]
