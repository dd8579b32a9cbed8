import csv
import io
import json
import os
import pickle

import numpy as np
import pytest
from films import EVEN, write_clock

from tsl_nb import Moment
from tsl_nb.videos import page
from tsl_nb.videos.editors import frame_of
from tsl_nb.videos.matches import Answer, Hit, Match, Searched
from tsl_nb.videos.results import Results, as_cell
from tsl_nb.videos.wording import clock

NAME = "film" if os.name == "nt" else "<i>film"  # Windows allows no tag


@pytest.fixture
def results(tmp_path):
    path = write_clock(tmp_path / f"{NAME}.ts", stamps=EVEN[::5])
    video = Searched(path, path.name, 12, [(2, 3.04)])
    answers = []
    for t, sentence in (
        (0, "=$5 and $6, é"),
        (3, "<b>text</b> stays {{ text }}"),
    ):
        moments = [Moment(t, t + 2, 0.9), Moment(8, 9, 0.6)]
        match = Match(video, [Hit.of(video, m) for m in moments], np.ones(12))
        answers.append(Answer(sentence, [match], 0.9, 0.5))
    return Results(answers, [video])


def test_times_read_as_on_a_player():
    times = [clock(t) for t in (5.24, 59.97, 3605)]
    assert times == ["0:05.2", "1:00.0", "1:00:05.0"]


def test_the_table_has_clock_times_and_what_is_missing(results):
    assert "0:08.0 to 0:09.0" in str(results)
    assert "missing (damaged or cut off): 2 to 3.04 s" in str(results)


def test_moments_can_go_to_another_process(results):
    again = pickle.loads(pickle.dumps(results))
    assert again == results and again[1][0].path == results[1][0].path


def test_json_lines_are_those_of_a_prediction_file(results):
    line = json.loads(results.json_lines().splitlines()[1])
    assert (line["qid"], line["vid"]) == (1, NAME)
    assert line["pred_relevant_windows"][1] == [8, 9, 0.6]


def test_csv_has_a_row_for_each_moment(results):
    data = io.BytesIO(results.csv().encode())
    rows = list(csv.DictReader(io.TextIOWrapper(data, "utf-8-sig")))
    assert results.csv()[0] == "\ufeff" and len(rows) == 4
    assert rows[1] == dict(
        video=f"{NAME}.ts",
        sentence="'=$5 and $6, é",
        start="8",
        end="9",
        score="0.6",
    )


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("@SUM(A1)", "'@SUM(A1)"),
        ("\t-2+A1", "' -2+A1"),
        ("a;=A1", "a;'=A1"),
        ("1/2", "'1/2"),
        ("2024-01-02.mp4", "2024-01-02.mp4"),
    ],
)
def test_text_stays_text_in_a_spreadsheet(text, cell):
    assert as_cell(text) == cell


def test_the_timeline_has_the_moments_end_to_end(results, tmp_path):
    results.save_timeline(path := tmp_path / "cuts.otio")
    pictures, sounds = json.loads(path.read_text())["tracks"]["children"]
    assert {c["OTIO_SCHEMA"] for c in sounds["children"]} == {"Gap.1"}
    seconds = [
        [t["value"] / t["rate"] for t in (r["start_time"], r["duration"])]
        for r in (clip["source_range"] for clip in pictures["children"])
    ]
    expected = [[0, 2], [8, 1], [3, 2], [8, 1]]
    np.testing.assert_allclose(seconds, expected, atol=0.05)
    url = pictures["children"][0]["media_reference"]["target_url"]
    assert path.from_uri(url).samefile(results[0][0].path)


def test_a_cameras_timecode_is_counted_in_frames():
    assert frame_of("01:00:00:05", 25) == 90_005
    assert frame_of("01:00:00;00", 29.97) == 107_892
    assert frame_of("noon", 25) == 0


def test_text_stays_text_on_the_page(results):
    html = results._repr_html_()
    assert "<b>" not in html and "<i>" not in html
    assert "&lt;b&gt;text&lt;/b&gt; stays {{ text }}" in html
    assert "<span>$</span>5" in html and "2 to 3.04 s" in html


def test_a_full_page_says_what_it_leaves_out(results, monkeypatch):
    monkeypatch.setattr(page, "MAX_PLAYERS", 2)
    monkeypatch.setattr(page, "MAX_SECONDS", 2)
    html = results.html(whole_page=True)
    assert html.count("<video") == html.count("holds its first 1 s") == 2
    assert html.count("Not in this page") == 2


def test_a_strip_keeps_a_short_peak():
    assert "V0.00" in page.outline(1.0 * (np.arange(100_000) == 777))


def test_no_form_says_where_the_video_is(results, tmp_path):
    results.save_html(path := tmp_path / "page.html")
    forms = [repr(results), results.csv(), results.json_lines()]
    for text in [*forms, path.read_text("utf-8")]:
        assert tmp_path.name not in text
    results[0][0].path.unlink()
    assert results._repr_html_() is None  # and not an error with its path
