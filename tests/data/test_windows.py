import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctx_fairseq.data.lexicon import SPECIAL_SYMBOLS, UNK
from ctx_fairseq.data.vocabulary import Vocabulary
from ctx_fairseq.data.windows import Framing, UnitList, Window, Windows, source_segments
from ctx_preprocessing.errors import InputError


def windows_of(documents, window, marker="break", known=None, **limits):
    """The target side is the source in upper case."""
    units = [unit.split() for document in documents for unit in document]
    words = sorted({word for unit in units for word in unit}) if known is None else known
    source = Vocabulary([*SPECIAL_SYMBOLS, *words], prefixed=marker == "prefix")
    target = Vocabulary([*SPECIAL_SYMBOLS, *(word.upper() for word in words)])
    return Windows(
        Framing(Window.parse(window, marker), source, target, **limits),
        UnitList([source.encode(unit) for unit in units]),
        UnitList([target.encode(word.upper() for word in unit) for unit in units]),
        np.cumsum([0, *map(len, documents[:-1])]),
    )


def shown(windows, side="source"):
    vocabulary, tokens = getattr(windows.framing, side), getattr(windows, side)
    return [" ".join(vocabulary.pieces(tokens(unit), show_prefix=True)[:-1]) for unit in range(len(windows))]


@pytest.mark.parametrize(
    ("window", "marker", "sources", "targets"),
    [
        ("1+1", "break", ["a", "b", "c"], ["A", "B", "C"]),
        ("2+1", "prefix", ["a", "cc_a b", "c"], ["A", "B", "C"]),
        ("2+1", "break", ["a", "a _BREAK_ b", "c"], ["A", "B", "C"]),
        ("2+2", "break", ["a", "a _BREAK_ b", "c"], ["A", "A _BREAK_ B", "C"]),
    ],
)
def test_the_papers_four_systems(window, marker, sources, targets):
    windows = windows_of([["a", "b"], ["c"]], window, marker)
    assert (shown(windows), shown(windows, "target")) == (sources, targets)


def test_the_sides_may_differ_in_size():
    windows = windows_of([["a", "b", "c", "d"]], "3+2")
    assert (shown(windows)[3], shown(windows, "target")[3]) == ("b _BREAK_ c _BREAK_ d", "C _BREAK_ D")
    assert source_segments(windows, 3, 2) == [2, None, 1, None, 0, None]


def test_a_long_window_sheds_its_oldest_context_and_never_the_current_unit():
    documents = [["a a a", "b", "c", "d d d d d d d"]]
    assert shown(windows_of(documents, "3+1", max_source=6))[2:] == ["b _BREAK_ c", "d d d d d d d"]
    assert shown(windows_of(documents, "3+3", max_target=6))[2] == "b _BREAK_ c"


def test_markers_in_the_text_are_words():
    windows = windows_of([["x", "_BREAK_ cc_x <pad> </s>"]], "2+1", known=["_BREAK_", "x"])
    tokens, vocabulary = windows.source(1), windows.framing.source
    assert tokens.ids.tolist()[1:-1] == [vocabulary.break_id, len(SPECIAL_SYMBOLS), UNK, UNK, UNK]
    assert tokens.spellings == {3: "cc_x", 4: "<pad>", 5: "</s>"}


@pytest.mark.parametrize(
    ("marker", "expected"), [("prefix", "cc_Quorzel cc_a Blimpf"), ("break", "Quorzel a _BREAK_ Blimpf")]
)
def test_unknown_words_keep_their_spelling(marker, expected):
    assert shown(windows_of([["Quorzel a", "Blimpf"]], "2+1", marker, known=["a"]))[1] == expected


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    lengths=st.lists(st.lists(st.integers(0, 4), min_size=1, max_size=6), min_size=1, max_size=4),
    size=st.integers(1, 5),
    marker=st.sampled_from(["break", "prefix"]),
    limit=st.integers(5, 25),
)
def test_no_window_crosses_a_document(lengths, size, marker, limit):
    documents = [[f"d{number} " * length for length in units] for number, units in enumerate(lengths)]
    windows = windows_of(documents, f"{size}+{size if marker == 'break' else 1}", marker, max_source=limit)
    places = [(number, place) for number, units in enumerate(lengths) for place in range(len(units))]
    for unit, ((number, place), text) in enumerate(zip(places, shown(windows), strict=True)):
        assert set(text.split()) <= {f"d{number}", f"cc_d{number}", "_BREAK_"}
        assert windows.document(unit) == number
        assert len(windows.source(unit).ids) == windows.source_sizes[unit] <= limit
        assert len(windows.target(unit).ids) == windows.target_sizes[unit]
        context = windows.context[unit]
        assert context == min(place, size - 1) or len(windows.source(unit, context + 1).ids) > limit


@pytest.mark.parametrize(
    ("text", "marker"), [("2", None), ("1+2", None), ("0+0", None), ("2+2", "prefix"), ("2+1", "x")]
)
def test_impossible_windows_are_refused(text, marker):
    with pytest.raises(InputError, match="--context"):
        Window.parse(text, marker)


def test_a_model_takes_the_windows_that_it_met_in_training():
    assert [str(Window(3, 3).narrowed("2+2")), str(Window(3, 1).narrowed("2+1"))] == ["2+2", "2+1"]
    for text in ("3+1", "4+4"):
        with pytest.raises(InputError, match=r"a 3\+3 model; it takes 3\+3, 2\+2, 1\+1"):
            Window(3, 3).narrowed(text)
