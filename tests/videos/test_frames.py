import numpy as np
import pytest
from films import EVEN, write_clock, write_sound
from PIL import Image
from support import posix

from tsl_nb import InputError
from tsl_nb.videos.frames import frames_at, probe, video_files
from tsl_nb.videos.previews import encode


def test_frames_are_picked_by_timestamp_and_not_by_number(tmp_path):
    stamps = np.r_[np.arange(0, 4, 0.05), np.arange(4, 20.1, 0.5)]
    greys = (Image.new("RGB", (32, 32), (round(10 * t),) * 3) for t in stamps)
    (tmp_path / "clock.mp4").write_bytes(encode(zip(5 + stamps, greys)))
    video, times = probe(tmp_path / "clock.mp4"), np.arange(0.5, 20)
    assert video.origin == pytest.approx(5)
    assert video.duration == pytest.approx(20, abs=0.6)
    seen = [np.mean(picture) / 10 for picture in frames_at(video, times)]
    assert seen == pytest.approx(times, abs=0.25)


# A player shows the point (x, y) at (a x + c y, b x + d y).
@pytest.mark.parametrize(
    ("matrix", "size", "corner"),
    [
        ((1, 0, 0, 1), (64, 32), (2, 2)),
        ((-1, 0, 0, 1), (64, 32), (61, 2)),
        ((1, 0, 0, -1), (64, 32), (2, 29)),
        ((-1, 0, 0, -1), (64, 32), (61, 29)),
        ((0, 1, 1, 0), (32, 64), (2, 2)),
        ((0, 1, -1, 0), (32, 64), (29, 2)),
        ((0, -1, 1, 0), (32, 64), (2, 61)),
        ((0, -1, -1, 0), (32, 64), (29, 61)),
    ],
)
def test_a_frame_is_turned_and_mirrored(tmp_path, matrix, size, corner):
    path = write_clock(tmp_path / "a.mov", stamps=EVEN[:15], matrix=matrix)
    (picture,) = frames_at(probe(path), [1])
    assert picture.size == size and picture.getpixel(corner)[0] > 200


def test_a_video_past_the_limit_is_refused(tmp_path):
    path = write_clock(tmp_path / "a.mkv", stamps=[0, 1, 25 * 3600])
    with pytest.raises(InputError, match="past the limit of 24 hours"):
        probe(path)


@posix
def test_ffmpeg_says_which_files_are_videos(tmp_path, capfd):
    videos, elsewhere = tmp_path / "videos", tmp_path / "elsewhere"
    for folder in (videos, elsewhere):
        folder.mkdir()
    for name in (
        "a.ts",
        "bare",
        "b.camera",
        ".hidden.mp4",
        "../elsewhere/c.ts",
    ):
        write_clock(videos / name, stamps=EVEN[:10], kind="mpegts")
    write_clock(videos / "moving.gif", "gif", EVEN[:3])
    (videos / "linked").symlink_to(elsewhere)
    (videos / "loop").symlink_to(videos)
    (videos / "broken.mxf").write_bytes(b"\0" * 100)
    (videos / "notes.txt").write_text("what happens\n" * 2000)
    write_sound(videos / "talk.mka")
    for name in ("cover.jpg", "still.gif"):
        Image.new("RGB", (16, 16)).save(videos / name)

    found = " ".join(video_files(videos))
    assert found == "a.ts b.camera bare broken.mxf moving.gif linked/c.ts"
    assert capfd.readouterr().err == (
        "passed over, as hidden or not videos: "
        ".hidden.mp4; cover.jpg; notes.txt; still.gif; talk.mka\n"
    )


def test_a_folder_with_no_video_is_refused(tmp_path):
    for path in (tmp_path, tmp_path / "absent"):
        with pytest.raises(InputError, match="nor a folder that holds any"):
            video_files(path)
