"""Short moments in long videos, in use and in training."""

import json

import numpy as np
import pytest
from support import THINGS, TINY, tsl

from tsl_nb import InputError, Localizer, train
from tsl_nb.task.spans import iou

pytestmark = pytest.mark.slow


def long_video(seconds, starts, seed=0):
    """Thing k shows for five seconds from `starts[k]`."""
    features = np.random.default_rng(seed).normal(0, 0.1, (seconds, 6))
    for thing, start in enumerate(starts):
        features[start : start + 5, thing] += 1
    return features


@pytest.mark.parametrize("model", ["apgn", "mhst"])
def test_five_seconds_are_found_in_an_hour(model, dataset, tmp_path):
    given = TINY | {"model": model, "epochs": 60, "clips": 24}
    given |= {"batch_size": 16}
    localizer = Localizer.load(
        train(tmp_path / "run", dataset=dataset, **given).folder
    )
    starts = np.array([0, 1234, 2001, 3595])
    sentences = [f"someone opens the {thing}" for thing in THINGS]
    found = localizer.locate(long_video(3600, starts), sentences, 3600)
    best = np.array([moments[0][:2] for moments in found])
    overlap = iou(best, np.c_[starts, starts + 5])
    assert overlap.min() > 0.3 and overlap.mean() > 0.6
    assert all(len(moments) == 5 for moments in found)
    with pytest.raises(InputError, match="Give it in seconds"):
        localizer.locate(long_video(30, []), sentences, 1e12)


def test_long_extracted_videos_train_in_windows(tmp_path):
    (features := tmp_path / "data/features").mkdir(parents=True)
    note = {"name": "some model", "fingerprint": "0", "fps": 4}
    (features / "extractor.json").write_text(json.dumps(note))
    rng = np.random.default_rng(0)
    for split, count in [("train", 20), ("test", 3)]:
        rows = ["video,sentence,start,end,duration"]
        for name in (f"{split}{n}" for n in range(count)):
            starts = rng.permutation(4) * 100 + rng.integers(0, 90, 4)
            np.save(features / name, long_video(400, starts).repeat(4, axis=0))
            rows += [
                f"{name},the {x},{t},{t + 5},400"
                for x, t in zip(THINGS, starts)
            ]
        (tmp_path / f"data/{split}.csv").write_text("\n".join(rows))
    given = {"model": "mhst", "size": "lab", "text_encoder": "none"}
    run = train(tmp_path / "run", dataset=tmp_path / "data", **given)
    assert run.config.window == 32 and run.metrics["test"]["mIoU"] > 50
    lines = tsl(
        "predict",
        run.folder,
        tmp_path / "data/test.csv",
        "--features",
        features,
    )
    (tmp_path / "p.jsonl").write_text(lines)
    scores = tsl(
        "score", tmp_path / "p.jsonl", tmp_path / "data/test.csv", "--json"
    )
    scores = {name: json.loads(scores)[name] for name in run.metrics["test"]}
    assert scores == pytest.approx(run.metrics["test"], abs=0.01)


def test_short_moments_are_learned_from_long_videos(tmp_path):
    """Nothing says how fast these features run but the durations."""
    (features := tmp_path / "data/features").mkdir(parents=True)
    rng = np.random.default_rng(0)
    for split, count in [("train", 20), ("test", 3)]:
        rows = ["video,sentence,start,end,duration"]
        for name in (f"{split}{n}" for n in range(count)):
            starts = rng.permutation(4) * 200 + rng.integers(0, 190, 4)
            np.save(features / name, long_video(800, starts, rng))
            rows += [
                f"{name},the {x},{t},{t + 5},800"
                for x, t in zip(THINGS, starts)
            ]
        (tmp_path / f"data/{split}.csv").write_text("\n".join(rows))
    run = train(tmp_path / "run", dataset=tmp_path / "data", size="lab")
    assert run.config.window < 100 and run.metrics["test"]["mIoU"] > 60
