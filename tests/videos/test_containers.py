"""One file is read, and nothing that it points to."""

import os

import pytest
from films import write_clock, write_sound
from PIL import Image
from support import posix

from tsl_nb import InputError
from tsl_nb.videos import containers
from tsl_nb.videos.frames import probe

PLAYLIST = (
    "#EXTM3U\n#EXT-X-TARGETDURATION:12\n#EXTINF:12,\nz.ts\n#EXT-X-ENDLIST\n"
)


@pytest.mark.parametrize("formats_are_limited", [True, False])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.mp4", "ffconcat version 1.0\nfile z.ts\n"),
        ("list.m3u8", PLAYLIST),
    ],
)
def test_a_list_of_other_files_is_not_followed(
    tmp_path, monkeypatch, name, text, formats_are_limited
):
    monkeypatch.chdir(tmp_path)
    if not formats_are_limited:  # the lack of a protocol must be enough
        options = containers.options().copy()
        del options["format_whitelist"]
        monkeypatch.setattr(containers, "options", lambda: options)
    write_clock(tmp_path / "z.ts")
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}: cannot be read"):
        probe(tmp_path / name)


def test_a_pattern_of_pictures_is_one_picture(tmp_path):
    for name in ("%d", *"12345"):
        Image.new("RGB", (16, 16)).save(tmp_path / f"{name}.png")
    with pytest.raises(InputError, match="is a picture, not a video"):
        probe(tmp_path / "%d.png")


@pytest.mark.parametrize("name", ["clock.mp4", "notes.txt"])
def test_text_is_not_a_video(tmp_path, name):
    (tmp_path / name).write_text("not a video\n" * 2000)
    with pytest.raises(InputError, match=f"{name}: cannot be read: it is dam"):
        probe(tmp_path / name)


def test_sound_has_no_picture(tmp_path):
    with pytest.raises(InputError, match=r"talk\.mkv: has no picture"):
        probe(write_sound(tmp_path / "talk.mkv"))


@posix
def test_a_pipe_is_refused_and_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe.mp4")
    with pytest.raises(InputError, match="it is not a file"):
        probe(tmp_path / "pipe.mp4")
