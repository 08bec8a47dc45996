"""The docs' commands run, their names exist, and their links lead somewhere."""

import re
from pathlib import Path

import pytest

import ctx_fairseq
from support.processes import ROOT
from support.programs import run_script

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def code(text, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


def test_the_tutorial_ends_in_its_verdict_and_the_python_example_reads_its_files():
    printed = run_script(code(page("tutorial.md").split("## Your own corpus")[0], "sh"))
    assert "Where are the children?\nDo you see them?\n" in printed
    assert "and context is the reason" in printed and "<html" in Path("report.html").read_text(encoding="utf-8")
    exec(code(page("python.md"), "python"), {})
    assert Path("them.png").stat().st_size


def test_the_docs_show_exactly_the_public_names_and_each_has_a_docstring():
    cells = re.findall(r"^\| (`.*?) \|", page("python.md"), re.MULTILINE)
    assert sorted(re.findall(r"`(\w+)`", " ".join(cells))) == sorted(ctx_fairseq.__all__)
    assert all(getattr(ctx_fairseq, name).__doc__ for name in ctx_fairseq.__all__)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_to_a_file_and_a_heading(path):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text(encoding="utf-8")):
        target = path.parent / file if file else path
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
