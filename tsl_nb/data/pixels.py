"""The films of the data set `shapes`, and their features.

Models in this field never see pixels: a frozen network turns each short stretch
of video into a vector. We do the same in small. `render` films a script, and
`extract` is a fixed rule that is given the film and nothing else. So the features
show what moves and how, and leave language, counting and order to the model.
"""

import io
import zlib

import numpy as np
from einops import rearrange, reduce
from PIL import Image

from tsl_nb.task.scenes import COLOURS, FPS, Scene
from tsl_nb.task.spans import Array

SIDE = 48  # pixels


def poses(scene: Scene, actor: int) -> Array:
    """An actor's x, y, radius and angle, as (4, frame).

    Each actor has a lane of its own. Some actions are vigorous and some faint,
    and all actors fidget all the time, which blurs the start of an action.
    """
    rng = np.random.default_rng([zlib.crc32(scene.name.encode()), actor])
    side = float(rng.choice([11, SIDE - 11]))
    home = [side, 13 + 13 * actor, 5, rng.uniform(0, 7)]
    x, y, radius, angle = pose = np.tile(home, (scene.frames, 1)).T.copy()
    for event in sorted(
        scene.events + scene.distractors, key=lambda e: e.start
    ):
        if event.actor != actor:
            continue
        frames, vigour = event.end - event.start, rng.uniform(0.5, 1)
        time = (np.arange(scene.frames) - event.start + 1).clip(0, frames)
        if event.action == "bounce":
            hops = round(frames / 5)
            y -= 5 * vigour * np.abs(np.sin(np.pi * hops * time / frames))
        elif event.action == "spin":
            angle += 0.45 * vigour * time
        elif event.action == "grow":
            radius += 3 * vigour * np.abs(np.sin(np.pi * time / frames)) ** 0.5
        else:
            x += (SIDE - 2 * x[event.start]) * time / frames
    fidget = rng.normal(size=pose.shape) * np.c_[[0.4, 0.4, 0.2, 0.07]]
    return np.asarray(pose + fidget, dtype=np.float32)


PAINT = dict(
    zip(
        COLOURS,
        [
            (240, 60, 50),
            (50, 210, 80),
            (245, 225, 50),
            (60, 110, 250),
            (230, 70, 220),
            (60, 220, 230),
        ],
    )
)
SIDES = {  # how far each side lies from the centre, in radii
    "square": (0.75, 0.75, 0.75, 0.75),
    "triangle": (0.55, 0.55, 0.55),
    "bar": (1.0, 0.4, 1.0, 0.4),
}


def render(scene: Scene) -> Array:
    """The film of a scene: bytes, as (frame, y, x, colour channel).

    A pixel's distance outside a convex shape is the largest of its distances
    outside each side. Fading over one pixel of that distance smooths the edge.
    All frames are drawn at once, in a small patch around the actor.
    """
    film = np.zeros((scene.frames, SIDE, SIDE, 3), dtype=np.uint8)
    patch = np.arange(-9, 11, dtype=np.float32)
    for actor, (colour, shape) in enumerate(scene.actors):
        x, y, radius, angle = poses(scene, actor)[..., None, None]
        columns = (np.floor(x) + patch).clip(0, SIDE - 1)
        rows = (np.floor(y) + patch[:, None]).clip(0, SIDE - 1)
        outside: Array = np.full(1, -np.inf, np.float32)
        for side, reach in enumerate(SIDES[shape]):
            facing = angle + 2 * np.pi * side / len(SIDES[shape])
            along = (columns - x) * np.cos(facing) - reach * radius
            outside = np.maximum(outside, along + (rows - y) * np.sin(facing))
        cover = np.clip(0.5 - outside, 0, 1)
        frame, i, j = lit = np.nonzero(cover > 0.1)
        row, column = rows[frame, i, 0], columns[frame, 0, j]
        paint = cover[lit][:, None] * np.array(PAINT[colour], np.float32)
        film[frame, row.astype(int), column.astype(int)] = paint
    return film


def to_gif(film: Array, zoom: int = 5) -> bytes:
    """A film as an animated GIF, which a notebook can play."""
    size = (film.shape[2] * zoom, film.shape[1] * zoom)
    first, *rest = (Image.fromarray(frame).resize(size) for frame in film)
    gif = io.BytesIO()
    first.save(
        gif,
        "GIF",
        save_all=True,
        append_images=rest,
        duration=1000 / FPS,
        loop=0,
    )
    return gif.getvalue()


def moments(film: Array) -> Array:
    """Size, x, y, m2, m3 and m4 of each hue, as (frame, hue, 6), complex.

    The lit pixels of one hue are a blob. With their brightness w, and their
    places z as complex numbers counted from its centre, the image moment m_k is
    sum(w z^k) / sum(w |z|^k). It is large when the blob has k-fold symmetry, which
    tells a bar from a triangle from a square, and its phase turns with the blob.
    """
    brightness = film[..., 0] | film[..., 1] | film[..., 2]
    frame, y, x = np.nonzero(brightness > 0)
    red, green, blue = film[frame, y, x].T.astype(np.float32) / 255
    weight = np.maximum(np.maximum(red, green), blue)
    strong = 0.6 * weight
    hue = (red > strong) + 2 * (green > strong) + 4 * (blue > strong)
    blob = frame * 8 + hue  # hue 0 cannot occur, and 7 is white

    def total(values: Array) -> Array:
        sums = np.zeros(len(film) * 8, dtype=values.dtype)
        np.add.at(sums, blob, weight * values)
        return sums

    area = total(np.ones(len(blob)))
    centre = total(x + 1j * y) / area.clip(min=1e-6)
    offset = x + 1j * y - centre[blob]
    columns = [np.sqrt(area), centre.real, centre.imag]
    power = offset
    for _ in (2, 3, 4):
        power = power * offset
        columns.append(total(power) / total(abs(power)).clip(min=1e-6))
    return rearrange(columns, "k (frame hue) -> frame hue k", hue=8)[:, 1:7]


def extract(film: Array) -> Array:
    """Features of a film, as (time, 84): one row for every two frames.

    Each of six hues has its six moments, and how fast they change. The last
    twelve numbers are the same for whatever changes most, regardless of hue.
    """
    state = moments(film)
    change = np.diff(state, axis=0, prepend=state[:1])
    both = np.concatenate([abs(state), abs(change)], axis=-1)
    # A seventh blob: the mean of the six, weighted by how much each changes.
    busy = abs(change).sum(axis=-1, keepdims=True) ** 2 + 1e-6
    busiest = (both * busy).sum(axis=1) / busy.sum(axis=1)
    both = np.concatenate([both, busiest[:, None]], axis=1)
    both = np.pad(both, [(0, len(both) % 2), (0, 0), (0, 0)], mode="edge")
    rows = reduce(both, "(time 2) hue k -> time (hue k)", "mean")
    return np.asarray(rows, dtype=np.float32)
