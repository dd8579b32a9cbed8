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

from tools.site.executing import notebooks

SITE = ROOT / "_docs"
PAGES = ["index.html"] + [
    f"{path.parent.name}/{path.stem}.html" for path in notebooks(ROOT / "nbs")
]
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH"),
    pytest.mark.skipif(not SITE.exists(), reason="needs make docs"),
]

LOOK = """() => {
  const all = query => [...document.querySelectorAll(query)], faults = [];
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
    for width in (390, 1300):
        page.set_viewport_size({"width": width, "height": 850})
        if width == 390 or folder:  # else widening it is enough, and quicker
            page.goto(home + name)
        faults += page.evaluate(LOOK)
        if folder:
            picture = Path(folder, str(width), f"{name}.png")
            page.screenshot(path=picture, full_page=True)
    for link in set(page.evaluate(LINKS)):
        address, anchor = map(unquote, urldefrag(link))
        if address.startswith(home):
            path = SITE / (address.removeprefix(home) or "index.html")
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
        "dead link",
        "leaves the site",
        "script error",
    } <= kinds


def test_search_finds_a_chapter(browser):
    page, home, _ = browser
    page.set_viewport_size({"width": 1300, "height": 850})
    page.goto(home)
    page.locator("#quarto-search button").first.click()
    page.keyboard.type("excess mass")
    expect(page.locator(".aa-Panel")).to_contain_text(
        "Ranking hypotheses", timeout=30_000
    )


def test_no_solution_is_published():
    labs = list(SITE.glob("labs/*.ipynb"))
    assert len(labs) == 6
    assert not any(
        re.search("SOLUTION|HIDDEN", lab.read_text("utf-8")) for lab in labs
    )
    for path in [*SITE.rglob("*.html"), SITE / "search.json"]:
        assert "ward_cost" not in path.read_text("utf-8")
