import threading

import numpy as np
import pytest
import torch
from films import write_clock
from PIL import Image

from tsl_nb import InputError
from tsl_nb.videos.embedding import changed, embed, row_times
from tsl_nb.videos.frames import frames_at, probe


def test_noise_reuses_a_vector_and_a_speck_does_not():
    grey, noisy, speck = (
        Image.new("L", (560, 560), level) for level in (100, 103, 100)
    )
    speck.paste(255, (300, 300, 305, 305))
    kept = list(changed([grey, noisy, speck, speck, grey]))
    assert kept == [grey, None, speck, None, grey]


class Photometer:
    """Stands in for the towers: a picture's vector is its grey level."""

    device, label = torch.device("cpu"), "photometer"

    def __init__(self, fault=None):
        self.batches, self.fault = [], fault

    def prepared(self, picture):
        return {"level": picture.getpixel((40, 16))[0]}

    def images(self, pictures):
        self.batches.append(len(pictures))
        return np.array([[self.fault or p["level"]] for p in pictures])


def test_rows_keep_their_order_across_batches_and_still_stretches(tmp_path):
    seconds = [0, 1, 2, 3, 4, 5, 25, 26, 27]  # one picture for 600 rows
    video = probe(write_clock(tmp_path / "a.mkv", stamps=seconds))
    towers, times = Photometer(), row_times(video, 30)
    wanted = [[towers.prepared(p)["level"]] for p in frames_at(video, times)]
    assert embed(video, towers, 30).tolist() == wanted
    assert sum(towers.batches) == len(seconds) and max(towers.batches) == 4


def test_nan_is_refused_and_leaves_no_thread(tmp_path):
    video = probe(write_clock(tmp_path / "a.mkv"))
    before = set(threading.enumerate())
    with pytest.raises(InputError, match=r"a\.mkv: photometer gives NaN"):
        embed(video, Photometer(np.nan), 10)
    assert set(threading.enumerate()) <= before


def test_the_decoder_s_error_reaches_the_caller(tmp_path):
    video = probe(write_clock(tmp_path / "a.mkv", stamps=[0, 1, 2]))
    video.path.unlink()
    with pytest.raises(InputError, match="cannot be read"):
        embed(video, Photometer(), 1)


def test_too_many_frames_are_refused_before_any_is_embedded(tmp_path):
    video = probe(write_clock(tmp_path / "a.mkv", stamps=[0, 1, 20_000]))
    with pytest.raises(InputError, match="Lower fps"):
        embed(video, None, 60)
