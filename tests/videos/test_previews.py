import numpy as np
import pytest
from films import cut_off, join, shown_time, spoil, write_clock

from tsl_nb.videos.frames import frames_at, probe
from tsl_nb.videos.previews import playable

SHORT = np.arange(0, 4, 0.1)


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("a.mp4", {}),
        ("a.webm", {"codec": "libvpx"}),
        ("turned.mp4", {"matrix": (0, 1, -1, 0)}),
    ],
)
def test_a_file_that_browsers_play_is_sent_as_it_is(tmp_path, name, given):
    path = write_clock(tmp_path / name, stamps=SHORT, **given)
    assert playable(probe(path)) == path


def made(name, stamps=SHORT, **given):
    return lambda folder: write_clock(folder / name, stamps=stamps, **given)


NEED_A_COPY = {
    "mov": made("a.mov"),
    "ts named mp4": made("a.mp4", kind="mpegts"),
    "old codec": made("a.mp4", codec="mpeg4"),
    "late": made("a.mp4", SHORT + 7),
    "mirrored": made("a.mp4", matrix=(-1, 0, 0, 1)),
    "damaged": lambda folder: spoil(made("a.mp4")(folder), 1, 2),
    "cut off": lambda f: cut_off(made("a.mp4", movflags="faststart")(f), 3),
    "two sizes": lambda f: join(
        f / "c.ts", made("a.ts")(f), made("b.ts", size=(48, 64))(f)
    ),
}


@pytest.mark.parametrize("kind", NEED_A_COPY)
def test_any_other_gets_a_copy_on_our_clock(tmp_path, cache, kind):
    video = probe(NEED_A_COPY[kind](tmp_path))
    copy = probe(playable(video))
    assert copy.path.parent == cache and playable(copy) == copy.path
    assert copy.duration == pytest.approx(video.duration, abs=0.2)
    times = [0.55, video.duration - 0.45]
    ours, theirs = (list(frames_at(v, times)) for v in (video, copy))
    assert list(map(shown_time, theirs)) == pytest.approx(
        list(map(shown_time, ours)), abs=0.5
    )
    assert theirs[0].getpixel((61 if kind == "mirrored" else 2, 2))[0] > 200
