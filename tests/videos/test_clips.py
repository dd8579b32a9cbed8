from fractions import Fraction

import av
import numpy as np
import pytest
from films import EVEN, join, shown_time, write_clock

from tsl_nb.videos.clips import save_clips, slug
from tsl_nb.videos.frames import frames_at, probe


def with_beep(path, stamps=EVEN, beep=(7, 7.5)):
    """A clock whose sound is silent but for `beep`, in seconds from its start."""
    silent = write_clock(path.with_stem("silent"), stamps=stamps)
    time = np.arange(round(32000 * len(stamps) / 10)) / 32000
    wave = 20000 * np.sin(2000 * time) * (beep[0] < time) * (time < beep[1])
    frame = av.AudioFrame.from_ndarray(wave[None].astype("i2"), "s16", "mono")
    frame.sample_rate, frame.time_base = 32000, Fraction(1, 32000)
    frame.pts = round(32000 * stamps[0])
    with av.open(str(silent)) as old, av.open(str(path), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        track = new.add_stream("mp2", 32000, layout="mono")
        packets = [p for p in old.demux() if p.size]
        for packet in packets:
            packet.stream = stream
        packets += track.encode(frame) + track.encode()
        new.mux(sorted(packets, key=lambda p: (p.dts or 0) * p.time_base))
    return path


def loud(path):
    """The first and last second at which a file makes a noise."""
    with av.open(str(path)) as file:
        times = [
            f.time + np.flatnonzero(abs(f.to_ndarray()[0]) > 0.1) / f.rate
            for f in file.decode(audio=0)
        ]
    return np.concatenate(times)[[0, -1]]


FILMS = {
    "indexed": lambda f: with_beep(f / "a.mkv"),
    "late": lambda f: with_beep(f / "a.ts", EVEN + 100),
    "joined": lambda f: join(
        f / "c.ts",
        with_beep(f / "a.ts", EVEN[:50] + 100, (0, 0)),
        with_beep(f / "b.ts", EVEN[:70] + 10, (2, 2.5)),
    ),
}


@pytest.mark.parametrize("kind", FILMS)
def test_a_clip_has_the_pictures_and_the_sound_of_its_moment(kind, tmp_path):
    film = FILMS[kind](tmp_path)
    wanted = [("b", 6.3, 8.3), ("overlap", 6.8, 7.8), ("early", 0.5, 1.5)]
    clips = save_clips(film, wanted, tmp_path)
    for clip, (_, start, end) in zip(clips, wanted, strict=True):
        video = probe(clip)
        assert video.duration == pytest.approx(end - start, abs=0.05)
        (ours,), (theirs,) = (
            frames_at(v, [t + 0.55])
            for v, t in ((video, 0), (probe(film), start))
        )
        assert shown_time(ours) == pytest.approx(shown_time(theirs), abs=0.3)
    assert loud(clips[0]) == pytest.approx([0.7, 1.2], abs=0.08)
    assert loud(clips[1]) == pytest.approx([0.2, 0.7], abs=0.08)


def test_a_silent_upright_video_gives_such_a_clip(tmp_path):
    film = write_clock(
        tmp_path / "a.mp4", stamps=EVEN[:20], matrix=(0, 1, -1, 0)
    )
    (clip,) = save_clips(film, [("a", 0, 1)], tmp_path)
    with av.open(str(clip)) as file:
        assert [(s.cctx.width, s.cctx.height) for s in file.streams] == [
            (32, 64)
        ]


def test_videos_of_one_name_get_clips_of_two(tmp_path):
    films = [
        write_clock(tmp_path / n, stamps=EVEN[:9]) for n in ("a.mp4", "a.ts")
    ]
    assert (
        len({save_clips(f, [("a", 0, 0.5)], tmp_path)[0] for f in films}) == 2
    )


def test_no_sentence_leads_out_of_the_folder():
    assert slug("../-rf $(Zoë)\\ *") == "rf-Zoë" and slug("..") == "clip"
    assert len(slug("猫" * 200).encode()) <= 60
