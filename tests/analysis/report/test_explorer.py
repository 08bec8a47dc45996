"""The explorer's filters, inspector and heatmap, in a browser."""

import pytest

from support.dumps import record, write, write_dump

pytestmark = pytest.mark.browser


def lines(page):
    return page.locator("#units tbody td:first-child")


def test_every_part_opens_with_its_plots(page, expect):
    for name, plots in [("Results", 2), ("Attention", 1), ("Use of context", 1)]:
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.locator("nav [aria-current=page]")).to_have_text(name)
        expect(page.locator("img:visible")).to_have_count(plots)
    assert page.evaluate("[...document.querySelectorAll('.card img')].every((image) => image.naturalWidth > 0)")


@pytest.mark.parametrize("width", [1280, 380])
def test_the_answer_is_on_the_first_screen_and_no_tab_is_wider_than_it(page, expect, width):
    page.set_viewport_size({"width": width, "height": 700})
    expect(page.locator(".summary")).to_be_in_viewport(ratio=1)
    expect(page.locator(".verdict h3")).to_be_in_viewport(ratio=1)
    for tab in page.locator("nav a").all():
        tab.click()
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_systems_side_by_side_and_the_filters(page, expect):
    page.get_by_role("link", name="Explorer").click()
    expect(lines(page)).to_have_text(["1", "2", "4", "5", "7", "8"])
    cells = ["2", "Siehst du sie?", "Do you see them?", "Do you see her?✗ plural", "Do you see them?✓ plural"]
    expect(page.locator("#units tbody tr").nth(1).locator("td")).to_have_text(cells)
    for name, value, expected in [
        ("search", "TASCHE", ["7"]),
        ("search", "nowhere", []),
        ("search", "Siehst  du sie ?", ["2", "5", "8"]),
        ("word", "sie", ["2", "5", "8"]),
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
    [("Results", "plural", ["2"]), ("Attention", "it", ["8"]), ("Use of context", "her", ["5"])],
)
def test_a_table_row_leads_to_its_examples_and_back(page, expect, part, row, expected):
    page.get_by_role("link", name=part, exact=True).click()
    page.get_by_role("link", name=row, exact=True).first.click()
    expect(lines(page)).to_have_text(expected)
    expect(page.locator("#units .context").first).to_contain_text("Wo ")
    page.go_back()
    expect(page.locator("nav [aria-current=page]")).to_have_text(part)
    expect(page.locator(":focus")).to_have_text(row)


def test_a_row_of_cxmi_orders_the_lines_by_its_own_control(page, expect):
    for control, figure in [("shuffled context", "+3.50"), ("no context", "+1.50"), ("shuffled target", "+0.00")]:
        page.get_by_role("link", name="Use of context").click()
        page.locator(".card", has_text="CXMI, in nats per reference").get_by_role("cell", name=control).click()
        expect(page.locator("#order")).to_have_text(f"Ordered by the reference's P-CXMI under 2+2, against {control}.")
        expect(page.locator("#units .figure").first).to_have_text(f"P-CXMI {figure} nats")
        expect(lines(page).first).to_have_text("1" if figure == "+0.00" else "2")


@pytest.mark.parametrize("order, figure", [("cxmi", "P-CXMI +3.50 nats"), ("attention", "external attention 59.4%")])
def test_an_order_names_its_system_even_if_the_baseline_is_chosen(page, expect, order, figure):
    page.goto(f"{page.url}#explorer?sort={order}&system=baseline")
    expect(page.locator("#order")).to_contain_text("2+2")
    expect(page.locator("#order")).to_contain_text("baseline has no such figure.")
    expect(page.locator("#units .figure").first).to_have_text(figure)


def test_hover_shows_attention_beside_p_cxmi(page, expect):
    page.get_by_role("link", name="Explorer").click()
    page.locator("#units td:last-child .word", has_text="them").hover()
    inspector = page.locator("#inspector")
    expect(inspector).to_contain_text("external attention 75.0%")
    expect(inspector).to_contain_text("P-CXMI against shuffled context +3.50")
    expect(inspector.locator(".segment > small")).to_have_text(
        ["1 unit earlier · 0.60", "current unit · 0.20", "markers · 0.20"]
    )
    expect(inspector.locator(".external", has_text="Kinder")).to_have_text("Kinder0.600")


def test_keyboard_alone(page, expect):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    focused = page.locator(":focus")
    press(*["Tab"] * 7)  # the four parts, then the figures of the summary
    expect(focused).to_have_text("100.0")
    press("Enter")
    expect(lines(page)).to_have_text(["2", "8"])
    expect(focused).to_have_text("Do")
    press("ArrowDown", "ArrowUp", *["ArrowRight"] * 4, "ArrowLeft")
    expect(page.locator("#inspector .facts")).to_contain_text("them2+2, line 2")
    press("Enter")
    expect(page.locator("dialog[open] .chosen")).to_have_text("them.00.00.00.60.00.00.00.00.20.00.20")
    press("Escape")
    expect(focused).to_have_text("them")
    press("/", *"see it", "Enter")
    expect(lines(page)).to_have_text(["8"])
    expect(focused).to_have_text("see")
    press("Enter")
    expect(page.locator("dialog[open] h3")).to_contain_text("2+2, line 8")


def test_enter_twice_opens_a_heatmap_after_a_search_in_the_source(page, expect):
    page.get_by_role("link", name="Explorer").click()
    page.get_by_label("Search").fill("Tasche")
    for _ in range(2):
        page.keyboard.press("Enter")
    expect(page.locator("dialog[open] h3")).to_contain_text("2+2, line 7")


def test_a_long_film_has_pages_and_each_line_an_address(film, expect):
    film.get_by_role("link", name="Explorer").click()
    for key, shown in [("n", "51–100"), ("n", "101–120"), ("n", "101–120"), ("p", "51–100")]:
        film.keyboard.press(key)
        expect(film.locator("#count")).to_have_text(f"{shown} of 120")
    film.get_by_label("Search").fill("line 77")
    film.reload()
    lines(film).get_by_role("link").click()
    expect(film.locator("#units .marked td")).to_have_text(["77", "b", "line 77 w37"])
    expect(lines(film).first).to_have_text("73")


def test_search_highlights_its_match_and_finds_a_line_number(page, expect):
    page.get_by_role("link", name="Explorer").click()
    page.get_by_label("Search").fill("EE IT?")
    expect(lines(page)).to_have_text(["8"])
    assert "".join(page.locator("#units td:last-child mark").all_text_contents()) == "ee it?"
    page.get_by_label("Search").fill("5")
    expect(page.locator("#units tbody .marked")).to_contain_text("5Wo ist die Frau?")


@pytest.mark.parametrize("width, height", [(1280, 720), (380, 640)])
def test_the_inspector_shows_all_of_a_long_window_and_leaves_its_word_visible(film, expect, width, height):
    film.set_viewport_size({"width": width, "height": height})
    film.get_by_role("link", name="Explorer").click()
    word, inspector = film.locator(".word", has_text="t50"), film.locator("#inspector")
    word.hover()
    for token in inspector.locator(".token").first, inspector.locator(".token").last:
        expect(token).to_be_in_viewport(ratio=1)
    panel, place = inspector.bounding_box(), word.bounding_box()
    assert panel["y"] >= place["y"] + place["height"] or panel["y"] + panel["height"] <= place["y"] + 1


def test_the_inspector_goes_with_its_word(page, expect):
    page.get_by_role("link", name="Explorer").click()
    for leave in page.locator("#units .source").first.hover, lambda: page.get_by_label("Search").fill("nowhere"):
        page.locator("#units td:last-child .word", has_text="them").hover()
        expect(page.locator("#inspector")).to_be_visible()
        leave()
        expect(page.locator("#inspector")).to_be_hidden()


def test_a_large_heatmap_opens_at_its_word_with_labels_and_legend_in_view(film, expect):
    film.get_by_role("link", name="Explorer").click()
    film.locator(".word", has_text="t50").click()
    heatmap = film.locator("dialog")
    for selector in (
        "td[title='t50 → s140: 1.000']",
        "th:has-text('t50')",
        "th:has-text('s140')",
        ".corner",
        ".legend",
    ):
        expect(heatmap.locator(selector)).to_be_in_viewport(ratio=0.99)
    expect(heatmap.get_by_title("t0 → s0")).not_to_be_in_viewport()


def test_look_ahead_speakers_prompts_and_no_breaks(open_report, expect):
    window = {"translate": None, "_OTHER_": None, "▁Wer": 1, "_SAME_": None, "▁I": 0, "ch": 0, "_NEXT_": None}
    window |= {"▁Du": -1, "</s>": None}
    unit = record("a", "▁M e", text="Me") | {"source": list(window), "source_segment": list(window.values())}
    unit["attention"] = [[0, 0, 0.1, 0, 0.2, 0.3, 0, 0.4, 0]] * 3
    write_dump("film.jsonl", unit, record("▁Du", "▁You", text="You"))
    page = open_report("film.jsonl", "#explorer?word=me")
    expect(page.locator("#units .source div")).to_have_text(["Ich", "Du"])
    page.locator(".word").hover()
    expect(page.locator("#inspector .facts")).to_contain_text("external attention 50.0%")
    labels = ["1 unit earlier · another speaker · 0.10", "current unit · same speaker · 0.50", "1 unit later · 0.40"]
    expect(page.locator("#inspector .segment > small")).to_have_text([*labels, "markers · 0.00"])
    page.locator(".word").click()
    starts = page.locator(".chosen .starts").evaluate_all("(cells) => cells.map((cell) => cell.title)")
    assert starts == ["Me → _SAME_: 0.000", "Me → Du: 0.400"]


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
    expect(page.locator("#units .text")).to_have_text([f"{text} sie", f"{text} them", text])
    expect(page.locator("#units .pronoun")).to_have_text("sie")
    page.locator("#units .found").click()
    expect(page.locator("dialog th[scope=row]")).to_have_text([*text.split(), "</s>"])
    expect(page.locator("#units th").last).to_have_text("<b>")


def test_a_translation_that_its_words_do_not_spell_is_shown_with_them(open_report, expect):
    write_dump("film.jsonl", record("a", "Hello <unk> !", text="Hello Zoë!"))
    page = open_report("film.jsonl")
    expect(page.locator(".output .text")).to_have_text(["Hello Zoë!", "Hello <unk> !"])
