"""Each video is embedded once, whatever happens to its file or to the process."""

import io
import os
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from films import EVEN, spoil, write_clock
from numpy.testing import assert_allclose, assert_array_equal
from support import posix

from tsl_nb import extract
from tsl_nb.data.cache import clear
from tsl_nb.data.features import open_store
from tsl_nb.data.towers import Towers
from tsl_nb.videos import progress, store
from tsl_nb.videos.embedding import open_extractor
from tsl_nb.videos.store import features_of, footage_of
from tsl_nb.videos.toys import toy_model


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return toy_model(tmp_path_factory.mktemp("model"))


@pytest.fixture
def using(model):
    return open_extractor({}, model, 1, "cpu")


@pytest.fixture(autouse=True)
def cached(tmp_path, monkeypatch):
    monkeypatch.setenv("TSL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


class Spy:
    """Counts the frames embedded, and calls `hook` before each batch."""

    frames, hook = 0, staticmethod(lambda: None)


@pytest.fixture
def spy(monkeypatch):
    spy, images = Spy(), Towers.images

    def counted(towers, pictures):
        spy.hook()
        spy.frames += len(pictures)
        return images(towers, pictures)

    monkeypatch.setattr(Towers, "images", counted)
    return spy


def film(path, seconds=3):
    """Every second of it looks different."""
    path.parent.mkdir(exist_ok=True)
    return write_clock(path, stamps=EVEN[: 10 * seconds])


def test_a_move_a_new_name_and_a_copy_embed_nothing(using, spy, tmp_path):
    first, _ = features_of(path := film(tmp_path / "old/a.mp4"), *using)
    moved = path.parent.move(tmp_path / "new") / "a.mp4"
    copy = moved.copy(tmp_path / "copy.mp4")
    renamed = moved.copy(tmp_path / "b.mp4").move(tmp_path / "c.mp4")
    footage = footage_of([renamed, moved, copy], *using)
    assert list(footage.features) == [renamed, moved, copy] and spy.frames == 3
    for features in footage.features.values():
        assert features.dtype == np.float16
        assert_array_equal(features, first)


def test_a_known_file_is_not_read_through(using, tmp_path, monkeypatch):
    features_of(path := film(tmp_path / "a.mp4"), *using)
    monkeypatch.delattr(store, "checksum")
    monkeypatch.delattr(store, "probe")
    assert footage_of([path], *using).notes[path].duration == pytest.approx(3)


def test_another_rate_or_model_has_its_own_rows(using, model, tmp_path):
    first, _ = features_of(path := film(tmp_path / "a.mp4"), *using)
    assert len(features_of(path, *open_extractor({}, model, 2, "cpu"))[0]) == 6
    other = open_extractor({}, toy_model(tmp_path / "other", 1), 1, "cpu")
    assert not np.allclose(features_of(path, *other)[0], first, atol=0.01)


def test_extract_and_search_share_their_work(using, model, spy, tmp_path):
    searched, _ = features_of(film(tmp_path / "videos/a.mp4"), *using)
    other = film(tmp_path / "videos/b.mp4", 2)
    extract(tmp_path / "videos", tmp_path / "out", model)
    features_of(other, *using)
    assert spy.frames == 3 + 2
    stored = np.load(tmp_path / "out/a.npy")
    assert stored.dtype == np.float32 and (stored == searched).all()


def test_extract_needs_no_cache_to_know_a_renamed_video(
    model, spy, cached, tmp_path
):
    extract(path := film(tmp_path / "a.mp4"), out := tmp_path / "out", model)
    shutil.rmtree(cached)
    assert extract(path.move(tmp_path / "b.mp4"), out).done == ["b.mp4"]
    assert spy.frames == 3
    assert_array_equal(open_store(out).read("a"), open_store(out).read("b"))
    assert extract(tmp_path / "b.mp4", out).skipped == ["b.mp4"]


@posix
def test_unreadable_files_are_named_and_stop_nothing(using, tmp_path, capfd):
    bad = [tmp_path / f"{name}.mp4" for name in ("text", "gone", "pipe")]
    bad[0].write_text("not a video")
    os.mkfifo(bad[2])
    footage = footage_of([*bad, good := film(tmp_path / "a.mp4")], *using)
    assert list(footage.features) == [good] and list(footage.failed) == bad
    said = capfd.readouterr().err
    assert all(f"skipped {path}: cannot be read" in said for path in bad)


class Killed(BaseException):
    """Nothing catches it, so nothing is saved on the way out."""


@pytest.mark.parametrize(
    ("name", "stop"), [("a.mp4", Killed), ("a.ts", KeyboardInterrupt)]
)
@pytest.mark.parametrize("command", ["locate", "extract"])
def test_an_interrupted_video_goes_on_where_it_stopped(
    using, model, spy, cached, tmp_path, monkeypatch, command, name, stop
):
    def run():
        if command == "locate":
            features, note = features_of(path, *using)
            return features, note.missing
        missing = extract(path, tmp_path / "out", model).missing[name]
        return np.load(tmp_path / "out/a.npy"), missing

    def interrupt():
        if spy.frames == 8:
            raise stop

    path = spoil(film(tmp_path / name, 12), 1, 2)
    whole, note = features_of(path, *using)
    clear(cached)
    needed, spy.frames, spy.hook = spy.frames, 0, interrupt
    monkeypatch.setattr(store, "SAVE_EVERY", 0 if stop is Killed else 1e9)
    with pytest.raises(stop):
        run()
    spy.hook = Spy.hook
    features, missing = run()
    assert spy.frames == needed > 8 and missing == note.missing != []
    assert_allclose(features, whole, atol=1e-3)
    assert len(list(cached.rglob("*.rows"))) == 1


def test_a_video_that_changes_meanwhile_is_not_stored(
    using, spy, cached, tmp_path
):
    def grow():
        with path.open("ab") as file:
            file.write(bytes(188))

    path, spy.hook = film(tmp_path / "a.ts"), grow
    assert len(features_of(path, *using)[0]) == 3
    assert not any(cached.rglob("*.rows"))
    spy.hook = path.touch  # a new date is no change
    features_of(path, *using)
    assert any(cached.rglob("*.rows"))


DAMAGE = {
    "cut": lambda data: data[:200],
    "empty": lambda data: b"",
    "one bit": lambda data: data[:300] + bytes([data[300] ^ 1]) + data[301:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_is_made_again(using, spy, cached, tmp_path, damage):
    first, _ = features_of(path := film(tmp_path / "a.mp4"), *using)
    for file in [*cached.rglob("*.rows"), *cached.rglob("names.txt")]:
        file.write_bytes(DAMAGE[damage](file.read_bytes().ljust(301, b"\xff")))
    assert_allclose(features_of(path, *using)[0], first, atol=1e-3)
    assert spy.frames == 6


def test_the_least_recently_used_video_gives_way(
    using, spy, cached, tmp_path, monkeypatch
):
    a, b, c = (film(tmp_path / f"{n}.mp4", n) for n in (2, 3, 1))
    footage_of([a, b], *using)
    files = list(cached.rglob("*.rows"))
    for file in files:
        os.utime(file, (1, 1))
    room = sum(file.stat().st_size for file in files)
    monkeypatch.setattr(store, "size_limit", lambda: 2 * room)
    footage_of([a, c], *using)
    footage_of([a, c], *using)
    assert spy.frames == 2 + 3 + 1
    footage_of([b], *using)
    assert spy.frames == 2 + 3 + 1 + 3


def test_one_bar_counts_the_work_that_is_left(tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "terminal", io.StringIO)
    a, b = film(tmp_path / "a.mp4", 4), film(tmp_path / "b.mp4", 2)
    with closing(progress.Progress([a, b, Path("gone")], 2)) as shown:
        assert shown.bar.total == 8 + 4
        with shown.working_on(a):
            shown.expect(a, 4)  # half was done before
            shown.advance(a, 4)
        line = str(shown.bar)
        assert "video 1 of 3  50%" in line and line.endswith(" left")
        with shown.working_on(b):
            pass  # a copy of a known video
        assert shown.bar.n == shown.bar.total == 4
