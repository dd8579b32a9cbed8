import pytest
from films import write_clock
from PIL import Image

from tsl_nb import InputError
from tsl_nb.videos.embedding import changed, embed
from tsl_nb.videos.frames import probe


def test_noise_reuses_a_vector_and_a_speck_does_not():
    grey, noisy, speck = (
        Image.new("L", (560, 560), level) for level in (100, 103, 100)
    )
    speck.paste(255, (300, 300, 305, 305))
    source = []
    kept = list(changed([grey, noisy, speck, speck, grey], source))
    assert kept == [grey, speck, grey] and source == [0, 0, 1, 1, 2]


def test_too_many_frames_are_refused_before_any_is_embedded(tmp_path):
    video = probe(write_clock(tmp_path / "a.mkv", stamps=[0, 1, 20_000]))
    with pytest.raises(InputError, match="Lower fps"):
        embed(video, None, 60)
