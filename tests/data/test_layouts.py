"""Data as users hold it: every layout trains alike."""

import json

import h5py
import numpy as np
import pytest
import torch
from support import TINY, weights

from tsl_nb import train
from tsl_nb.data.annotations import read_annotations
from tsl_nb.data.windows import resample

SPLITS = ("train", "val", "test")


def convert_annotations(folder, layout):
    """Rewrite a data set's JSON files in another layout."""
    durations = "id,length\n"
    for split in SPLITS:
        records = read_annotations(folder / f"{split}.json")
        (folder / f"{split}.json").unlink()
        lines = ["Video;Sentence;Start;End;Duration"] * (layout == "csv")
        frames = {}
        for r in records:
            ((start, end),) = r.spans
            durations += f"{r.video},{r.duration}\n"
            line = {
                "vid": r.video,
                "query": r.sentence,
                "duration": r.duration,
            }
            cells = f"{r.sentence};0:{start:g};{end};{r.duration}".replace(
                ".", ","
            )
            lines.append(
                {
                    "txt": f"{r.video} {start} {end}##{r.sentence}",
                    "jsonl": json.dumps(line | {"relevant_windows": r.spans}),
                    "csv": f"{r.video}.mp4;{cells}",
                }.get(layout, "")
            )
            entry = frames.setdefault(
                f"{r.video}.avi", {"fps": 32, "num_frames": r.duration * 32}
            )
            entry.setdefault("timestamps", []).append([start * 32, end * 32])
            entry.setdefault("sentences", []).append(r.sentence)
        text = json.dumps(frames) if layout == "json" else "\n".join(lines)
        (folder / f"{split}.{layout}").write_text(text)
    (folder / "Charades_v1_train.csv").write_text(durations)


def convert_features(folder, layout):
    """Rewrite a data set's .npy files in another layout."""
    for path in sorted((folder / "features").iterdir()):
        array = np.load(path)
        path.unlink()
        if layout == "npz":
            np.savez(path.with_suffix(".npz"), features=array)
        elif layout == "pt":
            torch.save(torch.tensor(array), path.with_suffix(".pt"))
        elif layout == "h5":
            with h5py.File(path.with_suffix(".h5"), "w") as file:
                file["feature"] = array
        else:
            with h5py.File(folder / "all.hdf5", "a") as file:
                file[f"{path.stem}/c3d_features"] = array


@pytest.mark.slow
@pytest.mark.parametrize(
    ("annotations", "features"),
    [("txt", "npz"), ("jsonl", "pt"), ("csv", "h5"), ("json", "hdf5")],
)
def test_every_layout_trains_the_same_model(
    trained, dataset, tmp_path, annotations, features
):
    convert_annotations(dataset, annotations)
    convert_features(dataset, features)
    run = train(tmp_path / "run", dataset=dataset, **TINY)
    assert weights(run) == weights(trained[0])
    assert run.metrics["test"] == trained[0].metrics["test"]


def test_the_order_of_values_in_memory_does_not_matter(dataset, tmp_path):
    """With as many rows as clips, no resampling makes a fresh array."""
    for path in (dataset / "features").iterdir():
        np.save(path, resample(np.load(path), TINY["clips"]))
    plain = train(tmp_path / "plain", dataset=dataset, **TINY)
    for path in (dataset / "features").iterdir():
        np.save(path, np.asfortranarray(np.load(path).astype(">f4")))
    assert weights(
        train(tmp_path / "run", dataset=dataset, **TINY)
    ) == weights(plain)
