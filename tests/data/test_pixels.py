"""From a script to a film, and from a film to features."""

import io

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from tsl_nb.data.pixels import SIDE, extract, moments, render, to_gif
from tsl_nb.task.scenes import Event, Scene, write_scene

ACTORS = (("red", "bar"), ("green", "square"), ("blue", "triangle"))
SIZE, X, Y, M2, M3, M4 = range(6)
CHANGE = 6  # add it to a measure's column


def test_a_sliding_square_has_the_features_worked_out_on_paper():
    film = np.zeros((4, SIDE, SIDE, 3), dtype=np.uint8)
    for t in range(4):  # red, of side 4, three pixels a frame to the right
        film[t, 10:14, 3 * t : 3 * t + 4, 0] = 255
    features = extract(film)
    assert_allclose(
        features[1, [SIZE, X, Y, M2, M3, CHANGE + SIZE, CHANGE + X]],
        [4, 9, 11.5, 0, 0, 0, 3],
        atol=1e-5,
    )
    assert features[1, M4] > 0.3
    assert not features[:, 12:72].any()  # no other hue


def test_symmetry_tells_the_shapes_apart():
    state = abs(moments(render(Scene("still", ACTORS, (), (), 8)))).mean(0)
    bar, square, triangle = state[[0, 1, 3]]  # red, green and blue
    strongest = [M2 + blob[M2:].argmax() for blob in (bar, triangle, square)]
    assert strongest == [M2, M3, M4]


@pytest.mark.parametrize(
    ("action", "column"),
    [
        ("bounce", CHANGE + Y),
        ("spin", CHANGE + M2),
        ("grow", SIZE),
        ("cross", CHANGE + X),
    ],
)
def test_each_action_stands_out_from_the_fidgeting(action, column):
    scene = Scene("demo", ACTORS, (Event(0, action, 20, 32),), (), 52)
    feature = extract(render(scene))[:, column]
    at_rest = np.r_[feature[:10], feature[17:]]
    assert feature[10:16].mean() > at_rest.mean() + 2 * at_rest.std()


@pytest.mark.parametrize(("frames", "rows"), [(1, 1), (6, 3), (7, 4)])
def test_a_row_covers_two_frames(frames, rows):
    film = render(Scene("still", ACTORS, (), (), frames))
    assert extract(film).shape == (rows, 84)


def test_a_film_is_always_the_same_and_plays_as_a_gif():
    scene = write_scene("train-3")
    film = render(scene)
    assert film.shape == (scene.frames, SIDE, SIDE, 3)
    assert np.array_equal(film, render(scene))
    gif = Image.open(io.BytesIO(to_gif(film[:4], zoom=2)))
    assert (gif.n_frames, gif.size) == (4, (2 * SIDE, 2 * SIDE))
