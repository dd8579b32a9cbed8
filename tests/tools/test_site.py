"""Every page of the built site, in a real browser. Run `make docs` first."""

import os
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urldefrag

import pytest
from playwright.sync_api import expect, sync_playwright
from support import CHROMIUM, ROOT

from tools.site.build import page_names

SITE = ROOT / "_docs"
PAGES = [f"{name}.html" for name in page_names(ROOT / "nbs")]
PHONE, DESKTOP = ({"width": width, "height": 850} for width in (390, 1300))
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH"),
    pytest.mark.skipif(not SITE.exists(), reason="needs make docs"),
]

LOOK = """async () => {
  const all = query => [...document.querySelectorAll(query)], faults = [];
  for (const fold of all("details")) fold.open = true;
  for (const fold of all(".callout-collapse")) fold.classList.add("show");
  if (all("math").length) await document.fonts.load("1em Maths");
  dispatchEvent(new Event("resize"));
  await Promise.all(all(".js-plotly-plot").map(plot => Plotly.Plots.resize(plot)));
  for (const math of all("main math:not(table math)")) {
    const line = math.parentElement.closest(".equation, p, li, div");
    const [inner, outer] = [math, line].map(e => e.getBoundingClientRect());
    const tall = line.matches(".equation") && line.scrollHeight > line.clientHeight + 1;
    if (tall || inner.left < outer.left - 1 || inner.right > outer.right + 1)
      faults.push(`equation cut off: ${math.textContent.slice(0, 60)}`);
  }
  for (const plot of all(".plot")) {
    const name = plot.getAttribute("aria-label");
    const marks = [...plot.querySelectorAll(".point, .js-line, .hm image")];
    if (!marks.some(mark => mark.getBoundingClientRect().width)) faults.push(`empty plot: ${name}`);
    if (!plot.querySelector(".xtitle")?.textContent || !name) faults.push(`unlabelled: ${name}`);
  }
  for (const image of all("main img"))
    if (!image.naturalWidth || !image.alt) faults.push("an image is broken, or has no text");
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
  const main = document.querySelector("main").cloneNode(true);
  main.querySelectorAll("pre, code, math, script, style, .plot, .shown").forEach(e => e.remove());
  const raw = main.textContent.match(/.{0,30}(\\$|\\\\[a-zA-Z(\\[]|:::|\\]\\().{0,30}/);
  if (raw) faults.push(`raw markup: ${raw[0]}`);
  return faults;
}"""


LINKS = "[...document.links].filter(a => !a.matches('.anchorjs-link')).map(a => a.href)"


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def browser():
    """A page, the site's address, and a list that collects what goes wrong."""
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(Quiet, directory=SITE)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    home, faults = f"http://127.0.0.1:{server.server_port}/", []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()

        def note_request(request):
            if not request.url.startswith((home, "data:", "blob:")):
                faults.append(f"leaves the site: {request.url}")

        def note_response(response):
            if response.status >= 400 and "favicon" not in response.url:
                faults.append(f"missing: {response.url}")

        page.on("request", note_request)
        page.on("response", note_response)
        page.on(
            "pageerror", lambda error: faults.append(f"script error: {error}")
        )
        yield page, home, faults
    server.shutdown()


def faults_of(browser, name):
    page, home, faults = browser
    faults.clear()
    folder = os.environ.get("TSL_SCREENSHOTS")
    for size in (PHONE, DESKTOP):
        page.set_viewport_size(size)
        if size is PHONE or folder:  # else widening it is enough, and quicker
            page.goto(home + name)
        faults += page.evaluate(LOOK)
        if folder:
            picture = Path(folder, str(size["width"]), f"{name}.png")
            page.screenshot(path=picture, full_page=True)
    for link in set(page.evaluate(LINKS)):
        address, anchor = map(unquote, urldefrag(link))
        if address.startswith(home):
            target = address.removeprefix(home) or "index.html"
            path = SITE / target
            if target in PAGES and not path.exists():
                continue  # not built this time, which its own test reports
            if not path.is_file() or (
                anchor and f'id="{anchor}"' not in path.read_text("utf-8")
            ):
                faults.append(f"dead link: {link}")
    return faults


@pytest.mark.parametrize("name", PAGES)
def test_page(browser, name):
    assert faults_of(browser, name) == []
    assert f'{name}"' in (SITE / "index.html").read_text(
        "utf-8"
    )  # in the sidebar


def test_the_look_at_a_page_can_fail(browser):
    page, home, _ = browser
    broken = r"""<main>$\frac12$ <div class=plot></div><a href=gone.html>a</a>
        <p style="width:1px"><math><mi>long</mi></math></p><p style="width:500px">a</p>
        <img src=http://127.0.0.1:1/a.png><script>oops()</script></main>"""
    page.route("http://127.0.0.1:1/*", lambda route: route.abort())
    page.route(
        home + "broken",
        lambda route: route.fulfill(body=broken, content_type="text/html"),
    )
    kinds = {fault.partition(":")[0] for fault in faults_of(browser, "broken")}
    page.unroute_all()
    assert {
        "raw markup",
        "empty plot",
        "equation cut off",
        "the page scrolls sideways",
        "dead link",
        "leaves the site",
        "script error",
    } <= kinds


@pytest.fixture
def visit(browser):
    """Opens a page."""
    page, home, _ = browser

    def visit(name="", size=DESKTOP):
        page.set_viewport_size(size)
        page.goto(home + name)
        return page

    yield visit
    page.evaluate("localStorage.clear()")  # the chosen theme
    page.emulate_media(color_scheme="light")


def test_search_puts_the_right_page_first(visit):
    page = visit()
    page.locator("#quarto-search button").first.click()
    for words, (place, title) in {
        "learning_rate": ("settings.*#name-learning_rate", "Every setting"),
        "crop": ("settings.*#name-crop", "Every setting"),
        "features": ("settings.*#name-features", "Every setting"),
        "tsl score": ("reference.*#name-tsl-score", "Reference"),
        "tsl locate": ("reference.*#name-tsl-locate", "Reference"),
        "predict": ("reference.*#name-tsl-predict", "Reference"),
        "Eq. 10": ("#cell-", "APGN Eq. 10"),
        "eq 1": ("#cell-", "APGN Eq. 1"),
        "equation 14": ("11_losses.*#cell-", "APGN Eq. 14"),
        "MHST Eq. 7": ("17_losses.*#cell-", "MHST Eq. 7"),
        "union": ("02_scores", "Spans and scores"),
    }.items():
        page.locator(".aa-Input").fill(words)
        first = page.locator(".aa-Panel a").first
        # A link holds its query, which tells it from the last query's.
        link = re.compile(f"^(?=.*q={words}#).*{place}")
        expect(first).to_have_attribute("href", link, timeout=30_000)
        expect(first.locator(".search-result-title")).to_have_text(title)


@pytest.mark.parametrize("size", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_the_home_page_opens_on_a_result(visit, size):
    page = visit(size=size)
    plot = page.locator(".plot").first
    expect(plot).to_contain_text("15 to 19 s")
    expect(plot).to_be_in_viewport(ratio=1)
    first_words = page.locator("main > p").first
    assert plot.bounding_box()["y"] < first_words.bounding_box()["y"]


def test_equations_are_drawn_in_the_maths_font(visit):
    page = visit("1_task/02_scores.html")
    page.evaluate("document.fonts.load('1em Maths')")
    page.locator("mfrac").first.screenshot()  # waits until it is painted
    tools = page.context.new_cdp_session(page)
    root = tools.send("DOM.getDocument")["root"]["nodeId"]
    tools.send("CSS.enable")
    node = tools.send("DOM.querySelector", {"nodeId": root, "selector": "mi"})
    (font,) = tools.send("CSS.getPlatformFontsForNode", node)["fonts"]
    assert (font["familyName"], font["isCustomFont"]) == (
        "STIX Two Math",
        True,
    )


def test_code_needs_no_scrolling_in_a_small_window(visit):
    page = visit("1_task/02_scores.html", size={"width": 1000, "height": 800})
    hidden = "all => all.map(code => code.scrollWidth - code.clientWidth)"
    assert (
        max(page.locator("main pre, div.sourceCode").evaluate_all(hidden)) <= 1
    )


def test_an_answer_is_folded_until_it_is_asked_for(visit):
    page = visit("1_task/02_scores.html", size=PHONE)
    answer = page.get_by_text("a longer answer is safer")
    expect(answer).to_be_hidden()
    page.locator(".callout-tip .callout-header").first.click()
    expect(answer).to_be_visible()


def brightness(page, selector, colour):
    """From 0 to 255, of an element's colour."""
    value = page.locator(selector).first.evaluate(
        f"element => getComputedStyle(element).{colour}"
    )
    return sum(map(int, re.findall(r"\d+", value)[:3])) / 3


def test_the_dark_theme_takes_in_the_plots_and_their_sliders(visit):
    page = visit()
    assert brightness(page, ".xtitle", "fill") < 100
    page.locator(".quarto-color-scheme-toggle").first.click()
    expect(page.locator(".xtitle")).to_have_css("fill", "rgb(222, 226, 230)")
    assert brightness(page, "body", "backgroundColor") < 50
    assert brightness(page, ".slider-label", "fill") > 200
    expect(page.locator(".main-svg").first).to_have_css(
        "background-color", "rgba(0, 0, 0, 0)"
    )

    shown = "plot => plot.layout.images[0].source"
    before = page.locator(".plot").evaluate(shown)
    page.locator(".slider-rail-touch-rect").click(position={"x": 2, "y": 5})
    expect(page.locator(".plot")).to_contain_text("The frame at 0.5 s")
    assert page.locator(".plot").evaluate(shown) != before


def test_a_reader_who_prefers_dark_gets_it_at_once(browser, visit):
    browser[0].emulate_media(color_scheme="dark")
    page = visit("1_task/02_scores.html")
    expect(page.locator(".xtitle").first).to_have_css(
        "fill", "rgb(222, 226, 230)"
    )
    assert brightness(page, "body", "backgroundColor") < 50
    for text in (
        "pre.sourceCode code",
        "pre.printed",
        "summary",
        ".nav-page a",
    ):
        assert brightness(page, text, "color") > 150, text
    # A diagram's own styles follow this.
    expect(page.locator("html")).to_have_css("color-scheme", "dark")


def test_no_solution_is_published():
    labs = list(SITE.glob("labs/*.ipynb"))
    assert len(labs) == 6
    assert not any(
        re.search("SOLUTION|HIDDEN", lab.read_text("utf-8")) for lab in labs
    )
    for path in [*SITE.rglob("*.html"), SITE / "search.json"]:
        assert "ward_cost" not in path.read_text("utf-8")
