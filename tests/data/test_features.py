"""Any layout gives one array; no file runs code, and no id is a path."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from support import TINY, tsl

from tsl_nb import InputError, Localizer, train
from tsl_nb.data.features import (
    as_features,
    kind_of,
    open_store,
    read_feature_file,
)

X = np.arange(12, dtype=np.float32).reshape(4, 3)


def test_spare_axes_are_dropped():
    assert as_features(np.ones((7, 1, 1, 3), "f2"), "v").shape == (7, 3)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.ones(5), r"shape \(5,\), not"),
        (np.ones((0, 3)), "is empty"),
        (np.array([[1, 2], [3, np.nan]]), "NaN or infinity in row 1"),
        (np.broadcast_to(0.0, (10**9, 500)), "past the limit"),
        (torch.ones(2, 2) * 1j, "holds complex64"),
    ],
)
def test_what_is_not_features_is_refused(array, cause):
    with pytest.raises(InputError, match=cause):
        as_features(array, "v")


@pytest.mark.filterwarnings("ignore:Validating sparse tensor")
@pytest.mark.parametrize(
    "array",
    [
        np.asfortranarray(X),
        np.asfortranarray(X[:, None].astype(">f8")),
        X.astype(">i2"),
        X.repeat(2, axis=1)[:, ::2],
        torch.tensor(X.T.copy()).T,
        torch.tensor(X, dtype=torch.bfloat16, requires_grad=True),
        torch.tensor(X).to_sparse(),
    ],
)
def test_any_order_and_type_gives_the_same_bytes(tmp_path, array):
    if isinstance(array, np.ndarray):
        np.save(path := tmp_path / "v.npy", array)
    else:
        torch.save(array, path := tmp_path / "v.pt")
    for features in (read_feature_file(path), as_features(array, "v")):
        assert features.flags.c_contiguous
        assert features.tobytes() == X.tobytes()


def test_six_layouts_hold_the_same_features(tmp_path):
    for name in ("npy", "npz", "pt", "h5"):
        (tmp_path / name).mkdir()
    np.save(tmp_path / "npy/007.npy", X[:, None, None])
    np.savez(tmp_path / "npz/007.mp4.npz", features=X, fps=np.array(2))
    torch.save(torch.tensor(X), tmp_path / "pt/007.pt")
    for path, name in [
        ("h5/007.h5", "feature"),
        ("flat.hdf5", "007.avi"),
        ("nested.hdf5", "007/c3d_features"),
    ]:
        with h5py.File(tmp_path / path, "w") as file:
            file[name] = X
    found = [open_store(p).read("007").tolist() for p in tmp_path.iterdir()]
    assert found == [X.tolist()] * 6
    assert open_store(tmp_path / "nested.hdf5").extractor == {"name": "c3d"}
    assert "../npy/007" not in open_store(tmp_path / "pt")


@pytest.mark.parametrize("suffix", ["npy", "npz", "pt"])
def test_a_pickle_is_never_run(tmp_path, suffix):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    np.save(tmp_path / "trap.npy", np.array([[Trap()]]))
    np.savez(tmp_path / "trap.npz", features=np.array([[Trap()]]))
    torch.save(Trap(), tmp_path / "trap.pt")
    with pytest.raises(InputError, match="could run code"):
        read_feature_file(tmp_path / f"trap.{suffix}")
    assert not (tmp_path / "sprung").exists()


def test_only_a_whole_word_names_an_extractor():
    for name in (
        "c3d",
        "v1-3.c3d.hdf5",
        "ActivityNetC3D",
        "tall_c3d_features",
    ):
        assert kind_of(name) == "c3d"
    for name in ("vggish", "multi3d", "misc3d", "c3d_and_i3d"):
        assert kind_of(name) is None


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
