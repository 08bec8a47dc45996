"""What holds for all the analysis commands."""

import subprocess
import sys
from pathlib import Path

import pytest

from ctx_fairseq.analysis.tabular import Table
from support.dumps import REFERENCES, stored_cxmi, system_dump, write


@pytest.mark.parametrize(
    "line",
    [
        "analyze d.jsonl",
        "evaluate --reference test.en d.jsonl",
        "heatmap d.jsonl -o h.png",
        "report d.jsonl",
        "cxmi --help",
        "contrastive --help",
    ],
)
def test_neither_torch_nor_fairseq_is_imported(corpus_flags, line):
    system_dump("d.jsonl", "2+2")
    command = [sys.executable, "-X", "importtime", "-m", "ctx_fairseq", *line.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {entry.rpartition("|")[2].strip().partition(".")[0] for entry in log.splitlines()}
    assert "numpy" in imported and not imported & {"torch", "fairseq"}


@pytest.mark.parametrize(
    "line",
    [
        "analyze d.jsonl -o ./d.jsonl",
        "evaluate --reference test.en d.jsonl -o test.en",
        "report d.jsonl -o d.jsonl",
        "report d.jsonl --cxmi d=c.json -o c.json",
        "cxmi m.pt --source test.de --reference test.en --dump d.jsonl -o d.jsonl",
        "contrastive m.pt c.json --scores c.json",
    ],
)
def test_no_output_replaces_an_input(command, corpus_flags, line):
    stored_cxmi("c.json", system_dump("d.jsonl", "2+2"), (2, 2))
    victim = Path(line.split()[-1])
    before = victim.read_bytes()
    assert "named twice" in command(line, fails=True)
    assert victim.read_bytes() == before


@pytest.mark.parametrize("name", ["cxmi", "contrastive"])
def test_a_line_too_long_for_the_model_is_named(command, corpus_flags, fake_model, name):
    write("test.en", *REFERENCES[:3], "long " * 200, *REFERENCES[4:])
    assert "test.en:4: cannot score" in command(f"{name} {fake_model('2+2')} {corpus_flags}", fails=True)


def test_a_figure_that_rounds_to_zero_has_no_minus():
    table = Table(("t",), "t", [("a", ".2f"), ("b", "+.2f"), ("c", ".2f")], [[-0.001, -0.001, -0.01]])
    assert table.formatted()[1] == ["0.00", "+0.00", "-0.01"]
