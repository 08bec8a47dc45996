"""A table's count and the explorer's agree, or the explorer says why not. In a browser."""

import re

import pytest

from support.dumps import record, stored_cxmi, write, write_dump

pytestmark = pytest.mark.browser

# Every linked row of every table: its cells by heading, and what the explorer says once its link is followed.
ROWS = """() => [...document.querySelectorAll(".card td a")].map((link) => {
  const cells = [...link.closest("tr").cells], headings = link.closest("table").rows[0].cells;
  location.hash = link.hash;
  const row = Object.fromEntries(cells.map((cell, i) => [headings[i].textContent, cell.textContent]));
  return { ...row, says: document.getElementById("counts").textContent };
})"""


@pytest.fixture
def page(open_report):
    """2+2 writes "she" for "sie" and repeats it as context; on its last line its breaks are wrong."""
    sources = ["Sie singt, und sie lacht.", "Ich sehe sie nicht.", "Sie weint.", "Sie geht."]
    write("test.de", *sources)
    write("test.en", "She sings and she laughs.", "I don't see them.", "She cries.", "She goes.")
    write("baseline", "She sings and it laughs.", "I don’t see them.", "It cries.", "She goes.")
    outputs = ["She sings and she laughs .", "I don 't see her .", "She cries .", "She goes ."]
    records = [record(sources[0], outputs[0])]
    for i in (1, 2, 3):
        target = f"{outputs[i - 1]} _BREAK_ {outputs[i]}" if i < 3 else outputs[i]
        records.append(record(f"{sources[i - 1]} _BREAK_ {sources[i]}", target, fallback=i == 3))
    write_dump("2+2.jsonl", *(unit | {"context": "2+2"} for unit in records))
    flags = f"--source test.de --reference test.en --cxmi 2+2={stored_cxmi('cxmi.json', '2+2.jsonl', (2, 2))}"
    return open_report(f"baseline 2+2.jsonl {flags} --min-freq 1 --top 30")


def test_every_count_in_a_table_is_found_in_the_explorer(page):
    patterns = {
        "freq": r".*(?:counts?|”) (\d+)",
        "occurrences": r".*here (\d+) occurrence",
        "gained": r".*gained (\d+)",
        "lost": r".*lost (\d+)",
        "units": r"(\d+) lines",
        "wrong breaks": r".*wrong breaks on (\d+)",
    }
    seen = set()
    for row in page.evaluate(ROWS):
        for heading in patterns.keys() & row.keys():
            assert re.match(patterns[heading], row["says"])[1] == row[heading], row
            seen.add(heading)
    assert seen == patterns.keys()


def test_several_sets_of_rules_keep_their_classes_apart(open_report):
    write("test.en", "It is new, and it works.", "They are here.", "Do you see it?")
    references = ["Sie ist neu, und sie geht.", "Sie sind hier.", "Siehst du es?"]
    write("other", "Es ist neu, und sie geht.", "Man ist hier.", "Sehen Sie es?")
    page = open_report(f"other {write('test.de', *references)} --source test.en --reference test.de")
    rows = {(row["pronoun"], row["class"]): row for row in page.evaluate(ROWS) if "occurrences" in row}
    assert rows["it", "sie"]["says"].startswith("1 line.") and rows["it", "sie"]["occurrences"] == "2"
    assert all(f"here {row['occurrences']} occurrence" in row["says"] for row in rows.values())


@pytest.mark.parametrize(
    "query, sentences",
    [
        (
            "word=she&system=2%2B2",
            "3 lines. 2+2 has “she” 4 times. Its attention tables count 5: these, "
            "plus 2 in the earlier units of its output windows, less 1 in outputs with wrong breaks.",
        ),
        ("word=she&system=2%2B2&search=sings", "1 line. 2+2 has “she” 2 times."),
        ("word=she&in=reference", "3 lines. The reference has “she” 4 times."),
        ("breaks=wrong", "1 line. 2+2 has wrong breaks on 1, which its attention tables leave out."),
    ],
)
def test_differences_are_explained(page, expect, query, sentences):
    page.goto(f"{page.url}#explorer?{query}")
    expect(page.locator("#counts")).to_have_text(sentences)


def test_the_order_does_not_change_what_a_word_finds(page, expect):
    for order in ("", "attention", "cxmi"):
        page.goto(page.url.split("#")[0] + f"#explorer?word=her&sort={order}")
        expect(page.locator("#units tbody td:first-child")).to_have_text(["2"])


def test_a_word_is_found_however_it_was_tokenized(open_report, expect):
    text = "I don’t go a long way, 我们."
    write("plain", text)
    write_dump("moses.jsonl", record("a", "I d@@ on 't go a long way , 我们 .", text=text))
    write_dump("pieces.jsonl", record("▁a", "▁I ▁don ’ t ▁go ▁a ▁long ▁way , ▁ 我 们 .", text=text))
    page = open_report("plain moses.jsonl pieces.jsonl", "#explorer")
    for word, times in [("don't", 1), ("DON’T", 1), ("way", 1), ("我们", 1), ("along", 0), ("on", 0)]:
        page.get_by_role("searchbox", name="Word").fill(word)
        for name in ("plain", "moses", "pieces"):
            expect(page.locator("#counts")).to_contain_text(f"{name} has “{word}” {times} time")
