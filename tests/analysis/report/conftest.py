"""A real Chromium: the one named by $CHROMIUM, else the one on PATH, else Playwright's own."""

import os
import shutil
from pathlib import Path

import pytest

from support.dumps import record, stored_cxmi, system_dump, write_dump

_PAGES = {}  # by their flags and input files, since many tests open the same report


@pytest.fixture(scope="session")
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
    context, trouble = browser.new_context(offline=True), []
    page = context.new_page()
    page.set_default_timeout(10_000)
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda what: trouble.append(what))
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request))

    def show(flags, address=""):
        inputs = (flags, *(file.read_bytes() for file in sorted(Path().rglob("*")) if file.is_file()))
        if inputs not in _PAGES:
            command(f"report {flags}")
            _PAGES[inputs] = Path("report.html").read_bytes()
        Path("report.html").write_bytes(_PAGES[inputs])
        page.goto(Path("report.html").absolute().as_uri() + address)
        return page

    yield show
    context.close()
    assert not trouble


@pytest.fixture
def page(open_report, corpus_flags):
    dumps = system_dump("baseline.jsonl", "1+1", ["her"] * 3), system_dump("2+2.jsonl", "2+2")
    cxmi = stored_cxmi("cxmi.json", dumps[1], (2, 2))
    return open_report(f"{corpus_flags} {' '.join(dumps)} --cxmi 2+2={cxmi} --min-freq 1 --top 30")


@pytest.fixture
def film(open_report):
    """120 lines, of which the first has a long window."""
    context, output = (" ".join(f"{letter}{n}" for n in range(count)) for letter, count in (("s", 150), ("t", 60)))
    first = record(f"{context} _BREAK_ b", output)
    first["attention"][50] = [0] * 140 + [1] + [0] * 12
    write_dump("film.jsonl", first, *(record("a _BREAK_ b", f"line {n} w{n % 40}") for n in range(2, 121)))
    return open_report("film.jsonl --min-freq 1 --top 300")
