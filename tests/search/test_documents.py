"""Translating whole documents: lines in, lines out, and target context."""

import io
import json
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctx_fairseq import Documents, Translator
from ctx_fairseq.data.lexicon import EOS
from ctx_fairseq.data.windows import UnitList
from ctx_fairseq.search import lines as streaming
from ctx_fairseq.search import passage
from ctx_fairseq.search.hypothesis import Hypothesis, Request
from ctx_fairseq.search.passage import Passage
from ctx_fairseq.search.searcher import Searcher
from ctx_fairseq.search.settings import SearchSettings
from ctx_preprocessing.errors import InputError
from support.programs import lines_of, ours, write_lines


def records(translator, lines, **search):
    dump = io.StringIO()
    list(translator.stream(lines, dump=dump, **search))
    return [json.loads(line) for line in dump.getvalue().splitlines()]


@pytest.mark.parametrize("mode", ["free", "own"])
def test_a_trained_model_resolves_the_pronoun_from_the_line_before(translator, mode):
    openings = ["Wo ist die Katze?", "Wo ist die Frau?", "Wo sind die Kinder?"]
    found = [translator("2+2").translate([line, "Siehst du sie?"], target_context=mode)[1] for line in openings]
    assert found == ["Do you see it?", "Do you see her?", "Do you see them?"]


@pytest.mark.parametrize("mode", ["free", "own", "reference --reference in.en"])
def test_shuffled_context_gives_the_pronoun_of_the_other_document(checkpoint, mode):
    write_lines("in.de", ["Wo ist die Frau?", "Siehst du sie?", "", "Wo sind die Kinder?", "Siehst du sie?"])
    write_lines("in.en", ["Where is the woman?", "Do you see her?", "", "Where are the children?", "Do you see them?"])
    found = ours(f"translate {checkpoint('2+2')} in.de --shuffle-context --target-context {mode}").splitlines()
    assert found == ["Where is the woman?", "Do you see them?", "", "Where are the children?", "Do you see her?"]


@pytest.mark.parametrize("index", [-1, 1, 3])
def test_chosen_context_must_be_lines_with_text(translator, index):
    with pytest.raises(InputError, match="input:3: its context"):
        list(translator("2+2").translate_after(["Ja.", "", "Nein."], [[], [], [index]]))


@pytest.mark.parametrize("mode", ["free", "own"])
def test_choosing_the_true_context_changes_nothing(translator, monkeypatch, caplog, mode):
    monkeypatch.setattr(streaming, "_CHUNK", 3)
    lines, search = ["Wo ist die Frau?", "Siehst du sie?", "", "Ja. Nein."], {"target_context": mode, "max_len_b": 4}
    assert list(translator("2+2").translate_after(lines, [[], [0], [], []], **search)) == translator("2+2").translate(
        lines, **search
    )
    cuts = [message for message in caplog.messages if "of 3 translations are doubtful (cut at" in message]
    assert len(cuts) == 2 and cuts[0] == cuts[1]


def test_a_blank_line_ends_a_document_and_comes_back(translator):
    lines = ["", "Wo ist die Katze?", " ", "", "Ja.", "Danke.", ""]
    assert [bool(line) for line in translator("2+2").translate(lines)] == [bool(line.strip()) for line in lines]
    found = [(one["id"], one["doc"], one["source"].count("_BREAK_")) for one in records(translator("2+2"), lines)]
    assert found == [(0, 0, 0), (1, 1, 0), (2, 1, 1)]
    assert translator("2+2").translate([]) == []


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(lines=st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\n\0"), max_size=12), max_size=5))
def test_one_line_comes_out_for_each_line_whatever_its_characters(translator, lines):
    lines = [*lines, "_BREAK_ cc_x <pad> @@ </s>", "a\rb\x0bc\x85d\u2028e"]
    found = translator("3+3").translate(lines)
    assert len(found) == len(lines) and all(found[-2:])
    assert all(len(line.splitlines()) <= 1 for line in found)


@pytest.mark.parametrize(
    ("output", "expected", "wrong"),
    [
        ("Yes | No", "No", False),
        ("Why No", "Yes", True),
        ("Why |", "Yes", True),
        ("Yes | No | Why", "Yes", True),
        ("|", "Yes", True),
    ],
)
def test_after_wrong_breaks_the_line_is_translated_alone(translator, monkeypatch, caplog, output, expected, wrong):
    model = translator("2+2")

    def answer(request):
        words = (output if model.searcher.framing.source.break_id in request.source.ids else "Yes").split()
        break_id = model.searcher.framing.target.break_id
        ids = [break_id if word == "|" else model._target.encode(word, "").ids[0] for word in words]
        return [Hypothesis(np.array([*ids, EOS]), np.zeros(len(ids) + 1), None, 0.0)]

    monkeypatch.setattr(Searcher, "search", lambda self, requests: list(map(answer, requests)))
    with caplog.at_level(logging.INFO):
        assert model.translate(["Ja.", "Nein."])[1].lower() == expected.lower()
    assert ("1 of 2 outputs had the wrong number of segments" in caplog.text) == wrong


@pytest.mark.parametrize("speculative_passes", [0, 8])
@pytest.mark.parametrize("system", ["3+3", "transformer"])
def test_own_context_equals_decoding_line_by_line(translator, source, monkeypatch, system, speculative_passes):
    monkeypatch.setattr(passage, "_SPECULATIVE_PASSES", speculative_passes)
    monkeypatch.setattr(passage, "_SHORTEST_STRETCH", 2)
    model, lines = translator(system), [line for line in source if line]
    framing, earlier, expected = model.searcher.framing, [], []
    windows = Passage.of(framing, [model._source.encode(line, "") for line in lines]).windows
    for unit in range(len(lines)):
        context = earlier[-(framing.window.target - 1) :]
        prefix = np.array([token for ids in context for token in (*ids[:-1], framing.target.break_id)], dtype=int)
        window = windows.source(unit)
        scope = len(window.ids) - windows.source_units.sizes[unit]
        ((best,),) = model.searcher.search([Request(window, scope, prefix)])
        earlier.append(best.ids[len(prefix) :])
        expected.append(model._target.decode(earlier[-1]))
    assert model.translate(lines, target_context="own") == expected


@pytest.mark.parametrize(("spreads", "most"), [(False, 1.25), (True, 5)])
def test_own_context_searches_few_units_again(translator, monkeypatch, spreads, most):
    model, asked = translator("2+2"), []

    def answer(request):
        """One token, which with ``spreads`` depends on every line before."""
        asked.append(request)
        token = 10 + (request.prefix[0] - 9) % 17 if spreads and len(request.prefix) else 10
        return [Hypothesis(np.array([*request.prefix, token, EOS]), np.zeros(len(request.prefix) + 2), None, 0.0)]

    monkeypatch.setattr(Searcher, "search", lambda self, requests: list(map(answer, requests)))
    film = Passage.of(model.searcher.framing, [model._source.encode("Ja.", "")] * 200)
    searcher = replace(model.searcher, settings=SearchSettings(target_context="own"))
    found = [best.ids[0] for (best,) in film.translate(searcher, film.units)]
    assert found == [10 + spreads * unit % 17 for unit in range(200)] and len(asked) <= most * 200


def test_a_line_that_has_a_reference_is_not_translated_unless_it_is_wanted(translator, monkeypatch):
    model, search, asked = translator("2+2"), Searcher.search, []
    monkeypatch.setattr(Searcher, "search", lambda self, requests: asked.extend(requests) or search(self, requests))
    item = Passage.of(model.searcher.framing, [model._source.encode(line, "") for line in ("Ja.", "Nein.")])
    item.references = UnitList([model._target.encode(line, "") for line in ("Why?", "")])
    item.translate(replace(model.searcher, settings=SearchSettings(target_context="reference")), [1])
    assert [len(request.prefix) for request in asked] == [3]


@pytest.mark.parametrize("chunk", [2, 100])
def test_an_output_that_was_cut_is_no_context_for_the_next_line(translator, monkeypatch, chunk):
    monkeypatch.setattr(streaming, "_CHUNK", chunk)
    found = records(translator("2+2"), ["Ja.", "Wo ist die Katze?", "Ja.", "Nein."], target_context="own", max_len_b=3)
    assert [record["target"].count("_BREAK_") for record in found] == [0, 1, 0, 1]
    assert [record["text"] for record in found[2:]] == ["Yes.", "No."]


def test_reference_context_forces_the_reference(translator):
    lines, references = ["Wo ist die Katze?", "Siehst du sie?"], ["Thank you.", "Why?"]
    _, second = records(translator("2+2"), lines, references=references, target_context="reference")
    assert second["window_text"].startswith("Thank you.") and second["text"]
    with pytest.raises(InputError, match="2 lines to translate, but 1 lines of reference"):
        translator("2+2").translate(lines, references=references[:1], target_context="reference")


@pytest.mark.parametrize("mode", ["free", "own", "reference"])
def test_context_carries_over_from_one_chunk_to_the_next(translator, source, reference, monkeypatch, mode):
    search = {"target_context": mode, "references": reference if mode == "reference" else None}
    whole = records(translator("3+3"), source, **search)
    monkeypatch.setattr(streaming, "_CHUNK", 4)
    for one, other in zip(whole, records(translator("3+3"), source, **search), strict=True):
        assert {**one, "attention": None} == {**other, "attention": None}


def test_the_dump_numbers_the_segments_of_both_sides(translator):
    _, record = records(translator("2+2"), ["Wo ist die Katze?", "Ich mag sie."])
    assert record["source_segment"] == [1] * 5 + [None] + [0] * 4 + [None]
    assert record["target_segment"] == [1] * 5 + [None] + [0] * 4 + [None]
    assert (record["text"], record["window_text"]) == ("I like it.", "Where is the cat? I like it.")
    assert np.array(record["attention"]).shape == (11, 11) and not record["fallback"]


def test_less_context_can_be_asked_for(translator, checkpoint, source):
    narrow = Translator.load(checkpoint("3+3"), context="1+1", cpu=True, precision="fp32", max_len_b=30)
    lines = source[:4]
    assert narrow.translate(lines) == [translator("3+3").translate([line], target_context="own")[0] for line in lines]


def test_a_line_that_is_too_long_is_named_before_any_work(translator, monkeypatch):
    monkeypatch.delattr(Searcher, "search")
    with pytest.raises(InputError, match="input:2"):
        translator("2+2").translate(["Ja.", "Ja " * 2000])
    with pytest.raises(InputError, match="input:2"):
        list(translator("2+2").translate_after(["Ja.", "Ja " * 2000], [[], [0]]))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_translate_reads_files_as_people_save_them(checkpoint, tmp_path, encoding):
    (tmp_path / "in.de").write_bytes("Wo ist die Königin?\r\nSiehst du sie?".encode(encoding))
    flag = "--encoding cp1252" if encoding == "cp1252" else ""
    ours(f"translate {checkpoint('2+2')} in.de -o out.en {flag}")
    assert lines_of("out.en") == ["Where is the queen?", "Do you see her?"]


def test_a_film_keeps_its_cues_and_goes_on_to_analyze(checkpoint):
    def film(first, second):
        return ["1", "00:00:01,000 --> 00:00:02,500", first, "", "2", "00:00:03,000 --> 00:00:04,000", second]

    write_lines("film.de.SRT", film("<i>Wo sind die Kinder?</i>", "Siehst du sie?"))
    ours(f"translate {checkpoint('2+2')} film.de.SRT -o film.en.srt --dump-attention film.jsonl.gz")
    assert lines_of("film.en.srt") == film("<i>Where are the children?</i>", "Do you see them?")
    assert 0 < json.loads(ours("analyze film.jsonl.gz --json"))["context_share"] < 1


@pytest.mark.parametrize("limit", [3, 4, 5, 6])
def test_a_limit_that_cuts_the_context_does_not_pass_it_off_as_this_line(translator, limit):
    lines = ["Ich suche die schönen Kinder.", "Danke."]
    assert translator("2+2").translate(lines, max_len_b=limit)[1] == "Thank you."


@pytest.mark.parametrize("mode", ["free", "own"])
def test_length_limits_count_for_the_current_unit(translator, mode):
    def length(**search):
        found = records(translator("2+2"), ["Ja.", "Ich suche die schönen Kinder."], target_context=mode, **search)
        return found[1]["target_segment"].count(0)

    assert (length(), length(max_len_b=5)) == (8, 5)
    assert length(max_len_a=0.5, max_len_b=0) <= 3 and length(min_len=9) >= 9


def test_documents_given_as_nested_lists_are_refused(translator):
    with pytest.raises(InputError, match="input:1: a list, not a line.*empty string between"):
        translator("2+2").translate([["a b", "c d"], ["e"]])
    with pytest.raises(InputError, match="source 1: a unit is one string"):
        translator("2+2").score([([["a b", "c d"]], ["e"])])


@pytest.mark.parametrize("name", ["in.de", "in.de.txt"])
def test_labels_beside_the_input_end_documents(checkpoint, command, name):
    write_lines(name, ["Wo ist die Frau?", "Siehst du sie?", "Ja."])
    write_lines("in.docids", ["one", "two", "two"])
    assert len(command(f"translate {checkpoint('2+2')} {name} --dump-attention d.jsonl").splitlines()) == 3
    found = map(json.loads, lines_of("d.jsonl"))
    assert [(one["doc"], "_BREAK_" in one["source"]) for one in found] == [(0, False), (1, False), (1, True)]


def test_a_path_a_list_and_documents_are_translated_alike(translator):
    model, lines = translator("2+2"), ["Wo ist die Frau?", "Siehst du sie?", "Wo sind die Kinder?", "Siehst du sie?"]
    write_lines("in.de", lines), write_lines("in.docids", "aabb"), write_lines("in.speakers", "ABAB")
    found = model.translate(lines, documents=[*"aabb"])
    assert found == model.translate(Path("in.de")) == model.translate(Documents.read("in.de"))
    with pytest.raises(TypeError, match="pathlib.Path"):
        model.translate("in.de")


def test_subtitles_under_another_name_are_refused(checkpoint, command):
    write_lines("film.txt", ["1", "00:00:01,000 --> 00:00:02,500", "Ja."])
    assert "film.txt:2" in command(f"translate {checkpoint('2+2')} film.txt", fails=True)


@pytest.mark.parametrize(("name", "points_to_import"), [("google-t5/t5-small", True), ("runs/model.pt", False)])
def test_a_hub_name_points_to_import(name, points_to_import):
    with pytest.raises(InputError, match="no such checkpoint") as raised:
        Translator.load(name)
    assert ("ctx-fairseq import" in str(raised.value)) == points_to_import


def test_labels_that_do_not_fit_the_input_are_refused(checkpoint, command):
    write_lines("in.de", ["Wo ist die Frau?", "Siehst du sie?"])
    write_lines("in.docids", ["1"])
    assert "in.docids has 1 lines but in.de has 2" in command(f"translate {checkpoint('2+2')} in.de", fails=True)


def test_a_blank_line_after_every_line_is_pointed_out(translator, caplog):
    translator("1+1").translate(["Ja.", "", "Nein.", "", "Danke."])
    assert "blank lines" not in caplog.text
    translator("2+2").translate(["Ja.", "", "Nein.", "", "Danke."])
    assert "no line gets context, since blank lines" in caplog.text


def test_own_output_stands_in_for_a_missing_reference(translator):
    lines, references = ["Ja.", "Wo ist die Frau?", "Siehst du sie?"], ["Thank you.", "", ""]
    found = records(translator("2+2"), lines, references=references, target_context="reference")
    assert found[1]["window_text"].startswith("Thank you.")
    assert found[2]["window_text"] == f"{found[1]['text']} Do you see her?"


@pytest.mark.parametrize("argument", ["line_numbers", "documents"])
def test_a_list_that_goes_with_the_lines_must_be_as_long(translator, argument):
    with pytest.raises(InputError, match="input has 2 lines, and needs a list of as many"):
        list(translator("2+2").stream(["Ja.", "Nein."], **{argument: [1]}))
