"""Video files as cameras and editors write them, and as disks spoil them."""

from fractions import Fraction

import av
import numpy as np

EVEN = np.arange(0, 12, 0.1)
FORMATS = {"gif": "rgb8", "mjpeg": "yuvj420p"}


def write_clock(
    path,
    codec="libx264",
    stamps=EVEN,
    *,
    kind=None,
    size=(64, 32),
    rate=10,
    matrix=None,
    sound=None,
    **options,
):
    """Grey that rises by 8 a second, with a white corner at the top left.

    `sound` is the (start, end) of a silent sound track.
    """
    with av.open(str(path), "w", kind, container_options=options) as file:
        stream = file.add_stream(codec, rate, {"g": str(rate)})
        coder = stream.cctx
        coder.width, coder.height = size
        coder.bit_rate, coder.thread_count = 400_000, 1
        coder.pix_fmt = FORMATS.get(codec, "yuv420p")
        if matrix:
            a, b, c, d = (n << 16 for n in matrix)
            stream.set_display_matrix([a, b, 0, c, d, 0, 0, 0, 1 << 30])
        track = file.add_stream("mp2", 32000, layout="mono") if sound else None
        packets, rng = [], np.random.default_rng(0)
        for time in stamps:
            level = round(8 * (time - stamps[0])) % 256
            grey = np.full((size[1], size[0], 3), level, "u1")
            grey[:8, :8] = 255
            grey[-4:, 16:48] = rng.integers(0, 256, (4, 32, 1))  # takes bytes
            frame = av.VideoFrame.from_ndarray(grey, "rgb24")
            frame.pts, frame.time_base = round(rate * time), Fraction(1, rate)
            packets += stream.encode(frame)
        packets += stream.encode()
        packets += silence(track, *sound) if sound else []
        file.mux(sorted(packets, key=lambda p: p.dts * p.time_base))
    return path


def silence(track, start, end):
    samples = np.zeros((1, round(32000 * (end - start))), "i2")
    frame = av.AudioFrame.from_ndarray(samples, "s16", "mono")
    frame.sample_rate, frame.time_base = 32000, Fraction(1, 32000)
    frame.pts = round(32000 * start)
    return track.encode(frame) + track.encode()


def write_sound(path):
    with av.open(str(path), "w", "matroska") as file:
        file.mux(silence(file.add_stream("mp2", 32000, layout="mono"), 0, 1))
    return path


def place_of(path, time):
    """The first byte of the first packet that is shown at `time` or later."""
    with av.open(str(path)) as file:
        origin = (file.start_time or 0) / 1e6
        return next(
            p.pos
            for p in file.demux(video=0)
            if p.pts is not None
            and (p.pos or 0) > 0
            and p.pts * p.time_base >= origin + time - 1e-3
        )


def spoil(path, start, end):
    """Overwrite the bytes of some seconds with zeros."""
    data = bytearray(path.read_bytes())
    first, last = place_of(path, start), place_of(path, end)
    data[first:last] = bytes(last - first)
    path.write_bytes(data)
    return path


def cut_off(path, time):
    path.write_bytes(path.read_bytes()[: place_of(path, time) + 20])
    return path


def join(path, *parts):
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path


def shown_time(picture):
    """What a frame of `write_clock` says."""
    middle = picture.width // 2, picture.height // 2
    return picture.getpixel(middle)[1] / 8
