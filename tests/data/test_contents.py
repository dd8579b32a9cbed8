"""Features that only the other videos show to be wrong."""

import shutil

import numpy as np
import pytest
import torch
from support import write_dataset

from tsl_nb.data.windows import resample


def rewrite(dataset, change, pattern="*"):
    for path in sorted((dataset / "features").glob(f"{pattern}.npy")):
        np.save(path, change(np.load(path)))


@pytest.mark.parametrize(
    "copy",
    [
        lambda x: x,
        lambda x: np.asfortranarray(x[:, None], ">f8"),
        lambda x: x.astype("f2"),
        lambda x: torch.tensor(x).bfloat16().float(),
        lambda x: x * (1 + 1e-6),
    ],
    ids=["same", "layout", "float16", "bfloat16", "extracted again"],
)
@pytest.mark.parametrize(
    ("a", "b"), [("train", "val"), ("train", "test"), ("val", "test")]
)
def test_the_same_features_under_another_name(dataset, faults, copy, a, b):
    rewrite(
        dataset,
        lambda _: copy(np.load(dataset / f"features/{a}1.npy")),
        f"{b}2",
    )
    found = faults(dataset)
    assert f"error    the same features in both {a} and {b}" in found
    assert f"{b}2.npy repeats {dataset / 'features' / a}1.npy" in found


def test_one_copy_among_many_stops_and_one_second_upload_is_named(
    tmp_path, faults
):
    data = write_dataset(tmp_path, (4, 2, 25))
    original = np.load(data / "features/train1.npy")
    for dtype in ("f4", "f2"):
        np.save(data / "features/test2.npy", original.astype(dtype))
        assert "error    the same features" in faults(data)
    np.save(data / "features/test2.npy", original * (1 + 1e-6))
    assert "warning  the same features" in faults(data)
    assert "error" not in faults(data)


def test_a_copy_within_train_is_no_leak(dataset, faults):
    shutil.copy(
        dataset / "features/train1.npy", dataset / "features/train2.npy"
    )
    assert "error" not in faults(dataset)


@pytest.mark.parametrize(
    "shared",
    [lambda x: 1000 + x[:20], lambda x: np.eye(20, 6) + x[:20] / 1000],
    ids=["one scene", "one event"],
)
def test_videos_that_are_only_alike_are_no_twins(dataset, faults, shared):
    rewrite(dataset, shared)
    assert not faults(dataset)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda x: np.where(x > 1, -500, x), "no-data value"),
        (lambda x: x * 255, "another scale"),
        (lambda x: x * 1e-9, "another scale"),
        (lambda x: x[:1].repeat(len(x), axis=0), "the same in every row"),
        (lambda x: np.vstack([x[:10], 0 * x[10:]]), "rows of zeros"),
        (np.transpose, "time and width swapped"),
    ],
)
def test_one_odd_video_is_named(dataset, faults, change, cause):
    rewrite(dataset, change, "train5")
    (line,) = (x for x in faults(dataset).splitlines() if x[:5] == "error")
    assert cause in line and ": 1 (" in line and "train5.npy" in line


def test_padding_to_one_length_is_not_pooling(dataset, faults):
    rewrite(dataset, lambda x: np.pad(x, [(0, 40 - len(x)), (0, 0)]))
    assert "error    features with rows of zeros" in faults(dataset)


@pytest.mark.parametrize("floor", [0, 0.15])
def test_sparse_features_are_ordinary(dataset, faults, floor):
    rewrite(dataset, lambda x: (x - floor).clip(min=0))
    assert not faults(dataset)


@pytest.mark.parametrize("rows", [None, 32])
@pytest.mark.parametrize("width", [6, 32, 256])
def test_time_and_width_swapped(dataset, faults, rows, width):
    mix = np.random.default_rng(0).normal(size=(6, width))
    rewrite(dataset, lambda x: resample(x, rows or len(x)))
    rewrite(dataset, lambda x: x @ mix if width > 6 else x)
    assert not faults(dataset)
    rewrite(dataset, np.transpose, "val1")
    assert "swapped; save them as (time, width): 1 (" in faults(dataset)
    rewrite(dataset, np.transpose, "val1")
    rewrite(dataset, np.transpose)
    assert "swapped; save them as (time, width): 38 (" in faults(dataset)


def test_one_loud_row_in_long_videos_of_one_length_is_no_swap(dataset, faults):
    rng = np.random.default_rng(0)

    def long_video(_):
        features = rng.normal(size=(720, 32))
        features[rng.integers(720, size=3), :8] += 10
        return features

    rewrite(dataset, long_video)
    assert not faults(dataset)
