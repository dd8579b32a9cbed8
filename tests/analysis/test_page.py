"""The frames on the page of failures."""

import base64
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
from films import shown_time, write_clock
from PIL import Image

from tsl_nb import failures
from tsl_nb.videos.notes import Note, Source, save_features


def page_of(found, path, videos=None):
    found.save_html(path, videos)
    return path.read_text("utf-8")


def times_on(page):
    """What the page's frames of `write_clock` say."""
    pictures = map(base64.b64decode, re.findall(r'base64,([^"]+)', page))
    return [shown_time(Image.open(io.BytesIO(data))) for data in pictures]


def test_frames_are_of_the_nearest_truth_and_of_the_answer(write, tmp_path):
    videos = tmp_path / "videos"
    videos.mkdir()
    write_clock(videos / "good.mp4")
    write_clock(videos / "cut.mp4", stamps=np.arange(0, 3, 0.1))
    write_clock(tmp_path / "outside.mp4")
    (videos / "broken.mp4").write_text("no video")
    names = ["good", "cut", "broken", "../outside"]
    rows = [(name, "a clock", [[0, 1], [2, 6]]) for name in names]
    truth = write("truth.jsonl", rows, "relevant_windows", duration=12)
    answers = write(
        "a.jsonl", [(name, "a clock", [[8, 12]]) for name in names]
    )
    found = failures(answers, annotations=truth, worst=4)
    page = page_of(found, tmp_path / "a.html", videos)
    expected = [2.5, 3.5, 4.5, 5.5, 8.5, 9.5, 10.5, 11.5]
    assert times_on(page) == pytest.approx(expected, abs=0.3)
    assert (
        "cut.mp4 lasts 3.0 s" in page and "broken.mp4: cannot be read" in page
    )
    assert "1 of the 4 cases" in page and str(tmp_path) not in page


def test_extracted_features_lead_to_their_video(project, write, tmp_path):
    target = Path("data/features/test0.npy")
    features = np.load(target)
    seconds = len(features) + 0.5
    video = write_clock(Path("film.mp4"), stamps=np.arange(0, seconds, 0.1))
    note = Note(duration=seconds, source=Source.of(video, target, None))
    save_features(target, features, note)
    silence = write("a.jsonl", [("test0", first_sentence(), [])])
    found = failures(silence, dataset="data", worst=1)
    assert len(times_on(page_of(found, tmp_path / "a.html"))) == 4
    write_clock(video)  # another film, under that name
    assert not times_on(page_of(found, tmp_path / "a.html"))


def first_sentence():
    entries = json.loads(Path("data/test.json").read_text())
    return entries["test0"]["sentences"][0]
