import base64
import html
import json
import re
from pathlib import Path

import pytest

from support.dumps import REFERENCES, record, stored_cxmi, system_dump, write, write_dump


def read_page(path="report.html"):
    """The page, the ids of its sections, and the explorer's data."""
    page = Path(path).read_text(encoding="utf-8")
    data = re.search(r'<script id="data" type="application/json">(.*?)</script>', page)[1]
    return page, re.findall(r'<section id="(\w+)"', page), json.loads(data)


def test_whole_report_has_every_table_and_needs_nothing_outside(command, corpus_flags):
    dumps = [system_dump(f"{context}.jsonl", context) for context in ("1+1", "2+1", "2+2")]
    command(f"report {corpus_flags} {' '.join(dumps)} --cxmi 2+2={stored_cxmi('c.json', dumps[2], (2, 2))}")
    page, sections, data = read_page()
    assert sections == ["scores", "attention", "cxmi", "explorer"]
    assert set(re.findall(r"<h3>Table (\d):", page)) == set("12345678")
    assert "No context to measure in 1+1." in page
    assert all(link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert data["lines"] == [1, 2, 4, 5, 7, 8]
    assert data["pronouns"][1] == [{"rules": "sie/Sie", "span": [10, 13], "label": "plural", "right": [True] * 3}]
    assert data["systems"][2]["outputGains"][1][:2] == [["Do", "you", "see", "them", "?"], [0, 0, 0, 3.5, 0]]


def test_the_report_opens_with_the_verdict_and_marks_figures(command):
    lines = [f"She saw {n} of them near the harbour." for n in range(40)]
    wrong = [line.replace("She", "It") for line in lines]
    flags = f"--reference {write('ref', *lines)} {write('baseline', *wrong)} {write('new', *lines)}"
    flags += f" --shuffled new {write('shuffled', *wrong)} --bootstrap 3000"
    command(f"report {flags}")
    page, sections, _ = read_page()
    assert sections == ["scores", "cxmi", "explorer"]
    opening = html.unescape(re.sub("<[^>]*>", "", page[page.index("<section") : page.index("<h2>")]))
    verdict = command(f"evaluate {flags} --json")["verdict"]
    assert all(line.replace("`", "") in opening for line in verdict["summary"])
    assert opening.index("new100.0*†100.0*†") < opening.index("chrF3: nrefs:1|") < opening.index("Verdict")
    assert '<td class="number best significant">100.00</td>' in page
    assert '<td class="number significant">&lt;0.001</td>' in page
    assert "Tiedemann and Scherrer (2017)" in page and "Points lost with another document" in page


def test_plots_have_units_and_leave_out_the_controls_of_several_systems(command, corpus_flags):
    dumps = system_dump("base.jsonl", "1+1", ["her"] * 3), system_dump("new.jsonl", "2+1")
    flags = f"--shuffled new {write('other', *REFERENCES)} --cxmi new={stored_cxmi('c.json', dumps[1], (2, 1))}"
    command(f"report {corpus_flags} {' '.join(dumps)} {flags}")
    pictures = re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', read_page()[0])
    texts = set(re.findall(">([^<]*)</text>", "".join(base64.b64decode(picture).decode() for picture in pictures)))
    assert {"base", "new", "BLEU, %", "CXMI against no context", "nats per token, with 95% intervals"} <= texts
    assert not any(text.startswith("new,") for text in texts)


def test_terms_are_explained_in_the_tab_that_uses_them(command, corpus_flags):
    dump = system_dump("2+2.jsonl", "2+2")
    command(f"report {corpus_flags} {dump} --cxmi 2+2={stored_cxmi('c.json', dump, (2, 2))}")
    tabs = dict(re.findall(r'<section id="(\w+)"(.*?)</section>', read_page()[0], re.DOTALL))
    terms = {name: set(re.findall("<dt>(.*?):</dt>", tab)) for name, tab in tabs.items()}
    assert {"external", "internal", "earlier", "later", "wrong breaks"} <= terms["attention"]
    assert {"CXMI", "P-CXMI", "nats"} <= terms["cxmi"]
    assert {"N+M", "chrF3", "p"} <= terms["scores"]


def test_of_several_runs_cxmi_is_the_mean_and_the_explorer_has_the_first(command, corpus_flags):
    first, second = system_dump("1.jsonl", "2+1"), system_dump("2.jsonl", "2+1", ["her"] * 3)
    stored = json.loads(Path(stored_cxmi("1.json", first, (2, 1))).read_text())
    for unit in stored["reference"]:
        unit["gains"]["none"] = [gain + 1 for gain in unit["gains"]["none"]]
    write("2.json", json.dumps(stored))
    command(f"report {corpus_flags} --system ctx {first} {second} --cxmi ctx=1.json --cxmi ctx=2.json")
    page, _, data = read_page()
    assert f">{stored['cxmi']['none']['value'] + 0.5:+.4f}</td>" in page
    assert "<h2>ctx (run 1 of 2)</h2>" in page
    assert [(system["runs"], system["lines"][1]) for system in data["systems"]] == [(2, "Do you see them?")]


def test_a_films_dump_needs_no_reference(command):
    command(f"report {system_dump('film.jsonl.gz', '2+1')}")
    _, sections, data = read_page()
    assert sections == ["attention", "explorer"]
    assert (data["sources"][1], data["references"], data["docs"]) == ("Siehst du sie?", None, [0, 0, 1, 1, 2, 2])


def test_text_files_alone_and_the_same_bytes_each_time(command, corpus_flags):
    for name in ("a.html", "b.html"):
        command(f"report {corpus_flags} {write('hyp', *REFERENCES)} -o {name}")
    assert read_page("a.html")[1] == ["scores", "explorer"]
    assert Path("a.html").read_bytes() == Path("b.html").read_bytes()


def test_users_text_cannot_end_an_element(command):
    words = "</script> <!-- <b>$data</b>"
    write_dump("<i>$x$.jsonl", record(f"{words} _BREAK_ a", words))
    command("report <i>$x$.jsonl --min-freq 1 --title </title><b>")
    page, _, data = read_page()
    assert page.count("</script>") == 2 and not re.search("<[bi]>|<!--", page)
    assert data["systems"][0]["lines"] == [words]


def test_gains_of_another_output_are_not_shown(command, corpus_flags, caplog):
    stored_cxmi("c.json", system_dump("old.jsonl", "2+1"), (2, 1))
    command(f"report {system_dump('new.jsonl', '2+1', ['her'] * 3)} --cxmi new=c.json")
    assert [unit for unit, gains in enumerate(read_page()[2]["systems"][0]["outputGains"]) if not gains] == [1, 5]
    assert "2 outputs are not the ones that cxmi scored" in caplog.text


@pytest.mark.parametrize(
    "flags, message",
    [
        ("d.jsonl --cxmi c.json", "the systems are d"),
        ("d.jsonl --cxmi d=test.en", "test.en:1: truncated or malformed"),
        ("short.jsonl --cxmi short=c.json", "has 6 units, but short.jsonl has 1"),
        ("d.jsonl short.jsonl", "short.jsonl:1: has 1 records"),
    ],
)
def test_bad_input_keeps_the_old_report(command, corpus_flags, flags, message):
    stored_cxmi("c.json", system_dump("d.jsonl", "2+1"), (2, 1))
    write_dump("short.jsonl", record("a", "x"))
    write("report.html", "old")
    assert message in command(f"report {flags} --overwrite", fails=True)
    assert Path("report.html").read_text() == "old\n"
