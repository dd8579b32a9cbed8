"""Data as users hold it: every layout trains alike, and faults are named."""

import csv
import io
import json
import os
import shutil
import signal
import subprocess

import h5py
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import BIN, TINY, edit_json, tsl, weights, write_dataset

from tsl_nb import InputError, Localizer, train
from tsl_nb.data.annotations import read_annotations
from tsl_nb.data.clips import cached_clips
from tsl_nb.data.features import open_store
from tsl_nb.data.windows import Windowing, resample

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
    assert json.loads(scores) == run.metrics["test"]


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.full((20, 6), np.nan), "train5.npy: NaN"),
        (np.zeros((0, 6)), "train5.npy: is empty"),
        (np.zeros((20, 6, 2)), r"train5.npy: has shape \(20, 6, 2\)"),
        (np.zeros((6, 20)), "train5 is 20 wide"),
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
    with pytest.raises(InputError, match=r"both train and test: 1 \(train2\)"):
        train(tmp_path / "run", dataset=dataset, **TINY)


def test_an_id_cannot_reach_outside_the_features(trained, tmp_path):
    run, data = trained
    shutil.copy(data / "features/test0.npy", tmp_path / "secret.npy")
    features = shutil.copytree(data / "features", tmp_path / "features")
    ids = ["test0", "../secret", tmp_path / "secret"]
    rows = [f"{video},a door,20" for video in ids]
    (tmp_path / "ask.csv").write_text(
        "\n".join(["video,sentence,duration", *rows])
    )
    lines = tsl(
        "predict", run.folder, tmp_path / "ask.csv", "--features", features
    )
    counts = [
        len(json.loads(x)["pred_relevant_windows"]) for x in lines.splitlines()
    ]
    assert counts == [5, 0, 0]


def test_features_of_another_extractor_are_refused(dataset, tmp_path):
    other = shutil.copytree(dataset / "features", dataset / "vgg")
    (dataset / "features").rename(dataset / "c3d")
    with pytest.raises(InputError, match="pick one"):
        train(dataset=dataset)
    run = train(tmp_path / "run", dataset=dataset, features="c3d", **TINY)
    with pytest.raises(SystemExit, match=r"another extractor.*'vgg'.*'c3d'"):
        tsl("predict", run.folder, dataset / "test.json", "--features", other)
    with pytest.raises(InputError, match="another extractor"):
        Localizer.load(run.folder).locate(other / "test0.npy", "a door", 20)


def test_the_end_of_a_long_sentence_counts(trained):
    run, data = trained
    sentences = [f"{'someone ' * 120} opens the {x}" for x in ("door", "lamp")]
    door, lamp = Localizer.load(run.folder).locate(
        data / "features/test0.npy", sentences, 20
    )
    assert door != lamp


BUILD = """
import os, signal, sys, time
from tsl_nb.data.clips import cached_clips
from tsl_nb.data.features import open_store
from tsl_nb.data.windows import Windowing
store = open_store(sys.argv[1])
read = store.read
def slow(key):
    print(key, flush=True)
    if key == sys.argv[2]:
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(0.02)
    return read(key)
store.read = slow
seconds = dict.fromkeys(sorted(store.names), 20)
print(cached_clips(store, seconds, 7, Windowing())[0].sum())
"""


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
def test_killed_and_concurrent_cache_builds_give_right_data(dataset):
    def build(die_at):
        command = [BIN / "python", "-c", BUILD, dataset / "features", die_at]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    killed = build("train9")
    killed.communicate()
    assert killed.returncode == -signal.SIGKILL
    outputs = [p.communicate()[0].split() for p in [build(""), build("")]]

    store = open_store(dataset / "features")
    keys = dict.fromkeys(sorted(store.names), 20)
    expected = np.stack([resample(store.read(key), 7) for key in keys])
    assert sorted(map(len, outputs)) == [1, len(keys) + 1]  # one of them built
    assert {lines[-1] for lines in outputs} == {str(expected.sum())}
    assert (cached_clips(store, keys, 7, Windowing())[0] == expected).all()
    assert cached_clips(store, keys, 9, Windowing())[0].shape[1] == 9
    assert len(cached_clips(store, keys, 9, Windowing(10))[0]) == 3 * len(keys)


@given(st.integers(1, 90), st.integers(1, 90))
def test_resampling_is_the_mean_over_each_clip(rows, clips):
    x = np.random.default_rng(rows).normal(size=(rows, 2)).astype(np.float32)
    literal = (
        x.repeat(clips, axis=0)
        .reshape(clips, rows, 2)
        .mean(axis=1, dtype=float)
    )
    np.testing.assert_allclose(resample(x, clips), literal, atol=1e-5)


TEXT = st.text("aZé猫 ,;\t\"'=#\n<", max_size=12).map(lambda s: f"a{s}z")
TIME = st.integers(0, 500_000).map(lambda n: n / 100)


@given(
    rows=st.lists(st.tuples(TEXT, TIME), min_size=1, max_size=4),
    separator=st.sampled_from(",;\t"),
    mark=st.sampled_from(".,"),
    clock=st.booleans(),
    above=st.sampled_from(["", "\ufeff", "My labels\n\n", "sep=;\n"]),
)
def test_a_spreadsheet_reads_back_however_it_is_saved(
    tmp_path_factory, rows, separator, mark, clock, above
):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator)
    writer.writerow(["Glance ", "VIDEO", " Sentence"])
    for sentence, t in rows:
        time = f"{int(t // 60)}:{t % 60:05.2f}" if clock else f"{t:.2f}"
        writer.writerows(
            [[time.replace(".", mark), "007", sentence], ["", "", ""]]
        )
    path = tmp_path_factory.mktemp("csv") / "labels.csv"
    path.write_bytes((above + text.getvalue()).encode())
    found = [(r.video, r.sentence, r.frame) for r in read_annotations(path)]
    assert found == [("007", " ".join(s.split()), t) for s, t in rows]


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.floats()
    | st.integers()
    | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.just("a"), inner)
    ),
    max_leaves=4,
)


@given(
    st.sampled_from(
        ["duration", "timestamps", "sentences", "glance", "num_frames", "fps"]
    ),
    JSON,
)
def test_any_json_gives_sound_records_or_names_its_file(
    tmp_path_factory, key, value
):
    entry = {
        "timestamps": [[1, 2.5]],
        "sentences": ["a door"],
        "fps": 2,
        key: value,
    }
    path = tmp_path_factory.mktemp("json") / "odd.json"
    path.write_text(json.dumps({"v": entry}))
    try:
        records = read_annotations(path)
    except InputError as error:
        assert "odd.json" in str(error)
    else:
        assert all(np.isfinite(r.spans).all() and r.sentence for r in records)
