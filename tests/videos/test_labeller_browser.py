"""The labelling widget and the pages of results, in a real browser."""

import nbformat
import pytest
from playwright.sync_api import expect

from tsl_nb.data.annotations import read_annotations
from tsl_nb.videos.toys import toy_video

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


def test_labelling_and_playing_in_jupyterlab(page, lab, tmp_path):
    (tmp_path / "videos").mkdir()
    toy_video(tmp_path / "videos/007.mp4")
    toy_video(tmp_path / "videos/second.mov")  # needs a copy to play
    sources = [
        "from tsl_nb import Labeller, Moment\nLabeller('videos', 'mine/train.csv')",
        "Labeller('videos', 'mine/train.csv')",
        "from pathlib import Path\nfrom tsl_nb.videos.results import Results\n"
        f"Results(Path('videos/007.mp4'), 12, [{NASTY!r}], "
        "[[Moment(6.5, 9, 0.8), Moment(1, 3, 0.1)]])",
    ]
    book = nbformat.v4.new_notebook(
        cells=list(map(nbformat.v4.new_code_cell, sources))
    )
    book.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(book, tmp_path / "label.ipynb")
    page.goto(lab.format("label.ipynb"))
    expect(page.locator(".jp-StatusBar-Widget")).to_contain_text("Idle")

    def run_cell(number):
        page.locator(".jp-CodeCell .jp-InputArea-editor").nth(number).click()
        page.keyboard.press("Control+Enter")
        return page.locator(".jp-CodeCell").nth(number)

    def label(widget, sentence, at):
        expect(widget.get_by_label("Sentence")).to_be_enabled()
        widget.locator("video").evaluate(f"v => {{ v.currentTime = {at} }}")
        widget.get_by_label("Sentence").press_sequentially(sentence)
        page.keyboard.press("Enter")
        expect(widget.locator("li").first).to_contain_text(sentence)

    def saved():
        records = read_annotations(tmp_path / "mine/train.csv")
        return [(r.key, r.sentence, r.frame) for r in records]

    first = run_cell(0)
    label(first, "a bar hops", 2.5)
    first.get_by_text("Next video").click()
    label(first, NASTY, 4.25)
    label(first, "a slip", 1)
    expected = [("007", "a bar hops", 2.5), ("second", NASTY, 4.25)]
    assert saved() == [*expected, ("second", "a slip", 1)]
    assert "\"'=the" in (tmp_path / "mine/train.csv").read_text("utf-8")
    page.screenshot(path=tmp_path / "labeller.png")

    reopened = run_cell(1)
    expect(reopened.locator("li")).to_have_count(2)
    reopened.get_by_text("Undo last label").click()
    expect(reopened.locator("li")).to_have_count(1)
    assert saved() == expected
    reopened.locator("li").click()
    assert seconds(reopened.locator("video")) == 4.25

    expect(run_cell(2).locator("h3")).to_have_text(NASTY)
    click_moment(page, 0, start=6.5)
