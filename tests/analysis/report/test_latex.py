"""The tables that a report saves stand alone in a paper, and a real pdflatex compiles them."""

import base64
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from ctx_fairseq import evaluate, report
from ctx_fairseq.analysis.tabular import Table, to_latex
from support.dumps import REFERENCES, stored_cxmi, system_dump, write
from support.toy_audits import PRONOUNS, toy_items, write_set

NAMES = ["[a]_100%&#{", "*\\end{table} $x^2$ ~<|>`", 'Größe „1“ "ы" 中文 😀']


@pytest.fixture
def saved(corpus_flags):
    """Every table of two reports, as its link saves it, and those that only `evaluate` prints."""
    dumps = system_dump("a.jsonl", "1+1", ["her"] * 3), system_dump("b.jsonl", "2+1"), system_dump("c.jsonl", "2+2")
    more = {"shuffled": {NAMES[2]: write("d", *REFERENCES)}, "cxmi": {NAMES[2]: stored_cxmi("e", dumps[2], (2, 2))}}
    documents = evaluate(dict(zip(NAMES, dumps, strict=True)), "test.en", "test.de", bootstrap=20, **more)
    outputs = {NAMES[0]: ["Es ist da."] * 30, NAMES[1]: [f"{PRONOUNS[n % 3]} ist da." for n in range(30)]}
    items = evaluate(outputs, test_set=write_set("my_set.jsonl", toy_items(30)), pair="en-de", bootstrap=20)
    links = re.findall(r'x-tex;base64,([^"]*)"', report(documents, min_freq=1) + report(items, title="Audit of 50%"))
    printed = [to_latex([table]) for table in documents.tables(["verdict", "pronoun-lines"])]
    return [*(base64.b64decode(link).decode() for link in links), *printed]


def test_saved_tables_keep_marks_and_names_and_lose_the_papers_numbers(saved):
    assert not any(re.search(r"Table \d", text) for text in saved)
    assert all(re.search(r"a\{\]\}\\_100|textbackslash\{\}end|Größe", text) for text in saved)
    summary = next(text for text in saved if r"\caption{Audit of 50\%. Scores" in text)
    assert r"\textbf{100.0}$^{*}$" in summary and "differs from" in summary


def test_a_long_table_is_continued_and_loses_no_row():
    text = to_latex([Table(("any",), "Long", [("n", "d")], [[n] for n in range(50)])])
    assert re.findall(r"^(\d+) \\\\", text, re.MULTILINE) == list(map(str, range(50)))
    assert re.findall(r"caption\{(.*)\}", text) == ["Long", "Long (continued)"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex, as from Debian's texlive-latex-base")
def test_pdflatex_compiles_every_table(saved):
    characters = [chr(code) for code in (*range(0x250), *range(0x2B0, 0x310), *range(0x2000, 0x2140))]
    rows = [["".join(characters[start : start + 30])] for start in range(0, len(characters), 30)]
    body = "\\clearpage\n".join([*saved, to_latex([Table(("any",), "ы_", [("text", "")], rows)])])
    Path("paper.tex").write_text(f"\\documentclass{{article}}\\begin{{document}}\n{body}\\end{{document}}", "utf-8")
    command = ["pdflatex", "-draftmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout[-2000:]
    assert Path("paper.aux").read_text("utf-8").count("{table}{\\numberline") == len(saved) + 1
