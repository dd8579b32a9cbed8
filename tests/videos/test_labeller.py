"""The kernel's half of the widget. These tests play the page's part."""

import stat

import pytest
from support import posix

from tsl_nb.videos import labeller
from tsl_nb.videos.labeller import Labeller
from tsl_nb.videos.toys import toy_video


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    for name in ("a.mp4", "b.mp4"):
        toy_video(folder / name, acts=1)
    (folder / "notes.csv").write_text("private")
    return folder


@pytest.fixture
def widget(videos, tmp_path):
    return Labeller(videos, tmp_path / "train.csv")


def ask(widget, do, video="b.mp4", **more):
    return widget.answer({"do": do, "video": video, **more})[0]


def reopened_at(widget, videos):
    place = ask(Labeller(videos, widget.table.path), "start")["place"]
    return place["video"], place["time"]


def test_adding_refusing_and_undoing(widget):
    for sentence in ("it hops", "a slip"):
        reply = ask(widget, "add", sentence=sentence, time=1.5)
        assert reply["news"] == f"Saved “{sentence}” at 0:01.5 of b.mp4."
    reply = ask(widget, "add", sentence="...", time=1.5)
    assert "no words" in reply["error"] and "news" not in reply
    (label,) = ask(widget, "undo")["labels"]
    assert (label["time"], label["text"]) == (1.5, "0:01.5  it hops")


def test_it_reopens_at_the_bookmark_or_else_the_last_label(widget, videos):
    assert reopened_at(widget, videos) == ("a.mp4", 0)
    ask(widget, "add", sentence="it hops", time=1.5)
    assert reopened_at(widget, videos) == ("b.mp4", 1.5)
    ask(widget, "bookmark", "a.mp4", time=0.75)
    assert reopened_at(widget, videos) == ("a.mp4", 0.75)
    for spoilt in ("", "[]", '{"video": "gone.mp4", "time": 1}'):
        widget.bookmark.write_text(spoilt)
        assert reopened_at(widget, videos) == ("b.mp4", 1.5)


@posix
def test_the_bookmark_is_as_private_as_the_labels(widget):
    ask(widget, "bookmark", time=1)
    widget.table.path.chmod(0o600)
    ask(widget, "bookmark", time=2)
    assert stat.S_IMODE(widget.bookmark.stat().st_mode) == 0o600


def test_a_video_comes_in_pieces(widget, videos, monkeypatch):
    data = (videos / "b.mp4").read_bytes()
    monkeypatch.setattr(labeller, "PIECE", len(data) - 1)
    request = {"do": "piece", "video": "b.mp4"}
    replies = [widget.answer(request | {"number": n}) for n in (0, 1)]
    assert [reply["more"] for reply, _ in replies] == [True, False]
    assert b"".join(piece for _, (piece,) in replies) == data


def test_only_the_folders_videos_are_served(widget):
    request = {"do": "piece", "video": "notes.csv", "number": 0}
    reply, pieces = widget.answer(request)
    assert pieces == [] and "not one of the videos" in reply["error"]
