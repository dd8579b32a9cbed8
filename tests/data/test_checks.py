"""What would make a result wrong stops training; the rest is reported."""

import json
import shutil

import numpy as np
import pytest
from support import TINY, edit_json, tsl, write_dataset

from tsl_nb import InputError, train
from tsl_nb.data.checks import training_rate
from tsl_nb.data.windows import resample


def test_a_folder_with_one_of_everything_wrong(tmp_path, checked):
    rng = np.random.default_rng(0)
    (tmp_path / "features").mkdir()
    shapes = {f"v{i}": (20 + 4 * i, 4) for i in range(8)}
    for name, shape in (shapes | {"v1": (24, 5), "v6": (9, 4)}).items():
        np.save(tmp_path / "features" / name, rng.normal(size=shape))
    np.save(tmp_path / "features/v2", np.full((28, 4), np.nan))
    table = [f"v{i},a door opens,1,5,{20 + 4 * i}\n" for i in range(9)]
    header = "video,sentence,start,end,duration\n"
    (tmp_path / "train.csv").write_text(header + "".join(table[:7]))
    (tmp_path / "test.csv").write_text(header + "".join(table[6:]))

    data = checked(tmp_path)
    report = "\n".join(data.findings.lines())
    for expected in [
        "videos in both train and test: 1 (v6: ",
        "v2.npy: NaN or infinity in row 0",
        "v1.npy is 5 wide",
        "v6 has 9 rows for 44 s, not about 44",
        "whose 1 sentences count as misses: 1 (v8)",
    ]:
        assert expected in report
    assert [len(data.splits[s]) for s in ("train", "val", "test")] == [6, 1, 3]


@pytest.mark.parametrize(
    ("a", "b"), [("train", "val"), ("train", "test"), ("val", "test")]
)
def test_no_two_splits_may_share_a_video(dataset, faults, a, b):
    edit_json(dataset / f"{b}.json", lambda v: v.update({f"{a}1": v[f"{b}0"]}))
    found = faults(dataset)
    assert f"error    videos in both {a} and {b}: 1 ({a}1: " in found
    assert f"{b}.json, video {a}1" in found


def test_only_activitynet_by_name_may_share_val_and_test(
    tmp_path, monkeypatch, faults
):
    monkeypatch.chdir(tmp_path)
    home = write_dataset(tmp_path / "data/activitynet")
    shutil.copy(home / "val.json", home / "test.json")
    assert not faults("activitynet")
    assert "error    videos in both val and test: 6" in faults(home)
    shutil.copy(home / "train.json", home / "test.json")
    assert "error    videos in both train and test" in faults("activitynet")


def test_an_id_that_lost_its_zeros_is_not_just_left_out(dataset, faults):
    (dataset / "features/train1.npy").rename(dataset / "features/007.npy")
    edit_json(
        dataset / "train.json", lambda v: v.update({"7": v.pop("train1")})
    )
    assert "error    ids that have lost their leading zeros" in faults(dataset)


def test_milliseconds_stop_before_any_window_is_cached(
    dataset, tmp_path, monkeypatch
):
    monkeypatch.setenv("TSL_CACHE", str(tmp_path / "cache"))
    edit_json(dataset / "val.json", lambda v: v["val1"].update(duration=25e6))
    with pytest.raises(
        InputError, match=r"milliseconds.*val\.json, video val1"
    ):
        train(tmp_path / "run", dataset=dataset, **TINY)
    assert not list(tmp_path.glob("cache/*.f32"))


def test_a_run_learns_the_rate_of_its_features(dataset, checked):
    assert training_rate(checked(dataset)) == pytest.approx(0.98, abs=0.01)
    for path in (dataset / "features").iterdir():
        np.save(path, resample(np.load(path), 8))
    assert training_rate(checked(dataset)) == pytest.approx(8 / 29.5)


def test_nothing_leaves_the_test_split(dataset, tmp_path):
    (dataset / "val.json").unlink()
    for video in ("train3", "test1"):
        (dataset / f"features/{video}.npy").unlink()
    for split in ("train", "test"):
        edit_json(
            dataset / f"{split}.json",
            lambda v, s=split: v[f"{s}0"]["timestamps"][0].reverse(),
        )
    run = train(tmp_path / "run", dataset=dataset, **TINY)

    report = "\n".join(run.report["data"])
    for line in (
        "dropped  train: reversed spans: 1",
        "test: reversed spans, kept as misses: 1",
        "whose 2 sentences are left out: 1 (train3)",
        "whose 2 sentences count as misses: 1 (test1)",
        "2 videos, held out of train",
    ):
        assert line in report
    predictions = run.folder / "predictions.jsonl"
    assert len(predictions.read_text().splitlines()) == 16
    assert run.metrics["test"]["R@5,IoU=0.3"] <= 100 * 13 / 16
    scores = tsl("score", predictions, dataset / "test.json", "--json")
    assert json.loads(scores).items() > run.metrics["test"].items()


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.full((20, 6), np.nan), "train5.npy: NaN"),
        (np.zeros((0, 6)), "train5.npy: is empty"),
        (np.zeros((20, 6, 2)), r"train5.npy: has shape \(20, 6, 2\)"),
        (np.eye(6, 20), r"swapped.*train5.npy has shape \(6, 20\)"),
        (np.eye(20, 7), "train5.npy is 7 wide"),
        (np.zeros((20, 6)), "train5.npy: is all zeros"),
        (np.full((20, 6), 1e20), "train5.npy: is 1e.20"),
        (np.zeros((2, 20_000)), "past the limit"),
        (np.array([[{}]]), "could run code"),
    ],
)
def test_bad_features_stop_check_and_training(dataset, tmp_path, array, cause):
    np.save(dataset / "features/train5.npy", array)
    with pytest.raises(InputError, match=cause):
        train(tmp_path / "run", dataset=dataset, **TINY)
    assert not (tmp_path / "run").exists()
    with pytest.raises(SystemExit, match="training would stop"):
        tsl("check", dataset)


def test_a_leak_stops_training_and_pooled_features_do_not(dataset, tmp_path):
    for path in (dataset / "features").iterdir():
        np.save(path, resample(np.load(path), 8))
    assert "pooled to 8 rows" in tsl("check", dataset)
    assert "warning" not in tsl("check", dataset)
    edit_json(
        dataset / "test.json", lambda v: v.update({"train2.mp4": v["test0"]})
    )
    with pytest.raises(InputError, match=r"both train and test: 1 \(train2: "):
        train(tmp_path / "run", dataset=dataset, **TINY)
