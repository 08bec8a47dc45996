"""Back, tabs, addresses and keys, in a browser."""

import re

import pytest

pytestmark = pytest.mark.browser


def scrolled_to(page, position):
    """Wait until the page is there."""
    return page.wait_for_function("(y) => scrollY === y", arg=position)


def test_page_down_scrolls_on_opening(film):
    film.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")  # keys before that are lost
    film.keyboard.press("PageDown")
    assert film.wait_for_function("() => scrollY > 300")


def test_back_closes_the_heatmap_and_returns_to_each_scroll_position(film, expect):
    link = film.get_by_role("link", name="line", exact=True).last
    link.scroll_into_view_if_needed()
    in_tables = film.evaluate("scrollY")
    link.click()
    scrolled_to(film, 0)
    word = film.locator(".word", has_text="w39")
    word.scroll_into_view_if_needed()
    in_explorer = film.evaluate("scrollY")
    assert in_tables > 500 and in_explorer > 500
    word.click()
    expect(film.locator("dialog")).to_be_visible()
    film.go_back()
    expect(film.locator("dialog")).to_be_hidden()
    scrolled_to(film, in_explorer)
    film.go_back()
    scrolled_to(film, in_tables)
    film.go_forward()
    scrolled_to(film, in_explorer)


def test_closing_a_heatmap_leaves_nothing_in_the_history(film, expect):
    film.get_by_role("link", name="Explorer").click()
    for close in (
        lambda: film.keyboard.press("Escape"),
        film.get_by_role("button", name="Close").click,
        lambda: film.mouse.click(2, 2),
    ):
        film.locator(".word", has_text="w3").first.click()
        expect(film.locator("dialog")).to_be_visible()
        close()
        expect(film).not_to_have_url(re.compile("heatmap="))
    film.go_back()
    expect(film.locator("nav [aria-current=page]")).to_have_text("Attention")


def test_a_double_click_or_a_drag_leaves_the_heatmap_open(page, expect):
    page.get_by_role("link", name="Explorer").click()
    word = page.locator("#units td:last-child .word", has_text="?").first.bounding_box()
    page.mouse.click(word["x"] + 2, word["y"] + 2)
    expect(page.locator("dialog")).to_be_visible()
    box = page.locator("dialog").bounding_box()
    assert word["x"] > box["x"] + box["width"]
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    inside, outside = (box["x"] + 200, box["y"] + 100), (2, 2)
    for start, end in (inside, outside), (outside, inside):
        page.mouse.move(*start)
        page.mouse.down()
        page.mouse.move(*end)
        page.mouse.up()
    assert page.locator("dialog").evaluate("(dialog) => dialog.open")


def test_the_address_keeps_an_open_heatmap(page, expect):
    page.get_by_role("link", name="Explorer").click()
    page.get_by_label("Search").fill("siehst")
    page.locator("#units td:last-child .word", has_text="them").click()
    shared = page.context.new_page()
    shared.goto(page.url)
    expect(shared.locator("dialog h3")).to_contain_text("2+2, line 2")
    expect(shared.locator(".chosen th")).to_have_text("them")
    shared.keyboard.press("Escape")
    expect(shared).to_have_url(re.compile(r"#explorer\?search=siehst$"))


def test_tabs_keep_the_filters(page, expect):
    page.get_by_role("link", name="Explorer").click()
    page.get_by_label("Search").fill("Tasche")
    page.get_by_role("link", name="Attention", exact=True).click()
    page.get_by_role("link", name="Explorer").click()
    expect(page.get_by_label("Search")).to_have_value("Tasche")
    expect(page.locator("#count")).to_have_text("1–1 of 1")


@pytest.mark.parametrize("part", ["a", "td:last-child"])
def test_ctrl_click_on_a_row_leaves_the_current_tab_alone(film, expect, part):
    address = film.url
    with film.context.expect_page() as opened:
        film.locator("tr:has(a[href*='word=t1&'])").first.locator(part).click(modifiers=["ControlOrMeta"])
    opened.value.wait_for_load_state()
    expect(opened.value.locator("#count")).to_have_text("1–1 of 1")
    assert film.url == address


def test_an_address_with_values_that_the_report_lacks_shows_all_lines(page, expect):
    page.goto(f"{page.url}#explorer?system=other&sort=toString&from=x&heatmap=999&of=2%2B2")
    expect(page.locator("#count")).to_have_text("1–6 of 6")
