"""The page of results, in a real browser."""

import json

import pytest
from playwright.sync_api import expect
from support import tsl

from tsl_nb.videos.toys import toy_model, toy_video

pytestmark = pytest.mark.slow
NASTY = '=the <img src=x onerror="window.ran=1"> "bar", $5 & $6 Zoë'


def seconds(video):
    return video.evaluate("v => { v.pause(); return v.currentTime }")


def click_moment(page, number, start):
    video = page.locator(".tsl video")
    page.wait_for_function("document.querySelector('.tsl video').readyState")
    video.evaluate("v => { v.playbackRate = 0 }")
    page.locator(".tsl .card").nth(number).click()
    assert seconds(video) == pytest.approx(start, abs=0.01)


def test_the_saved_page_needs_nothing_else(page, tmp_path):
    toy_video(film := tmp_path / "film.mp4")
    more = ["--extractor", toy_model(tmp_path / "model"), "--json"]
    lines = tsl(
        "locate", film, "the bar", NASTY, *more, "--html", tmp_path / "a.html"
    )
    film.unlink()
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "a.html").as_uri())
    expect(page.locator("h3")).to_have_text(["the bar", NASTY])
    assert page.evaluate("[...document.images].every(i => i.naturalWidth)")
    windows = json.loads(lines.splitlines()[0])["pred_relevant_windows"]
    for number in (0, 1):
        click_moment(page, number, windows[number][0])
    assert [url[:5] for url in requests if url[:5] != "data:"] == ["file:"]
