"""One frame means one frame."""

import json

import pytest
from support import TINY, edit_json, tsl, weights, write_dataset

from tsl_nb import InputError, train
from tsl_nb.running.report import summary

RECIPES = [
    {"model": model, "preset": preset} | label
    for preset in ("compact", "paper")
    for model, label in [
        ("mhst", {}),
        ("2d-tan", {"label": "frame"}),
        ("wstan", {"label": "frame"}),
    ]
]


def relabel(folder, spans, shift=1):
    """Give each sentence a glance, and its span as `spans` makes it."""

    def change(videos):
        for entry in videos.values():
            old = entry.pop("timestamps")
            entry["glance"] = [start + shift for start, _ in old]
            if spans:
                entry["timestamps"] = [spans(*span) for span in old]

    write_dataset(folder)
    for split in ("train", "val", "test"):
        edit_json(folder / f"{split}.json", change)
    return folder


@pytest.mark.parametrize("recipe", RECIPES, ids=str)
def test_frames_decide_the_weights_and_spans_do_not(recipe, tmp_path):
    given = TINY | recipe | {"epochs": 4}
    labels = {
        "true": {"spans": lambda a, b: [a, b]},
        "other": {"spans": lambda a, b: [0, a + 1.5]},
        "none": {"spans": None},
        "moved": {"spans": None, "shift": 4},
    }
    true, other, none, moved = (
        train(
            tmp_path / f"run-{name}",
            dataset=relabel(tmp_path / name, **how),
            **given,
        )
        for name, how in labels.items()
    )
    assert weights(true) == weights(other) == weights(none) != weights(moved)
    chosen_by = [
        [e["val"] for e in run.history] for run in (true, other, none)
    ]
    assert chosen_by[0] == chosen_by[1] == chosen_by[2]


def test_a_data_set_with_no_spans_trains_and_predicts(tmp_path):
    data, run = relabel(tmp_path / "data", spans=None), tmp_path / "run"
    with pytest.raises(InputError, match="Train model mhst"):
        train(run, dataset=data, **TINY)
    printed = tsl(
        "train",
        "--model",
        "mhst",
        "--dataset",
        data,
        "--size",
        "lab",
        "--epochs",
        2,
        "--run-dir",
        run,
    )
    assert "frame gain" in printed and "no blind baselines" in printed
    lines = tsl(
        "predict", run, data / "test.json", "--features", data / "features"
    )
    windows = [
        json.loads(x)["pred_relevant_windows"] for x in lines.splitlines()
    ]
    assert [len(w) for w in windows] == [5] * 16


@pytest.mark.parametrize("preset", ["compact", "paper"])
@pytest.mark.parametrize("extreme", [{"clips": 1}, {"tau": 2, "scan": 1}])
def test_extreme_trees_still_answer(preset, extreme, dataset, tmp_path):
    given = TINY | extreme | {"model": "mhst", "preset": preset}
    run = train(tmp_path / "run", dataset=dataset, **given)
    for line in (run.folder / "predictions.jsonl").read_text().splitlines():
        start, end, score = json.loads(line)["pred_relevant_windows"][0]
        assert 0 <= start < end and 0 <= score <= 1


def test_wstan_sees_no_times_at_all(tmp_path):
    spans = relabel(tmp_path / "spans", lambda a, b: [a, b])
    bare = relabel(tmp_path / "bare", None, shift=4)
    one, other = (
        train(data / "run", model="wstan", dataset=data, **TINY)
        for data in (spans, bare)
    )
    assert weights(one) == weights(other)
    assert "The last epoch was kept" in summary(one)
