import random

import pytest

from ctx_fairseq.analysis.inputs.systems import load
from ctx_preprocessing.errors import InputError
from support.dumps import system_dump, write

LINES = [" ".join(f"w{word}" for word in random.Random(line).sample(range(500), 6)) for line in range(40)]
ROUGH = [f"{line.split(' ', 2)[2]} and so" for line in LINES]  # an imperfect translation


@pytest.mark.parametrize(
    "reference, output, message",
    [
        (LINES, [*ROUGH[:4], *ROUGH[5:], ""], r"a:5: out of step from here to line 39: .* reference:6, .* lost"),
        (LINES, [*ROUGH[:4], *ROUGH[10:], *[""] * 6], "a:5: out of step .* reference:11,"),
        (LINES, [*ROUGH[:4], "", *ROUGH[4:9], *ROUGH[10:]], "a:6: out of step from here to line 10: .* extra"),
        (LINES, [*ROUGH[:4], *ROUGH[5:30], "more", *ROUGH[30:]], "a:5: out of step from here to line 29"),
        (LINES, [*ROUGH[:4], *ROUGH[5:]], "has 39 lines, .* a:5: out of step"),
        ([*LINES[:9], "", *LINES[9:]], [*ROUGH[:2], *ROUGH[3:9], "", *ROUGH[9:]], "a:3: out of step .* to line 8"),
        (
            ["雨が降る", "猫は寝た", "今日晴れ", "駅まで歩く", "本を読む"],
            ["猫は寝る", "今日は晴れ", "駅へ歩く", "本を読んだ", ""],
            "a:1: out",
        ),
    ],
)
def test_a_lost_or_added_line_is_located(reference, output, message):
    with pytest.raises(InputError, match=message):
        load({"a": [output]}, reference, pair="en-ja")


@pytest.mark.parametrize(
    "output",
    [
        [line if number % 3 else "" for number, line in enumerate(ROUGH)],
        [*ROUGH[:30], *[""] * 10],
        [ROUGH[7]] * 39 + [""],
        random.Random(1).sample(ROUGH, 40),
        [f"{before} {before} {line}" for before, line in zip(["", *ROUGH], ROUGH, strict=False)],
        [*ROUGH[:4], *ROUGH[5:10], "more", *ROUGH[10:]],  # the reference may be the one that is briefly out of step
    ],
)
def test_empty_lines_and_bad_translations_are_scored(output):
    assert load({"a": [output]}, LINES)[1][0].lines == output


def test_a_text_and_its_dump_are_one_run(corpus_flags):
    dump = system_dump("a.jsonl", "2+1")
    lines = load({"a": [dump]}, "test.en")[1][0].lines
    same, other = write("a.txt", *lines), write("b.txt", "Another seed.", *lines[1:])
    system = load({"a": [same, dump, other]}, "test.en")[1][0]
    assert [(run.path, bool(run.records)) for run in system.runs] == [("a.jsonl", True), ("b.txt", False)]
