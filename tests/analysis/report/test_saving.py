"""Saving, copying and printing, in a browser."""

import re
from xml.etree import ElementTree

import pytest

from support.dumps import record, write_dump

pytestmark = pytest.mark.browser

SVG = "{http://www.w3.org/2000/svg}"


def saved(link):
    with link.page.expect_download() as download:
        link.click()
    return download.value.suggested_filename, download.value.path().read_text(encoding="utf-8")


def printed_pages(page):
    return len(re.findall(rb"/Type /Page\b", page.pdf(format="A4")))


def test_a_saved_table_is_what_the_command_prints(page, command):
    page.get_by_role("link", name="Attention", exact=True).click()
    card = page.locator(".card", has_text="Table 5:")
    for label, form, extension in [("CSV", "csv", "csv"), ("Markdown", "markdown", "md"), ("LaTeX", "latex", "tex")]:
        name, text = saved(card.get_by_role("link", name=label))
        assert name == f"word-types-with-the-highest-external-attention-2+2.{extension}"
        printed = command(f"analyze 2+2.jsonl --table 5 --min-freq 1 --top 30 --format {form}")
        assert text == re.sub(r"\\?\n.*Languages: .*", "", printed)


def test_every_table_and_plot_can_be_saved(page):
    links = "(cards) => cards.map((card) => [...card.querySelectorAll('[download]')].map((link) => link.text).join())"
    assert set(page.locator(".card:has(table)").evaluate_all(links)) == {"CSV,Markdown,LaTeX"}
    assert set(page.locator(".card:has(img)").evaluate_all(links)) == {"SVG"}
    name, text = saved(page.get_by_role("link", name="SVG").first)
    assert name.endswith(".svg") and ElementTree.fromstring(text).tag == f"{SVG}svg"


def test_a_heatmap_is_saved_as_svg_and_copied_with_its_corner(open_report):
    write_dump("film.jsonl", record("<a>\x01 _BREAK_ &b", "x", [[0.25, 0, 0.75, 0]]))
    page = open_report("film.jsonl", "#explorer")
    page.locator(".word").click()
    picture = ElementTree.fromstring(saved(page.get_by_role("link", name="SVG"))[1])
    assert {"<a>\ufffd", "&b", "x", ".75", "external: on another unit"} <= set(picture.itertext())
    assert {"film, line 1", "output words", "0.25", "attention weight; a row sums to 1"} <= set(picture.itertext())
    external, marker, internal, _ = picture.find(f"{SVG}g").findall(f"{SVG}rect")
    assert [cell.get("fill-opacity") for cell in (external, marker)] == ["0.360", "0.000"]
    assert external.get("fill") != internal.get("fill")
    copied = page.locator("dialog table").evaluate("(t) => (getSelection().selectAllChildren(t), `${getSelection()}`)")
    head, row, _ = (line.split("\t") for line in copied.strip().split("\n"))
    assert (head[3], row) == ("&b", ["x", ".25", ".00", ".75", ".00"])


def test_printing_gives_all_of_a_tab_with_its_colours(film):
    assert printed_pages(film) >= 3
    film.get_by_role("link", name="Explorer").click()
    fifty = printed_pages(film)
    film.get_by_label("Per page").select_option("all")
    assert printed_pages(film) > fifty > 1
    film.emulate_media(media="print")
    assert film.locator(".word").last.evaluate("(word) => getComputedStyle(word).printColorAdjust") == "exact"


def test_an_open_heatmap_is_printed_alone_on_one_page(film, expect):
    film.get_by_role("link", name="Explorer").click()
    film.locator(".word", has_text="t50").click()
    expect(film.locator("dialog")).to_be_visible()
    assert printed_pages(film) == 1
