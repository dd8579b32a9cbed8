"""Makes what the book's first chapter keeps of a real video.

    python -m tools.footage car-detection.mp4 nbs/1_task/footage

The chapter must run with no network and no video file, so we store one small
picture and one vector for each second, and the vectors of its sentences.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from tsl_nb.data.towers import DEFAULT_EXTRACTOR, open_towers
from tsl_nb.videos.frames import frames_at, probe

SENTENCES = [
    "a red car drives by",
    "a white car drives by",
    "a car drives up the road",
    "a car drives down the road",
    "a dog runs across the road",
]
SIZE = (256, 144)  # of a stored frame


def store(video: Path, out: Path, extractor: str = DEFAULT_EXTRACTOR) -> None:
    """Write `vectors.npz`, and `frames.jpg` with the frames one under another."""
    opened = probe(video)
    frames = list(frames_at(opened, np.arange(int(opened.duration)) + 0.5))
    towers = open_towers(extractor, torch.device("cpu"))
    np.savez_compressed(
        out / "vectors.npz",
        frames=towers.images(frames).astype(np.float16),
        sentences=np.array(SENTENCES),
        texts=np.stack([rows[0] for rows in towers.texts(SENTENCES)]),
    )
    strip = np.concatenate([np.asarray(f.resize(SIZE)) for f in frames])
    Image.fromarray(strip).save(out / "frames.jpg", quality=75, optimize=True)


if __name__ == "__main__":
    video, out = map(Path, sys.argv[1:])
    store(video, out)
