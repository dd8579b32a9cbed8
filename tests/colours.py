"""Films of plain colours, and towers that see a colour and read its name."""

import zlib

import numpy as np
from PIL import Image

from tsl_nb.data.towers import Towers
from tsl_nb.videos import evidence
from tsl_nb.videos.previews import encode

RGB = {
    "red": (255, 0, 0),
    "green": (0, 255, 0),
    "blue": (0, 0, 255),
    "yellow": (255, 255, 0),
    "black": (0, 0, 0),
}
AXES = dict(zip(RGB, np.eye(32, dtype="f4")))


def write_colours(path, *acts):
    """A film of (colour, seconds) acts, at two frames a second."""
    path.parent.mkdir(parents=True, exist_ok=True)
    names = [name for name, seconds in acts for _ in range(2 * seconds)]
    pictures = (Image.new("RGB", (32, 32), RGB[name]) for name in names)
    frames = [(n / 2, picture) for n, picture in enumerate(pictures)]
    path.write_bytes(
        encode([*frames, (len(names) / 2 - 0.001, frames[-1][1])])
    )
    return path


def nearest_colour(rgb):
    return min(RGB, key=lambda name: np.abs(np.subtract(RGB[name], rgb)).sum())


def images(towers, pictures):
    each = [p if isinstance(p, dict) else towers.prepared(p) for p in pictures]
    means = [one["pixel_values"].mean(dim=(0, 2, 3)).numpy() for one in each]
    return np.array([AXES[nearest_colour(127.5 * (m + 1))] for m in means])


def text(sentence):
    """Its colour's axis, or else a direction of its own."""
    for word in sentence.lower().split():
        if word in AXES:
            return AXES[word]
    vector = np.random.default_rng(zlib.crc32(sentence.encode())).normal(
        size=32
    )
    vector[: len(AXES)] = 0
    return vector / np.linalg.norm(vector)


def see_colours(patch):
    """Give every model these towers."""
    patch.setattr(Towers, "images", images)
    patch.setattr(
        Towers,
        "texts",
        lambda _, some, *__: [np.array([text(s)] * 2, "f2") for s in some],
    )
    patch.setattr(evidence, "reads_english", lambda towers: True)
