"""Each figure of the summary leads to its lines: a set's items, faults, and a system's controls. In a browser."""

import pytest

from ctx_fairseq import audit
from support.dumps import REFERENCES, system_dump, write
from support.toy_audits import Toy, toy_items, write_set

pytestmark = pytest.mark.browser

# Every linked figure of the summary: its two headings, and what the explorer says once its link is followed.
FIGURES = """() => [...document.querySelectorAll(".summary td a")].map((link) => {
  const cell = link.closest("td"), top = link.closest("table").rows[0];
  const heads = [cell.parentNode.cells[0], top.cells[cell.cellIndex]];
  location.hash = link.hash;
  return [heads.map((head) => head.textContent), link.text, document.getElementById("counts").textContent];
})"""


def audited_sets(*names, **documents):
    items = [item | {"groups": {"distance": "12"[n < 5]}} for n, item in enumerate(toy_items(21))]
    items[0]["source"][0] += " <b>&amp;"
    sets = [write_set(f"{name}.jsonl", items[: len(items) - 2 * at]) for at, name in enumerate(names)]
    audit(Toy("uses"), "out", source_lang="en", target_lang="de", sets=sets, **documents)
    return "--audit true=out"


def test_a_sets_items_come_with_context_and_the_three_conditions(open_report, expect):
    page = open_report(audited_sets("toy"))
    expect(page.locator(".answer")).to_have_text("Does the system use its context? yes")
    page.locator(".summary tr", has_text="none").get_by_role("link").nth(2).click()
    expect(page.locator("#units th")).to_have_text(["item", "source", "reference", "true", "none", "shuffled"])
    expect(page.get_by_label("Group")).to_have_value("pronoun=sie")
    first = page.locator("#units tbody tr").first
    expect(first.locator(".context")).to_have_text("The lamp has the number 0. <b>&amp;")
    expect(first.locator(".expected")).to_have_text("expected: sie")
    expect(first.locator(".output").nth(0)).to_have_text("Sie ist Nummer 0.✓ right")
    expect(first.locator(".output").nth(1)).to_have_text("Es ist Nummer 0.✗ wrong")
    page.get_by_label("Group").select_option("")
    for name, value, count in [("answer", "right", 7), ("answer", "wrong", 14), ("differ", "answer", 14)]:
        page.locator(f"[name={name}]").select_option(value)
        expect(page.locator("#units tbody tr")).to_have_count(count)


def test_every_figure_of_several_sets_is_found_in_the_explorer(open_report, expect):
    source = [line for item in toy_items(3) for line in (*item["source"], "")]
    page = open_report(audited_sets("first", "<second>", source=source))
    figures = page.evaluate(FIGURES)
    assert len(figures) == 3 * 2 * 7  # each set in all, by three pronouns, at two distances, and by the published rule
    for (measure, system), figure, says in figures:
        assert f"({figure}%) in “{system}”" in says.split("By the published rule")["published" in measure]
    expect(page.locator("#count")).to_have_text("1–19 of 19")
    page.locator("[name=set]").select_option(label="the documents")
    expect(page.locator("#counts")).to_have_text("6 lines.")
    expect(page.get_by_label("Group")).to_be_hidden()


def test_an_audit_on_a_set_brings_its_controls_to_a_system_with_documents(open_report, expect, corpus_flags):
    audited_sets("toy")
    page = open_report(f"{corpus_flags} {write('old', *REFERENCES)} {write('new', *REFERENCES)} --audit new=out")
    page.locator(".summary a[href*='no+context']").first.click()
    expect(page.locator("#units th").nth(4)).to_have_text("new, no context")
    expect(page.locator("#counts")).to_contain_text("7 (33.3%) in “new, no context”")


def test_a_fault_is_shown_below_the_line_that_it_disagrees_with(open_report, expect):
    sources = [f"Can you see number {n}?" if n % 2 else f"Here is number {n}." for n in range(24)]
    right = [f"Siehst du Nummer {n}?" if n % 2 else f"Hier ist Nummer {n}." for n in range(24)]
    flags = f"--source {write('test.en', *sources)} --reference {write('test.de', *right)} {write('steady', *right)}"
    page = open_report(f"{flags} {write('wavers', *right[:23], 'Sehen Sie Nummer 23?')}")
    says = {heads[0]: says for heads, _, says in page.evaluate(FIGURES) if heads[1] == "address"}
    assert says == {
        "steady": "No line matches. Switches of address: 0 in “steady”.",
        "wavers": "1 line. Switches of address: 1 in “wavers”.",
        "reference": "No line matches. Switches of address: 0 in “reference”.",
    }
    page.goto(page.url.split("#")[0] + "#explorer?fault=address")
    cell = page.locator("#units td").last
    expect(cell.locator("> div")).to_have_text([right[21], "Sehen Sie Nummer 23?", "✗ Sie, after du in line 22"])
    expect(cell.locator(".decides")).to_have_text(["du", "Sie"])
    expect(page.locator("#units .source .context")).to_have_text(sources[21])


def test_controls_are_shown_only_beside_their_own_system(open_report, expect, corpus_flags):
    dumps = [system_dump(f"{name}.jsonl", context) for name, context in [("base", "1+1"), ("a", "2+1"), ("b", "2+2")]]
    other = write("other", *REFERENCES[:-1], "Do you see her?")
    page = open_report(f"{corpus_flags} {' '.join(dumps)} --shuffled a {other} --shuffled b {other}", "#explorer")
    expect(page.locator("#units th")).to_have_text(["line", "source", "reference", "base", "a", "b"])
    page.get_by_role("link", name="Use of context").click()
    page.get_by_role("link", name="b", exact=True).click()
    expect(page.locator("#units th")).to_have_text(["line", "source", "reference", "base", "b", "b, shuffled context"])
    expect(page.locator("#units tbody td:first-child")).to_have_text(["8"])
