from pathlib import Path
from xml.etree import ElementTree

import pytest
from matplotlib import rc_context
from matplotlib.colors import to_rgb
from pytest import approx

from ctx_fairseq.analysis.attention.figures3_6_heatmaps import heatmap
from ctx_fairseq.data.dump import read_dump
from support.dumps import record, system_dump, write_dump


def axes_of(data, **options):
    return heatmap(next(read_dump(write_dump("d.jsonl", data))), **options).axes[0]


def labels(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def bars(axes):
    """The positions of the vertical and of the horizontal double bars."""
    ends = [(tuple(line.get_xdata()), tuple(line.get_ydata())) for line in axes.lines]
    return sorted({x[0] for x, _ in ends if x[0] == x[1]}), sorted({y[0] for _, y in ends if y[0] == y[1]})


def test_context_is_in_parentheses_and_breaks_have_bars():
    data = record("Wasser@@ hahn tropft _BREAK_ ja", "drips _BREAK_ y@@ es")
    axes = axes_of(data)
    assert labels(axes.xaxis) == ["(Wasserhahn", "tropft)", "_BREAK_", "ja", "</s>"]
    assert labels(axes.yaxis) == ["(drips)", "_BREAK_", "yes", "</s>"]
    assert bars(axes) == ([3], [2])
    assert labels(axes_of(data, pieces=True).yaxis) == ["(drips)", "_BREAK_", "y@@", "es", "</s>"]


def test_prefix_context_has_a_bar_though_it_has_no_break():
    assert bars(axes_of({**record("a b c", "x"), "source_segment": [1, 1, 0, None]})) == ([2], [])


def test_output_runs_down_and_external_attention_has_its_own_colour():
    axes = axes_of(record("a _BREAK_ b", "x y", [[1, 0, 0, 0], [0, 0, 1, 0]]))
    colours = axes.collections[0].get_array().reshape(3, 4, -1)[..., :3]
    assert colours[0, 0].tolist() == approx(to_rgb("#e56400"))
    assert colours[1, 2].tolist() == approx(to_rgb("#0f62b0"))
    assert colours[0, 2].tolist() == [1, 1, 1]
    assert axes.yaxis_inverted() and "50.0% external" in axes.get_xlabel()


@pytest.mark.parametrize("name, start", [("h.png", b"\x89PNG"), ("h.svg", b"<?xml"), ("h.PDF", b"%PDF")])
def test_formats(command, name, start):
    command(f"heatmap {system_dump('d.jsonl', '2+2')} --id 1 -o {name}")
    assert Path(name).read_bytes().startswith(start)


def test_units_are_chosen_by_id_by_word_or_by_attention(command):
    shares = [("x", 0.1), ("It", 0.3), ("x", 0.9), ("it", 0.5)]
    write_dump("d.jsonl", *(record("a _BREAK_ b", word, [[share, 0, 1 - share, 0]]) for word, share in shares))
    assert command("heatmap d.jsonl --top 2 -o h.svg").split() == ["h-2.svg", "h-3.svg"]
    assert command("heatmap d.jsonl --top 3 --word IT -o h.svg").split() == ["h-3.svg", "h-1.svg"]
    assert command("heatmap d.jsonl --id 0 --id 1 -o h.svg").split() == ["h-0.svg", "h-1.svg"]


def test_words_are_not_read_as_mathematics_or_markup(command):
    write_dump("$a_$.jsonl", record("$\\frac$ _BREAK_ </text>", "$5$ \x1b"))
    with rc_context({"svg.fonttype": "none"}):
        command("heatmap $a_$.jsonl -o h.svg")
    texts = set(ElementTree.parse("h.svg").getroot().itertext())
    assert {"($\\frac$)", "</text>", "$5$", "Unit 0 of $a_$: 50.0% external attention"} <= texts
    assert {"output words", "source words, with context in parentheses", "attention weight; a row sums to 1"} <= texts


@pytest.mark.parametrize(
    "flags, message",
    [
        ("--id 0 --id 9 -o h.png", "no unit has the id 9"),
        ("--word nobody -o h.png", "no output has the word 'nobody'"),
        ("--id 0 --top 2 -o h.png", "leave out"),
        ("-o h.doc", "must end in .png"),
        ("--id 0 -o missing/h.png", "cannot write"),
        ("--id 1 -o h.png", "a heatmap takes 300"),
    ],
)
def test_refusals_write_nothing(command, flags, message):
    write_dump("d.jsonl", record("a", "x"), record("a " * 300, "x"))
    assert message in command(f"heatmap d.jsonl {flags}", fails=True)
    assert [path.name for path in Path().iterdir()] == ["d.jsonl"]
