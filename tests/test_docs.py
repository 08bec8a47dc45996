"""The docs' commands run, their names exist, and their links lead somewhere."""

import importlib
import json
import re
import shlex
from pathlib import Path

import pytest

import ctx_fairseq
from ctx_fairseq import cli
from support.pretrained import build_model
from support.processes import ROOT
from support.programs import lines_of, run_script, write_lines

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def code(text, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


def test_the_tutorial_ends_in_its_verdict_and_the_python_example_reads_its_files():
    printed = run_script(code(page("tutorial.md"), "sh"))
    assert "Where are the children?\nDo you see them?\n" in printed
    assert "Context is the reason for the lead of 2+2" in printed
    assert "<html" in Path("report.html").read_text(encoding="utf-8")
    exec(code(page("python.md"), "python"), {})
    assert Path("them.png").stat().st_size


def commands(path):
    """The page's ``ctx-fairseq`` commands, one on each line."""
    script = code(path.read_text(encoding="utf-8"), "sh").replace("\\\n", "")
    return re.findall(r"^ *(ctx-fairseq .*)", script, re.MULTILINE)


def test_the_readme_audits_a_model_on_the_example_set_and_translates_subtitles():
    build_model("t5", Path("google-t5/t5-small"))  # a tiny model in a folder takes the place of the hub's
    Path("examples").mkdir()
    write_lines("examples/pronouns.jsonl", lines_of(ROOT / "examples/pronouns.jsonl")[:3])
    write_lines("talk.en.srt", ["1", "00:00:01,000 --> 00:00:02,000", "Hello."])
    lines = [line.split("#")[0] for line in commands(PAGES[0]) if line.split()[1] in ("audit", "translate")]
    assert "Use of context" in run_script("".join(f"{line} --max-len-b 8\n" for line in lines))
    assert "<html" in Path("runs/audit/report.html").read_text(encoding="utf-8")
    assert "00:00:01,000 --> 00:00:02,000" in lines_of("talk.de.srt")


def test_the_example_set_is_balanced_and_its_references_are_right():
    items = list(map(json.loads, lines_of(path := ROOT / "examples/pronouns.jsonl")))
    outputs = {"reference": [item["reference"] for item in items]}
    found = ctx_fairseq.evaluate(outputs, test_set=path, pair="en-de", bootstrap=0).to_json()
    groups = found["sets"]["pronouns"]["systems"]["reference"]["groups"]["pronoun"]
    assert {name: (its["items"], its["accuracy"]) for name, its in groups.items()} == dict.fromkeys(
        ("er", "sie", "es"), (30, 100)
    )


def test_every_command_in_the_docs_has_valid_flags(monkeypatch):
    for name, (module, _) in cli.COMMANDS.items():
        monkeypatch.setattr(importlib.import_module(f"{cli.__name__}.{module}"), f"run_{name}", lambda args: None)
    for line in (line for path in PAGES for line in commands(path) if "$" not in line):
        assert cli.main(shlex.split(line.split(" > ")[0], comments=True)[1:]) == 0, line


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
