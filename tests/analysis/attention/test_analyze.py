import csv
import json
import tracemalloc
from pathlib import Path

import pytest
from pytest import approx

from ctx_fairseq.analysis.attention.statistics import attention_statistics
from ctx_fairseq.analysis.inputs.words import WordAttention, merge_pieces
from ctx_fairseq.data.dump import read_dump
from support.dumps import record, system_dump, write, write_dump


def attention_of(data):
    return WordAttention.of(next(read_dump(write_dump("d.jsonl", data))))


def test_markers_count_on_neither_side(command):
    write_dump("d.jsonl.gz", record("a _BREAK_ b", "x", [[0.1, 0.0, 0.2, 0.7]]))
    result = command("analyze d.jsonl.gz --min-freq 1 --json")
    assert result["context_share"] == approx(1 / 3)
    assert [(w["word"], w["external"], w["internal"]) for w in result["words"]] == [("x", 0.1, 0.2)]


def test_source_pieces_add_and_target_pieces_average():
    rows = [[0.2, 0.3, 0.5, 0], [0, 0, 1, 0], [0.4, 0, 0.6, 0]]
    attention = attention_of(record("Wasser@@ hahn tropft", "tap dri@@ ps", rows))
    assert attention.source.text == ["Wasserhahn", "tropft", "</s>"]
    assert attention.target.text == ["tap", "drips", "</s>"]
    assert attention.weights[:2].tolist() == [approx([0.5, 0.5, 0]), approx([0.2, 0.8, 0])]


@pytest.mark.parametrize(
    "pieces, segments, words",
    [
        (["a@@", "_BREAK_", "b@@", "</s>"], [1, None, 0, None], ["a", "_BREAK_", "b", "</s>"]),
        (["a@@", "b"], [1, 0], ["a", "b"]),
        (["@@", "b"], [0, 0], ["@@", "b"]),
    ],
)
def test_words_end_with_their_segment(pieces, segments, words):
    assert merge_pieces(pieces, segments).text == words


def test_means_peaks_wins_and_positions(command):
    write_dump(
        "d.jsonl",
        record("a b _BREAK_ c d", "Yes", [[0.3, 0.3, 0, 0.4, 0, 0]]),
        record("a@@ b _BREAK_ c d", "oh oh yes", [[0, 0, 0, 1, 0, 0]] * 2 + [[0.2, 0.2, 0, 0.3, 0.3, 0]]),
    )
    yes, oh = command("analyze d.jsonl --min-freq 2 --json")["words"]
    expected = {"freq": 2, "external": 0.5, "internal": 0.5, "external_peak": 0.35, "internal_peak": 0.35}
    assert {key: yes[key] for key in expected} == approx(expected)
    assert (yes["word"], yes["position"], yes["external_wins"], oh["position"]) == ("yes", 2, 1, 1.5)


def test_average_row_is_over_types_and_the_total_over_occurrences(command):
    rows = {"x": [0.5, 0, 0.5, 0], "she": [0.1, 0, 0.5, 0.4], "rare": [1, 0, 0, 0]}
    words = ["x"] * 2 + ["she"] * 6 + ["rare"]
    write_dump("d.jsonl", *(record("a _BREAK_ b", word, [rows[word]]) for word in words))
    _, *table = csv.reader(command("analyze d.jsonl --min-freq 2 --top 1 --table 2 --format csv").splitlines())
    assert [row[:3] for row in table] == [["1", "x", "2"], ["", "average", ""], ["2", "she", "6"]]
    assert [float(cell) for cell in table[1][3:6]] == approx([0.3, 0.5, 37.5])
    assert command("analyze d.jsonl --json")["context_share"] == approx(2.6 / 6.6)
    assert command("analyze d.jsonl --min-freq 1 --table 7 --format csv").splitlines()[1:] == ["rare,1.0,1,1"]


def test_target_context_splits_earlier_from_later(command):
    rows = [[0.6, 0, 0.4, 0], [0, 1, 0, 0], [0.1, 0, 0.9, 0]]
    write_dump("d.jsonl", record("a _BREAK_ b", "x _BREAK_ y", rows))
    result = command("analyze d.jsonl --min-freq 1 --json")
    assert [(w["word"], w["earlier"], w["later"], w["position"]) for w in result["words"]] == [
        ("x", 0, 0.4, 1),
        ("y", 0.1, 0, 1),
    ]
    assert (result["earlier_share"], result["later_share"]) == approx((0.05, 0.2))
    assert "Table 5" in command("analyze d.jsonl")


@pytest.mark.parametrize("stated", [{}, {"context": "2+2"}])
def test_wrong_breaks_are_counted_without_the_decoders_word(command, stated):
    targets = ["x _BREAK_ y", "x _BREAK_ y", "x y", "x _BREAK_", "x _BREAK_ y _BREAK_ z"]
    write_dump("d.jsonl", record("a", "x", **stated), *(record("a _BREAK_ b", t, **stated) for t in targets))
    assert command("analyze d.jsonl --json")["wrong_breaks"] == 3


def test_no_context_gets_a_message(command):
    assert "no context to measure" in command(f"analyze {system_dump('d.jsonl', '1+1')}")


@pytest.mark.parametrize("name, number", [("words", 2), ("peaks", 3), ("external-peaks", 7)])
def test_a_table_has_a_name_beside_its_number_and_names_its_system(command, name, number):
    line = f"analyze {system_dump('mine.jsonl', '2+1')} --min-freq 1 --table"
    assert (text := command(f"{line} {name}")) == command(f"{line} {number}")
    assert text.startswith(f"Table {number}: ") and text.splitlines()[0].endswith(": mine")


def test_words_stay_text_in_tables(command):
    write_dump("d.jsonl", record("a _BREAK_ b", "=1+1 \\input{x} 5%&_ \x1b[2J"))
    rows = csv.reader(command("analyze d.jsonl --min-freq 1 --table 2 --format csv").splitlines())
    assert "'=1+1" in [row[1] for row in rows]
    latex = command("analyze d.jsonl --min-freq 1 --format latex")
    assert r"\textbackslash{}input\{x\}" in latex and r"5\%\&\_" in latex
    assert "\x1b" not in command("analyze d.jsonl --min-freq 1")


GOOD = record("a _BREAK_ b", "x")


@pytest.mark.parametrize(
    "line, message",
    [
        (json.dumps(GOOD)[:-9], "truncated or malformed"),
        ("Hello.", "not a record"),
        (json.dumps({**GOOD, "attention": [[1]]}), "must be 2 by 4"),
        (json.dumps({**GOOD, "attention": [[float("nan")] * 4] * 2}), "not between 0 and 1"),
        (json.dumps({**GOOD, "source_segment": [0]}), "4 source tokens but 1"),
        (json.dumps({**GOOD, "target": "x"}), "`$.target`"),
        (json.dumps({**GOOD, "text": 3}), "`$.text`"),
        (json.dumps({**GOOD, "format_version": 3}), "upgrade"),
    ],
)
def test_bad_record_names_file_and_line_and_keeps_old_output(command, line, message):
    write("d.jsonl", json.dumps(GOOD), line)
    write("out", "old")
    error = command("analyze d.jsonl -o out --overwrite", fails=True)
    assert "d.jsonl:2" in error and message in error
    assert Path("out").read_text() == "old\n"


def test_cut_gzip_is_an_error(command):
    path = Path(write_dump("d.jsonl.gz", GOOD, GOOD))
    path.write_bytes(path.read_bytes()[:-12])
    assert "truncated" in command(f"analyze {path}", fails=True)


def test_memory_does_not_grow_with_the_dump():
    def peak(count):
        write_dump("d.jsonl", *[GOOD] * count)
        tracemalloc.start()
        attention_statistics(read_dump("d.jsonl"))
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(2400) < 1.5 * peak(600)
