"""The built-in data set: generated scenes as records in splits, and a store.

A video's name is its seed, so no two splits share a video. Features are made on
demand and end up in the cache, stamped with the generator's own code.
"""

from dataclasses import replace

from tsl_nb.data import pixels
from tsl_nb.data.features import Store
from tsl_nb.data.labels import Record
from tsl_nb.data.syntax import code_digest
from tsl_nb.task import scenes
from tsl_nb.task.spans import Array

VIDEOS = {"train": 1200, "val": 100, "test": 200}


def shapes_records(name: str) -> list[Record]:
    """The sentences about one generated video, without qids."""
    scene, fps = scenes.write_scene(name), scenes.FPS
    return [
        Record(
            "",
            name,
            c.sentence,
            scene.frames / fps,
            ((c.start / fps, c.end / fps),),
            kind=c.kind,
            place=f"shapes, video {name}",
        )
        for c in scenes.captions(scene)
    ]


def shapes_splits() -> dict[str, list[Record]]:
    """The records of the built-in data set."""
    splits = {}
    for split, count in VIDEOS.items():
        found = (
            r for n in range(count) for r in shapes_records(f"{split}-{n}")
        )
        splits[split] = [replace(r, qid=qid) for qid, r in enumerate(found)]
    return splits


class ShapesStore(Store):
    """Features of generated videos, filmed and extracted on demand."""

    def __init__(self, splits: dict[str, list[Record]]) -> None:
        videos = {r.video for records in splits.values() for r in records}
        super().__init__("the shapes generator", zip(videos, videos))
        self.extractor = {"name": "shapes"}

    def read(self, key: str) -> Array:
        return pixels.extract(pixels.render(scenes.write_scene(key)))

    def stamp(self, keys: list[str]) -> str:
        return code_digest(ShapesStore)
