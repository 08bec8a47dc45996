"""The report in a real Chromium: the one named by $CHROMIUM, else the one on PATH, else Playwright's own."""

import os
import shutil
from pathlib import Path

import pytest

from support.dumps import record, stored_cxmi, system_dump, write, write_dump

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=next(filter(None, map(shutil.which, names)), None))


@pytest.fixture
def expect():
    from playwright.sync_api import expect

    return expect


@pytest.fixture
def open_report(browser, command):
    """Write a report and open it offline. Any script error, dialog or request for another file fails the test."""
    page, trouble = browser.new_page(offline=True), []
    page.set_default_timeout(10_000)
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda what: trouble.append(what))
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request))

    def show(flags, address=""):
        command(f"report {flags}")
        page.goto(Path("report.html").absolute().as_uri() + address)
        return page

    yield show
    page.close()
    assert not trouble


@pytest.fixture
def page(open_report, corpus_flags):
    dumps = system_dump("baseline.jsonl", "1+1", ["her"] * 3), system_dump("2+2.jsonl", "2+2")
    cxmi = stored_cxmi("cxmi.json", dumps[1], (2, 2))
    return open_report(f"{corpus_flags} {' '.join(dumps)} --cxmi 2+2={cxmi} --min-freq 1 --top 30")


def lines(page):
    return page.locator("#units tbody td:first-child")


def test_every_part_opens_with_its_plots(page, expect):
    for name, plots in [("Scores", 2), ("Attention", 1), ("Use of context", 1)]:
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.locator("nav [aria-current=page]")).to_have_text(name)
        expect(page.locator("img:visible")).to_have_count(plots)
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")


def test_systems_side_by_side_and_the_filters(page, expect):
    page.get_by_role("link", name="Explorer").click()
    expect(lines(page)).to_have_text(["1", "2", "4", "5", "7", "8"])
    cells = ["2", "Siehst du sie?", "Do you see them?", "Do you see her?✗ plural", "Do you see them?✓ plural"]
    expect(page.locator("#units tbody tr").nth(1).locator("td")).to_have_text(cells)
    for name, value, expected in [
        ("search", "TASCHE", ["7"]),
        ("search", "nowhere", []),
        ("word", "The", ["1", "4", "7"]),
        ("doc", "2", ["4", "5"]),
        ("pronoun", "feminine singular", ["5", "8"]),
        ("differ", "text", ["2", "8"]),
        ("differ", "pronoun", ["2", "8"]),
        ("sort", "cxmi", ["2", "5", "8", "1", "4", "7"]),
    ]:
        field = page.locator(f"#filters [name={name}]")
        field.fill(value) if name in ("search", "word") else field.select_option(value)
        expect(lines(page)).to_have_text(expected)
        page.get_by_role("link", name="Clear").click()
        expect(field).to_have_value("")


@pytest.mark.parametrize(
    "part, row, expected",
    [("Scores", "plural", ["2"]), ("Attention", "it", ["8"]), ("Use of context", "her", ["5"])],
)
def test_a_table_row_leads_to_its_examples_and_back(page, expect, part, row, expected):
    page.get_by_role("link", name=part, exact=True).click()
    page.get_by_role("link", name=row, exact=True).first.click()
    expect(lines(page)).to_have_text(expected)
    expect(page.locator("#units .context").first).to_contain_text("Wo ")
    page.go_back()
    expect(page.locator("nav [aria-current=page]")).to_have_text(part)


def test_hover_shows_attention_beside_p_cxmi(page, expect):
    page.get_by_role("link", name="Explorer").click()
    page.locator("#units td:last-child .word", has_text="them").hover()
    inspector = page.locator("#inspector")
    expect(inspector).to_contain_text("external attention 75.0%")
    expect(inspector).to_contain_text("P-CXMI against shuffled context +3.50")
    expect(inspector.locator(".segment > small")).to_have_text(
        ["context −1 · 0.60", "current unit · 0.20", "markers · 0.20"]
    )
    expect(inspector.locator(".external", has_text="Kinder")).to_have_text("Kinder0.600")


def test_keyboard_alone(page, expect):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    focused = page.locator(":focus")
    press(*["Tab"] * 6)  # the four parts, then the rows of Table 1
    expect(focused).to_have_text("2+2")
    press("Enter")
    expect(lines(page)).to_have_text(["2", "8"])
    expect(focused).to_have_text("Do")
    press(*["ArrowRight"] * 10, "ArrowDown", "ArrowUp", *["ArrowRight"] * 4, "ArrowLeft")
    expect(page.locator("#inspector .facts")).to_contain_text("them2+2, line 2")
    press("Enter")
    expect(page.locator("dialog[open] .chosen")).to_have_text("them.60.20.20")
    press("Escape")
    expect(focused).to_have_text("them")
    press("/", *"see it", "Enter")
    expect(lines(page)).to_have_text(["8"])
    expect(focused).to_have_text("Do")


def test_a_long_film_has_pages_and_each_line_an_address(open_report, expect):
    write_dump("film.jsonl", *(record("a _BREAK_ b", f"line {n}") for n in range(1, 121)))
    page = open_report("film.jsonl", "#explorer")
    for key, shown in [("n", "51–100"), ("n", "101–120"), ("n", "101–120"), ("p", "51–100")]:
        page.keyboard.press(key)
        expect(page.locator("#count")).to_have_text(f"{shown} of 120")
    page.get_by_label("Search").fill("line 77")
    page.reload()
    lines(page).get_by_role("link").click()
    expect(page.locator("#units .marked td")).to_have_text(["77", "b", "line 77"])
    expect(lines(page).first).to_have_text("73")


def test_a_translation_keeps_its_typography(open_report, expect):
    text = "“It’s late…”"
    write_dump("film.jsonl", record("a", '" it \'s la@@ te ... "', text=text))
    page = open_report("film.jsonl")
    expect(page.locator("#units td").last).to_have_text(text)
    expect(page.locator("#units .word")).to_have_text(["“", "It", "’s", "late", "…", "”"])


def test_users_text_stays_text(open_report, expect):
    text = "</script> <b>bold</b> &amp; <!-- 😀"
    write("src", f"{text} sie")
    write("ref", f"{text} them")
    write_dump("<b>.jsonl", record(f"{text} _BREAK_ sie", text))
    page = open_report("<b>.jsonl --source src --reference ref --min-freq 1", "#attention")
    page.get_by_role("link", name="</script>").first.click()
    expect(page.locator("#units tbody td")).to_have_text(["1", f"{text} sie", f"{text} them", f"{text}✗ plural"])
    expect(page.locator("#units .pronoun")).to_have_text("sie")
    page.locator("#units .found").click()
    expect(page.locator("dialog th[scope=row]")).to_have_text([*text.split(), "</s>"])
    expect(page.locator("#units th").last).to_have_text("<b>")
