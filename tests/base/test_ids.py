import pytest
from hypothesis import given
from hypothesis import strategies as st

from tsl_nb.base.ids import video_key


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("s13-d21.avi", "s13-d21"),
        ("s13-d21", "s13-d21"),
        ("007.MP4", "007"),
        ("clip.ts", "clip"),
        ("clip.m2ts", "clip"),
        ("clip.gif", "clip"),
        ("clip.MXF", "clip"),
        ("clip.ts.mp4", "clip"),
        ("day\\Zoe\u0308.mov", "day/Zoë"),
    ],
)
def test_a_file_and_its_id_have_one_key(name, key):
    assert video_key(name) == key


@pytest.mark.parametrize("name", ["take_1.5", "s01.cam2", "a_60.0_210.264"])
def test_other_endings_are_part_of_the_id(name):
    assert video_key(name) == video_key(f"{name}.mp4") == name


@given(st.lists(st.sampled_from(["a", ".", ".ts", ".MP4", ".5", "\\", "é"])))
def test_a_key_is_its_own_key(parts):
    key = video_key("".join(parts))
    assert video_key(key) == key
