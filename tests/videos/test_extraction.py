"""Features are never stale, mixed, overwritten or lost."""

import json
import os
import shutil
from unittest.mock import patch

import numpy as np
import pytest
from films import EVEN, cut_off, join, spoil, write_clock
from support import edit_json, linux, posix

from tsl_nb import InputError, extract
from tsl_nb.base.ids import video_key
from tsl_nb.data.features import open_store
from tsl_nb.data.towers import Towers
from tsl_nb.videos.toys import toy_model, toy_video


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return toy_model(tmp_path_factory.mktemp("model"))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def film(path, level=0):
    """Three seconds of one grey. All such films have one size and one date."""
    path.parent.mkdir(parents=True, exist_ok=True)
    frame = b"FRAME\n" + bytes([20 + 60 * level]) * 256 + b"\x80" * 128
    path.write_bytes(b"YUV4MPEG2 W16 H16 F2:1 C420jpeg\n" + frame * 6)
    os.utime(path, ns=(10**18, 10**18))
    return path


def as_older_versions_left(out):
    def older(note):
        note["source"] = {k: note["source"][k] for k in ("size", "modified")}
        del note["checksum"], note["missing"]

    for path in out.glob("*.video.json"):
        edit_json(path, older)


def set_aside(out):
    return [path.read_bytes() for path in out.glob(".replaced/*/*.npy.old")]


def test_a_second_call_redoes_only_what_has_changed(model, tmp_path, out):
    (videos := tmp_path / "videos").mkdir()
    said = toy_video(videos / "a.mp4", acts=2)
    toy_video(videos / "c.mp4", acts=2)
    (videos / "b.mp4").write_text("not a video")
    first = extract(videos, out, model, fps=2)
    assert first.done == ["a.mp4", "c.mp4"] and list(first.failed) == ["b.mp4"]
    toy_video(videos / "c.mp4", acts=1)
    second = extract(videos, out)
    assert (second.skipped, second.done) == (["a.mp4"], ["c.mp4"])
    with pytest.raises(InputError, match=r"its fps is 1\.0, but .* with 2\.0"):
        extract(videos, out, fps=1)
    store = open_store(out)
    rows = len(store.read("a"))
    assert rows == round(2 * store.duration("a")) == said[-1].end // 3


def test_features_of_two_models_never_mix(model, tmp_path, out):
    extract(path := film(tmp_path / "film.y4m"), out, model)
    saved = json.loads((out / "extractor.json").read_text())
    own = json.loads((model / "preprocessor_config.json").read_text())
    names = ["size", "resample", "rescale_factor", "image_mean", "image_std"]
    assert all(saved["preprocessing"][name] == own[name] for name in names)
    assert saved["fps"] == 1

    moved = shutil.copytree(model, tmp_path / "moved")
    assert extract(path, out, moved).skipped == ["film.y4m"]
    with pytest.raises(InputError, match="weights are not those"):
        extract(path, out, toy_model(tmp_path / "other", seed=1))
    (out / "extractor.json").unlink()
    with pytest.raises(InputError, match="made elsewhere"):
        extract(path, out, model)


@pytest.mark.parametrize("monday", ["stays", "is gone", "has a copy"])
def test_another_video_of_the_same_name_size_and_date_takes_nothing(
    model, tmp_path, out, monday
):
    for level, day in enumerate(["monday", "tuesday"]):
        film(tmp_path / day / "clip.y4m", level)
        if monday != "is gone":
            film(tmp_path / day / "intro.y4m")
    extract(tmp_path / "monday", out, model)
    before = (out / "clip.npy").read_bytes()
    if monday == "is gone":
        shutil.rmtree(tmp_path / "monday")
    if monday == "has a copy":
        extract(film(tmp_path / "tuesday/clip.y4m"), out)
        film(tmp_path / "tuesday/clip.y4m", 1)
    failed = extract(tmp_path / "tuesday", out).failed
    assert f"same id as {tmp_path / 'monday/clip.y4m'}" in failed["clip.y4m"]
    assert (out / "clip.npy").read_bytes() == before

    (out / "clip.npy").unlink()  # as the message says
    assert extract(tmp_path / "tuesday", out).done == ["clip.y4m"]


def test_a_video_replaced_with_its_date_kept_is_read_again(
    model, tmp_path, out
):
    extract(film(tmp_path / "clip.y4m"), out, model)
    before = (out / "clip.npy").read_bytes()
    assert extract(film(tmp_path / "clip.y4m", 1), out).done == ["clip.y4m"]
    assert (out / "clip.npy").read_bytes() != before
    assert set_aside(out) == [before]


def test_videos_may_move_and_change(model, tmp_path, out):
    for name in ("a.y4m", "b.y4m"):
        film(tmp_path / "old" / name)
    extract(tmp_path / "old", out, model)
    moved = (tmp_path / "old").move(tmp_path / "new")
    film(moved / "a.y4m", 1)
    result = extract(moved, out)
    assert (result.done, result.skipped) == (["a.y4m"], ["b.y4m"])
    assert extract(film(moved / "b.y4m", 2), out).done == ["b.y4m"]


def test_features_may_move_without_the_videos_or_the_model(
    model, tmp_path, out
):
    extract(film(tmp_path / "clip.y4m"), out, model)
    (tmp_path / "deeper").mkdir()
    moved = out.move_into(tmp_path / "deeper")
    assert extract(film(tmp_path / "clip.y4m", 1), moved).done == ["clip.y4m"]


def test_a_changed_video_that_fails_leaves_no_features_in_use(
    model, tmp_path, out
):
    extract(path := film(tmp_path / "clip.y4m"), out, model)
    before = (out / "clip.npy").read_bytes()
    path.write_text("no longer a video")
    assert list(extract(path, out).failed) == ["clip.y4m"]
    assert "clip" not in open_store(out) and set_aside(out) == [before]


DAMAGE = {
    "truncated": ("clip.npy", lambda data: data[:-40]),
    "emptied": ("clip.npy", lambda data: b""),
    "zeroed": ("clip.npy", lambda data: data[:-128] + bytes(128)),
    "note cut": ("clip.video.json", lambda data: data[:30]),
    "note a list": ("clip.video.json", lambda data: b"[]"),
    "duration": ("clip.video.json", lambda d: d.replace(b": 3.0", b": 30")),
}


@pytest.mark.parametrize("is_older", [False, True])
@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_features_are_not_finished(
    model, tmp_path, out, damage, is_older
):
    extract(path := film(tmp_path / "clip.y4m"), out, model)
    before = (out / "clip.npy").read_bytes()
    if is_older:
        as_older_versions_left(out)
    name, change = DAMAGE[damage]
    (out / name).write_bytes(change((out / name).read_bytes()))
    assert extract(path, out).done == ["clip.y4m"]
    assert (out / "clip.npy").read_bytes() == before
    assert open_store(out).duration("clip") == 3


def test_features_of_older_versions_are_kept(model, tmp_path, out):
    for level, name in enumerate(["a", "b", "c"]):
        film(tmp_path / f"videos/{name}.y4m", level)
    extract(tmp_path / "videos", out, model)
    as_older_versions_left(out)
    edit_json(out / "extractor.json", lambda e: e.update(name=str(model)))
    with patch.object(Towers, "images", side_effect=AssertionError):
        assert extract(tmp_path / "videos/a.y4m", out).skipped == ["a.y4m"]
    assert str(model) not in (out / "extractor.json").read_text()

    copy, other = (film(tmp_path / f"tuesday/{n}.y4m", 1) for n in "bc")
    copy.touch()
    other.touch()
    assert list(extract(other, out).failed) == ["c.y4m"]
    assert extract(copy, out).skipped == ["b.y4m"] and not set_aside(out)


def test_a_joined_recording_stored_at_half_its_length_is_read_again(
    model, tmp_path, out
):
    part = write_clock(tmp_path / "a.mts", stamps=EVEN[:30])
    extract(part, out, model)
    info = join(part, part, part).stat()
    as_older_versions_left(out)
    source = {"size": info.st_size, "modified": info.st_mtime_ns}
    edit_json(out / "a.video.json", lambda note: note.update(source=source))
    assert extract(part, out).done and open_store(out).duration("a") > 5.8


@linux
def test_labels_and_features_agree_on_ids(model, tmp_path, out):
    names = [
        "a.ts",
        "b.ts.mp4",
        "bare",
        "c.camera",
        "take_1.5",
        "Clip",
        "clip",
    ]
    names.append(os.fsdecode(b"caf\xe9"))
    for number, name in enumerate(names):
        film(tmp_path / "videos" / name, number % 4)
    assert sorted(extract(tmp_path / "videos", out, model).done) == sorted(
        names
    )
    store = open_store(out)
    assert all(video_key(name) in store for name in [*names, "a", "b"])
    assert not np.allclose(store.read("Clip"), store.read("clip"))


@linux
def test_two_unicode_forms_are_one_id(model, tmp_path, out):
    extract(film(tmp_path / "Zoë.y4m"), out, model)
    for suffix in ("npy", "video.json"):  # as an old Mac disk names them
        (out / f"Zoë.{suffix}").rename(out / f"Zoe\u0308.{suffix}")
    assert extract(tmp_path / "Zoë.y4m", out).skipped
    assert extract(film(tmp_path / "Zoe\u0308.y4m", 1), out).failed
    assert list(open_store(out).names) == ["Zoë"]


@pytest.mark.parametrize("name", [".clip.y4m", "a\\..\\..\\clip.y4m"])
@posix
def test_features_are_never_hidden_or_outside(model, tmp_path, out, name):
    failed = extract(film(tmp_path / name), out, model).failed
    assert "Rename it" in failed[name] and not any(tmp_path.rglob("*.npy"))


def test_missing_seconds_are_said_and_stored(model, tmp_path, out, capfd):
    path = write_clock(tmp_path / "a.mp4", movflags="faststart")
    cut_off(spoil(path, 3, 4), 8)
    for _ in ("extracted", "done before"):
        missing = extract(path, out, model).missing["a.mp4"]
        assert missing == pytest.approx(np.array([(3, 4), (8, 12)]), abs=0.3)
        assert (
            "a.mp4: missing (damaged or cut off): " in capfd.readouterr().err
        )
    stored = json.loads((out / "a.video.json").read_text())["missing"]
    assert list(map(tuple, stored)) == missing


def test_nothing_stored_holds_the_users_name(model, tmp_path, out):
    home = tmp_path / "home/alice"
    own = shutil.copytree(model, home / "model")
    extract(film(home / "clip.y4m"), out, own)
    for path in out.glob("*.json"):
        text = path.read_text()
        assert "alice" not in text and str(tmp_path) not in text
    assert extract(film(home / "clip.y4m", 1), out).done == ["clip.y4m"]
