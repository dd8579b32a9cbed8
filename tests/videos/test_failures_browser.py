"""The page of failures, in a real browser."""

import json

import pytest
from playwright.sync_api import expect
from support import tsl

pytestmark = pytest.mark.slow
NASTY = 'the green <img src=x onerror="window.ran=1"> "bar" & {{ 1 }} Zoë'


def test_the_page_stands_alone_on_a_phone(page, footage, tmp_path):
    line = {"vid": "day 2/garden", "query": NASTY, "duration": 12}
    line |= {"relevant_windows": [[5, 9]], "pred_relevant_windows": [[0, 3]]}
    (both := tmp_path / "a.jsonl").write_text(json.dumps(line))
    more = ["--videos", footage, "--html", tmp_path / "a.html"]
    tsl("failures", both, "--annotations", both, *more)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((tmp_path / "a.html").as_uri())
    expect(page.locator("h3")).to_have_text([NASTY])
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    drawn = "[...document.images].filter(i => i.naturalWidth).length"
    assert page.evaluate(drawn) == 8
    strip, truth = (
        page.locator(part).bounding_box()
        for part in (".strip", ".strip .truth")
    )
    assert truth["width"] / strip["width"] == pytest.approx(4 / 12, abs=0.01)
    assert [url[:5] for url in requests if url[:5] != "data:"] == ["file:"]
