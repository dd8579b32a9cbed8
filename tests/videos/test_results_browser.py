"""The page of results, in a real browser."""

import pytest
from films import write_clock
from playwright.sync_api import expect
from support import tsl

pytestmark = pytest.mark.slow
NASTY = '=the green <img src=x onerror="window.ran=1"> "bar", $5 & $6 Zoë'


def test_a_click_plays_a_moment_to_its_end(page, colours, footage, tmp_path):
    write_clock(footage / "loud.mkv", sound=(0, 12))  # it begins black
    more = ["--extractor", colours, "--all", "--html", tmp_path / "a.html"]
    tsl("locate", footage, NASTY, "the black", "the blue", *more)
    footage.move(tmp_path / "gone")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((tmp_path / "a.html").as_uri())
    expect(page.locator("h3")).to_have_text([NASTY, "the black", "the blue"])
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    loud = page.locator("section", has_text="loud.mkv").first
    loud.locator(".moment button").click()
    page.wait_for_function(
        "v => v.webkitAudioDecodedByteCount > 0 && !v.muted && !v.paused",
        arg=loud.locator("video").element_handle(),
    )
    green = page.locator("section").first
    green.locator(".strip button").click()
    expect(loud.locator("video")).to_have_js_property("paused", True)
    video = green.locator("video")
    expect(video).to_have_js_property("ended", True)
    assert video.evaluate("v => v.currentTime") == pytest.approx(4, abs=0.15)
    assert [url[:5] for url in requests if url[:5] != "data:"] == ["file:"]
