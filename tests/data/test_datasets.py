"""A name or a folder becomes a data set, and no name picks in silence."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import TINY, edit_json, weights, write_dataset

from tsl_nb import InputError, train
from tsl_nb.data.datasets import open_dataset

SPLITS = ("train", "val", "test")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def picked(*arguments):
    return open_dataset(*arguments).findings.lines("read")[0]


def small(folder):
    return write_dataset(Path(folder), (2, 1, 1))


def test_charades_says_what_to_fetch_and_then_opens():
    with pytest.raises(
        InputError, match=r"charades_sta_train.txt.*Charades_v1"
    ):
        open_dataset("charades")
    home = Path("data/charades")
    for kind, width in [("c3d", 4), ("i3d", 2)]:
        (home / "features" / kind).mkdir(parents=True)
        np.save(home / "features" / kind / "A.npy", np.ones((5, width)))
    for split in ("train", "test"):
        (home / f"charades_sta_{split}.txt").write_text("A 1 2##a door opens")
        (home / f"Charades_v1_{split}.csv").write_text("id,length\nA,30")

    assert open_dataset("charades").splits["test"][0].duration == 30
    assert open_dataset("charades").store.extractor == {"name": "c3d"}
    assert open_dataset("charades", "I3D").store.read("A").shape == (5, 2)
    with pytest.raises(InputError, match="'vgg' does not name one"):
        open_dataset("charades", "vgg")


@pytest.mark.parametrize("folder", ["./shapes", "data/shapes", "./tacos"])
def test_a_name_that_is_also_a_folder_is_refused(folder):
    name = small(folder).name
    with pytest.raises(
        InputError, match=f"Write .+{name} for the folder, or builtin:{name}"
    ):
        open_dataset(name)
    for written in (folder, Path(folder)):
        assert f"the folder {Path(folder)}" in picked(written)


def test_builtin_picks_ours_beside_a_folder_of_its_name():
    small("shapes")
    assert "the built-in shapes" in picked("builtin:shapes")
    small("activitynet")
    small("data/activitynet")
    assert "the benchmark activitynet, from data" in picked(
        "builtin:activitynet"
    )


def test_a_benchmarks_home_and_a_folder_of_notes_are_no_namesakes():
    small("data/activitynet")
    Path("activitynet").mkdir()
    assert "the benchmark activitynet" in picked("activitynet")
    with pytest.raises(InputError, match="is not a folder"):
        open_dataset("./shapes")


def test_a_folder_here_and_one_under_data_are_told_apart():
    small("data/mine")
    Path("mine").mkdir()
    assert picked("mine").endswith(str(Path("data/mine")))
    small("mine")
    with pytest.raises(InputError, match=r"could be \./mine or data.mine"):
        open_dataset("mine")
    assert picked("./mine").endswith("folder mine")


def test_a_benchmarks_file_in_two_homes_must_agree():
    shutil.copytree(
        small("data/activitynet"),
        "data/activitynet/annotations",
        ignore=shutil.ignore_patterns("features", "annotations"),
    )
    open_dataset("activitynet")
    Path("data/activitynet/annotations/test.json").write_text("{}")
    with pytest.raises(InputError, match=r"test\.json differ"):
        open_dataset("activitynet")


def test_features_are_not_picked_by_a_likely_name():
    folder = small("mine")
    shutil.copytree(folder / "features", folder / "i3d")
    assert open_dataset(folder).store.source == str(folder / "features")
    (folder / "features").rename(folder / "old_features")
    with pytest.raises(InputError, match="pick one"):
        open_dataset(folder)
    shutil.copytree(folder / "i3d", "old_features")
    with pytest.raises(InputError, match=r"could be \./old_features or mine"):
        open_dataset(folder, "old_features")


def test_videos_named_after_an_extractor_are_still_videos():
    folder = small("mine")
    for path in list((folder / "features").iterdir()):
        path.rename(path.with_stem(f"i3d_{path.stem}"))
    assert "i3d_train0" in open_dataset(folder).store


def test_labels_must_fit_the_durations_that_only_the_features_know():
    folder = small("mine")
    (folder / "train.json").unlink()
    (folder / "train.csv").write_text(
        "video,sentence,glance\n" + "train0,hi,9000\n" * 2
    )
    (folder / "features/train0.video.json").write_text('{"duration": 20}')
    with pytest.raises(
        InputError, match=r"row 2: .* far past the video's end"
    ):
        open_dataset(folder)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("activitynet", ("train.json", "val_1.json", "val_2.json")),
        (
            "charades-cd",
            (
                "charades_train.json",
                "charades_val.json",
                "charades_test_ood.json",
            ),
        ),
    ],
)
def test_a_benchmark_trains_by_name(
    trained, tmp_path, monkeypatch, name, files
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=f"data.{name}.*{files[2]}.*features"):
        train(dataset=name)
    home = write_dataset(tmp_path / "data" / name)
    for split, file in zip(SPLITS, files):
        (home / f"{split}.json").rename(home / file)
    assert weights(train(dataset=name, **TINY)) == weights(trained[0])


def test_tacos_by_name_counts_in_frames(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    home = write_dataset(tmp_path / "data/TACoS")

    def to_frames(videos):
        for entry in videos.values():
            entry["duration"] = round(entry["duration"] * 29.4)
            entry["timestamps"] = np.round(
                np.multiply(entry["timestamps"], 29.4)
            ).tolist()

    for split in SPLITS:
        edit_json(home / f"{split}.json", to_frames)
    with pytest.raises(InputError, match="like frame numbers"):
        train(dataset=home, **TINY)
    lines = (
        train(dataset="tacos", **TINY).folder / "predictions.jsonl"
    ).read_text()
    windows = [
        json.loads(x)["pred_relevant_windows"] for x in lines.splitlines()
    ]
    assert 5 < np.max(windows) < 31
