"""Video files as cameras and editors write them."""

import json
import shutil
from fractions import Fraction

import av
import numpy as np
import pytest
from support import shell, tsl

from tsl_nb import InputError, extract, locate
from tsl_nb.videos.frames import frames_at, probe
from tsl_nb.videos.toys import toy_model, toy_video


def write_clock(path, codec="libx264", stamps=None, turn=0, **options):
    """Grey that rises by 8 a second, with a white corner at the top left."""
    stamps = np.arange(0, 24, 0.04) if stamps is None else stamps
    with av.open(str(path), "w", options=options) as file:
        stream = file.add_stream(codec, 25, {"g": "50"})
        coder = stream.codec_context
        coder.width, coder.height, coder.bit_rate = 64, 32, 400_000
        if turn:
            stream.set_display_rotation(turn)
        for time in stamps:
            grey = np.full((32, 64, 3), round(8 * (time - stamps[0])), "u1")
            grey[:8, :8] = 255
            frame = av.VideoFrame.from_ndarray(grey, "rgb24")
            frame.pts, frame.time_base = round(25 * time), Fraction(1, 25)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


UNEVEN = np.r_[np.arange(0, 5, 0.04), np.arange(5, 24.1, 0.2)]


@pytest.mark.parametrize(
    ("name", "codec", "stamps"),
    [
        ("plain.mp4", "libx264", None),
        ("uneven.mp4", "libx264", UNEVEN),
        ("late.mp4", "libx264", UNEVEN + 7),
        ("late.mkv", "libx264", UNEVEN + 700),
        ("late.mts", "libx264", UNEVEN + 700),
        ("old.avi", "mpeg4", None),
        ("new.avi", "libx264", None),
        ("disc.mpg", "mpeg2video", None),
        ("web.webm", "libvpx", UNEVEN),
    ],
)
def test_frames_come_by_the_players_clock(tmp_path, name, codec, stamps):
    video = probe(write_clock(tmp_path / name, codec, stamps))
    assert video.duration == pytest.approx(24, abs=0.3)
    for times in (np.arange(0.5, 24), [1.5, 13.5, 23.5]):  # the second jumps
        seen = [p.getpixel((40, 20))[1] / 8 for p in frames_at(video, times)]
        assert seen == pytest.approx(times, abs=0.5)


@pytest.mark.parametrize(
    ("turn", "size", "corner"),
    [
        (-90, (32, 64), (29, 2)),
        (90, (32, 64), (2, 61)),
        (180, (64, 32), (61, 29)),
    ],
)
def test_a_phone_video_is_turned_upright(tmp_path, turn, size, corner):
    video = probe(write_clock(tmp_path / "phone.mov", turn=turn))
    (picture,) = frames_at(video, [1])
    assert picture.size == size and picture.getpixel(corner)[0] > 200


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return toy_model(tmp_path_factory.mktemp("model"))


def test_broken_files_are_named_and_the_rest_go_on(model, tmp_path):
    videos, out = tmp_path / "videos", tmp_path / "out"
    (videos / "_day 2").mkdir(parents=True)
    toy_video(videos / "_day 2/Zoë 1.5.MP4")
    whole = write_clock(videos / "z.mp4", movflags="faststart").read_bytes()
    (videos / "cut.mp4").write_bytes(whole[: int(0.8 * len(whole))])
    (videos / "empty.mp4").touch()
    (videos / "list.mp4").write_text("ffconcat version 1.0\nfile z.mp4\n")
    write_clock(videos / "z.webm", "libvpx")

    done = shell("tsl", "extract", videos, out, "--extractor", model)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert done.stdout == "2 extracted, 0 done before, 4 failed\n"
    for cause in (
        "cut.mp4: is cut short",
        "empty.mp4: cannot be read",
        "list.mp4: cannot be read",
        "z.webm: has the same id as z.mp4",
    ):
        assert cause in done.stderr
    assert np.load(out / "z.npy").shape == (24, 32)
    assert extract(videos, out).skipped == ["z.mp4", "_day 2/Zoë 1.5.MP4"]


def test_features_of_two_models_never_mix(model, tmp_path):
    film, out = tmp_path / "film.mp4", tmp_path / "out"
    toy_video(film)
    extract(film, out, model)
    saved = json.loads((out / "extractor.json").read_text())
    own = json.loads((model / "preprocessor_config.json").read_text())
    for name in (
        "size",
        "resample",
        "rescale_factor",
        "image_mean",
        "image_std",
    ):
        assert saved["preprocessing"][name] == own[name]
    assert saved["fps"] == 1

    moved = shutil.copytree(model, tmp_path / "moved")
    assert extract(film, out, moved).skipped == ["film.mp4"]
    with pytest.raises(InputError, match="weights are not those"):
        extract(film, out, toy_model(tmp_path / "other", seed=1))
    (out / "extractor.json").unlink()
    with pytest.raises(InputError, match="made elsewhere"):
        extract(film, out, model)


def test_a_changed_video_is_searched_afresh(model, tmp_path):
    film = tmp_path / "film.mp4"
    durations = []
    for acts in (1, 5):
        toy_video(film, acts)
        durations.append(locate(film, "the bar", extractor=model).duration)
    assert durations[0] < 6 < durations[1]


def test_mistakes_get_one_line(model, trained, tmp_path):
    film = tmp_path / "film.mp4"
    toy_video(film, 1)
    for arguments, cause in [
        (
            [tmp_path / "absent.mp4", "a bar"],
            "absent.mp4: cannot be read: No such",
        ),
        ([film], "at least one sentence"),
        ([film, "a bar", " "], "sentence 2: the sentence is empty"),
        ([film, "a bar", "--fps", 0], "fps must be above 0"),
        ([film, "a bar", "--html", film], "must end in .html"),
        ([film, "a bar", "--run", trained[0].folder], "cannot watch a video"),
        ([film, "a bar", "--extractor", tmp_path], "cannot be loaded"),
        ([film, "猫", "--extractor", model], "knows no word"),
    ]:
        with pytest.raises(SystemExit, match=cause):
            tsl("locate", *arguments)


@pytest.mark.parametrize(
    ("absent", "call"),
    [("av", "locate('a.mp4', 'hi')"), ("anywidget", "Labeller")],
)
def test_without_the_extra_the_message_says_how_to_get_it(absent, call):
    code = f"import sys, tsl_nb; sys.modules['{absent}'] = None; tsl_nb.{call}"
    assert 'pip install "tsl_nb[video]"' in shell("python", "-c", code).stderr
