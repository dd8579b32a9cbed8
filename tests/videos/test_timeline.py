"""What a player shows, we read, at the times it shows it."""

import av
import numpy as np
import pytest
from films import EVEN, cut_off, join, place_of, shown_time, spoil, write_clock

from tsl_nb.videos.frames import frames_at, probe
from tsl_nb.videos.timeline import merged

UNEVEN = np.r_[np.arange(0, 3, 0.1), np.arange(3, 11.9, 0.2), 11.9]


def watched(path, times=None):
    """The duration, the clock at each half second, and what is missing."""
    video = probe(path)
    times = np.arange(0.55, video.duration) if times is None else times
    missing = list(video.missing)
    seen = [shown_time(p) for p in frames_at(video, times, missing)]
    return video.duration, seen, merged(missing)


def about(value, within=0.5):
    return pytest.approx(np.array(value), abs=within)


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("plain.mp4", {}),
        ("uneven.mp4", {"stamps": UNEVEN}),
        ("late.mp4", {"stamps": UNEVEN + 7}),
        ("late.mkv", {"stamps": UNEVEN + 700}),
        ("late.mts", {"stamps": UNEVEN + 700}),
        ("old.avi", {"codec": "mpeg4"}),
        ("new.avi", {}),
        ("disc.mpg", {"codec": "mpeg2video", "rate": 25}),
        ("web.webm", {"codec": "libvpx", "stamps": UNEVEN}),
        ("recorder.ts", {"sound": (0, 12)}),
        ("wraps.ts", {"stamps": EVEN + 95438}),
        ("camera.m2ts", {}),
        ("flash.flv", {}),
        ("raw.h264", {}),
        ("no suffix", {"kind": "matroska"}),
        ("50%d.mp4", {}),
        ("parts.mp4", {"movflags": "frag_keyframe+empty_moov"}),
        (
            "broadcast.mxf",
            {"codec": "mpeg2video", "rate": 25, "stamps": np.r_[:12:0.04]},
        ),
    ],
)
def test_frames_come_by_the_players_clock(tmp_path, name, given):
    path = write_clock(tmp_path / name, **given)
    for times in (np.arange(0.5, 12), [1.5, 6.5, 11.5]):  # the second jumps
        duration, seen, missing = watched(path, times)
        assert duration == about(12, 0.3) and not missing
        assert seen == about(times)


def test_an_animated_gif_is_a_video(tmp_path):
    path = write_clock(tmp_path / "a.gif", "gif", [0, 4.5, 9, 11.9])
    duration, seen, _ = watched(path, [4, 5, 8.5, 9.5])
    assert duration == about(12) and seen == about([0, 4.5, 4.5, 9])


def test_an_edit_list_hides_the_start(tmp_path):
    path = write_clock(tmp_path / "trimmed.mp4", stamps=EVEN - 2.5)
    duration, seen, missing = watched(path, [0, 5, 9])
    assert duration == about(9.5, 0.15) and not missing
    assert seen == about([2.5, 7.5, 11.5])


@pytest.mark.parametrize(
    ("first", "second", "given"),
    [
        (0, 0, {}),
        (500, 0, {}),
        (0, 500, {}),
        (0, 0, {"size": (96, 64)}),
        (0, 0, {"mpegts_start_pid": "700"}),
    ],
)
@pytest.mark.parametrize("has_sound", [False, True])
def test_joined_recordings_play_one_after_the_other(
    tmp_path, first, second, given, has_sound
):
    parts = [
        write_clock(
            tmp_path / f"{number}.ts",
            stamps=EVEN[:60] + start,
            sound=(start, start + 6) if has_sound else None,
            **more,
        )
        for number, (start, more) in enumerate([(first, {}), (second, given)])
    ]
    duration, seen, missing = watched(join(tmp_path / "both.ts", *parts))
    assert duration == about(12, 0.3) and not missing
    assert seen == about(np.arange(0.5, 12) % 6)


@pytest.mark.parametrize(
    ("name", "sound"), [("a.mkv", None), ("a.mp4", None), ("a.ts", (0, 25))]
)
def test_a_long_still_is_neither_a_join_nor_damage(tmp_path, name, sound):
    stamps = np.r_[EVEN[:30], 22 + EVEN[:30]]
    path = write_clock(tmp_path / name, stamps=stamps, sound=sound)
    duration, seen, missing = watched(path, [2, 15, 23])
    assert duration == about(25) and not missing
    assert seen == about([2, 2.9, 23])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "a.flv"])
def test_damage_is_read_past_and_its_seconds_are_named(tmp_path, name):
    codec = "mpeg4" if name == "a.avi" else "libx264"
    path = spoil(write_clock(tmp_path / name, codec), 3, 5)
    duration, seen, missing = watched(path)
    assert duration == about(12, 0.3)
    assert seen[:3] + seen[7:] == about(np.r_[0.5:3, 7.5:12])
    ((start, end),) = missing
    assert 2.5 <= start <= 3.1 and 4.9 <= end <= 7


@pytest.mark.parametrize("milliseconds", [100, 9000, 900_000])
def test_one_wild_timestamp_moves_nothing(tmp_path, milliseconds):
    path = write_clock(tmp_path / "a.flv", "flv")
    data, place = bytearray(path.read_bytes()), place_of(path, 4.5) + 4
    data[place : place + 3] = milliseconds.to_bytes(3)
    path.write_bytes(data)
    duration, seen, missing = watched(path)
    assert duration == about(12, 0.15) and not missing
    assert seen == about(np.arange(0.5, 12))


def test_long_damage_is_not_taken_for_a_join(tmp_path):
    path = write_clock(tmp_path / "a.ts", stamps=np.arange(0, 24, 0.1))
    duration, seen, missing = watched(spoil(path, 3, 18), [20])
    assert duration == about(24) and seen == about([20])
    assert missing == about([(3, 18)])


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("a.mp4", {"movflags": "faststart"}),
        ("a.mkv", {}),
        ("a.avi", {"codec": "mpeg4"}),
    ],
)
def test_a_cut_off_file_is_read_up_to_its_end(tmp_path, name, given):
    path = cut_off(write_clock(tmp_path / name, **given), 8)
    duration, seen, missing = watched(path)
    assert duration == about(8, 0.2) and seen == about(np.arange(0.5, 8))
    assert missing == about([(8, 12)], 0.2)


def test_sound_that_outlasts_the_picture_is_no_cut(tmp_path):
    path = write_clock(tmp_path / "a.mkv", sound=(0, 15))
    with av.open(path) as file:
        assert file.duration > 14e6
    assert watched(path)[::2] == (about(12), [])


def test_stretches_that_touch_are_named_as_one():
    assert merged([(5, 6), (1, 2), (2.04, 3), (8, 8)]) == [(1, 3), (5, 6)]
