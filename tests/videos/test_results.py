import json
import os

import pytest
from films import EVEN, write_clock

from tsl_nb import Moment
from tsl_nb.videos.results import Results, clock

NAME = "film" if os.name == "nt" else "<i>film"  # Windows allows no tag


@pytest.fixture
def results(tmp_path):
    path = write_clock(tmp_path / f"{NAME}.ts", stamps=EVEN[::5])
    moments = [[Moment(t, t + 2, 0.9), Moment(8, 9, 0.1)] for t in (0, 3)]
    sentences = ["$5 and $6", "<b>text</b> stays {{ text }}"]
    return Results(path, 12, sentences, moments, [(2, 3.04)])


def test_times_read_as_on_a_player():
    times = [clock(t) for t in (5.24, 59.97, 3605)]
    assert times == ["0:05.2", "1:00.0", "1:00:05.0"]


def test_the_table_has_clock_times_and_what_is_missing(results):
    assert "0:08.0 to 0:09.0" in str(results)
    assert "missing (damaged or cut off): 2 to 3.04 s" in str(results)


def test_json_lines_are_those_of_a_prediction_file(results):
    line = json.loads(results.json_lines().splitlines()[1])
    assert (line["qid"], line["vid"]) == (1, NAME)
    assert line["pred_relevant_windows"][1] == [8, 9, 0.1]


def test_text_stays_text_on_the_page(results):
    page = results._repr_html_()
    assert "<b>" not in page and "<i>" not in page
    assert "&lt;b&gt;text&lt;/b&gt; stays {{ text }}" in page
    assert "<span>$</span>5" in page and "2 to 3.04 s" in page


def test_no_form_says_where_the_video_is(results, tmp_path):
    results.save_html(page := tmp_path / "page.html")
    forms = [repr(results), results._repr_html_(), results.json_lines()]
    for text in [*forms, page.read_text()]:
        assert tmp_path.name not in text
    results.video.unlink()
    assert results._repr_html_() is None  # and not an error with its path
