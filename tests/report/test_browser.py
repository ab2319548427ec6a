import os
import re
import shutil

import pytest
from report.cases import CASES, HOSTILE, LONG, case, plan

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")]

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"  # noqa: E501
FLAWS = """() => {
    const flaws = [], width = document.documentElement.clientWidth;
    if (document.documentElement.scrollWidth > width) flaws.push("scrolls sideways");
    for (const each of document.querySelectorAll(".ticks span, .area span, .legend li, .intervals td, h1")) {
        const box = each.getBoundingClientRect();
        if (box.left < 0 || box.right > width) flaws.push("off the screen: " + each.textContent);
        if (parseFloat(getComputedStyle(each).fontSize) < 12) flaws.push("too small: " + each.textContent);
    }
    for (const each of document.querySelectorAll(".ticks span + span"))
        if (each.getBoundingClientRect().left < each.previousSibling.getBoundingClientRect().right)
            flaws.push("overlaps: " + each.textContent);
    return flaws;
}"""


@pytest.fixture(scope="module")
def tab():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        root = hasattr(os, "geteuid") and os.geteuid() == 0
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=QUIET.split(), chromium_sandbox=not root
        )
        # The page's own policy is set aside, so that these tests see what it would hide.
        yield browser.new_page(bypass_csp=True)
        browser.close()


@pytest.fixture
def visit(tab, tmp_path):
    path, events = tmp_path / "report.html", []
    listeners = {
        "request": lambda request: events.append(request.url),
        "dialog": lambda dialog: (events.append("a script ran"), dialog.dismiss()),
        "pageerror": lambda error: events.append(str(error)),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def visit(result, width=375):
        result.report(path)
        tab.set_viewport_size({"width": width, "height": 700})
        tab.goto(path.as_uri())
        return tab

    yield visit
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert events == [path.as_uri()]
    assert tab.locator("script, img, iframe, [onerror]").count() == 0


@pytest.mark.parametrize("name", [*CASES, "plan"])
def test_pages_fit_a_phone_and_a_desk(visit, name):
    tab = visit(plan() if name == "plan" else case(name))
    assert tab.inner_text("h1").startswith("With 4 arms, htg needs" if name == "plan" else case(name).verdict)
    if name == "sequential":
        tab.click("summary")
    assert tab.evaluate(FLAWS) == []
    tab.set_viewport_size({"width": 760, "height": 700})
    assert tab.evaluate(FLAWS) == []


def test_hostile_names_are_shown_as_typed(visit):
    tab = visit(case("hostile"))
    assert sorted(tab.locator("section:first-of-type tbody th").all_inner_texts()) == sorted(HOSTILE)
    assert tab.title() == "Certified: arm '<script>' has a mean above 0."
    assert {"_hidden", "$x^$", "<script>"} <= set(tab.locator(".legend bdi").all_inner_texts())


def test_long_and_foreign_names_are_whole_and_controls_are_spelt_out(visit):
    names = visit(case("long")).locator("section:first-of-type tbody th").all_inner_texts()
    assert set(names) == {LONG[0], f"{LONG[1]} (control)", *LONG[2:4], "a\\x1b[31m\\u202eb"}


def test_an_interval_is_drawn_on_its_side_of_the_target(visit):
    tab = visit(case("below"), 1000)
    line = tab.locator(".strip .mark").first.bounding_box()["x"]
    good, bad = (each.bounding_box() for each in tab.locator(".interval").all())
    assert good["x"] + good["width"] < line < bad["x"]


def test_the_parts_come_in_order_and_warnings_before_them(visit):
    tab = visit(case("dropped"))
    assert tab.locator("h2").all_inner_texts() == ["Arms", "For the analyst", "Allocation", "Evidence", "Design"]
    assert tab.locator("main > .warning").all_inner_texts() == [f"Warning: {w}" for w in case("dropped").warnings]
    assert "Sample-ratio mismatch" in tab.inner_text(".warning")


def test_five_thousand_arms_are_all_listed_but_print_on_a_few_sheets(visit):
    tab = visit(case("many"), 1000)
    assert tab.locator("section:first-of-type tbody th").count() == 5000
    assert len(re.findall(rb"/Type /Page\b", tab.pdf(format="A4"))) in (2, 3)


def test_a_notebook_fragment_is_inert_and_leaves_its_neighbours_alone(tab):
    tab.goto("about:blank")
    style = "JSON.stringify({...getComputedStyle(document.querySelector('#other p'))})"
    neighbour = "<table id=other><tr><td><p>text</p></td></tr></table>"
    tab.set_content(neighbour)
    before = tab.evaluate(style)
    tab.set_content(neighbour + case("hostile")._repr_html_())
    assert tab.evaluate(style) == before
    assert sorted(tab.locator(".surearm tbody th").all_inner_texts()) == sorted(HOSTILE)
    assert tab.locator("script, img").count() == 0
