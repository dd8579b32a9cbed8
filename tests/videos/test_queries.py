import numpy as np
import pytest
from PIL import Image

from tsl_nb import InputError
from tsl_nb.videos.queries import as_queries


def read(path):
    return as_queries(path)[0].picture


def test_a_picture_is_read_as_a_viewer_shows_it(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # a phone held upright
    Image.new("CMYK", (8, 4)).save(tmp_path / "a.jpg", exif=exif)
    assert read(tmp_path / "a.jpg").size == (4, 8)
    Image.new("RGBA", (4, 4), (0, 0, 0, 0)).save(tmp_path / "clear.png")
    assert read(tmp_path / "clear.png").getpixel((0, 0)) == (255, 255, 255)
    Image.fromarray(np.full((4, 4), 2**15, "u2")).save(tmp_path / "deep.png")
    assert read(tmp_path / "deep.png").getpixel((0, 0)) == (128, 128, 128)


def test_a_bad_picture_gets_one_line(tmp_path, monkeypatch):
    path = tmp_path / "a.png"
    Image.effect_noise((40, 40), 50).save(path)
    with monkeypatch.context() as patch:
        patch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
        with pytest.raises(InputError, match="past the limit of 1,000 pixels"):
            read(path)
    for content in (path.read_bytes()[:200], b"%!PS-Adobe-3.0 EPSF-3.0\n"):
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"a\.png: .* it is damaged"):
            read(path)
