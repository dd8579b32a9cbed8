import shutil

import numpy as np
from support import TINY

from tsl_nb.data.features import FolderStore
from tsl_nb.runs import identity
from tsl_nb.runs.identity import Identifier


def name(dataset, **changes):
    return Identifier()(TINY | {"dataset": dataset} | changes).name


def test_other_code_data_or_settings_mean_another_run(dataset, monkeypatch):
    names = [name(dataset), name(dataset, epochs=3)]
    file = dataset / "features/train0.npy"
    np.save(file, np.load(file) + 1)
    names.append(name(dataset))
    val = dataset / "val.json"
    val.write_text(val.read_text().replace("door", "gate"))
    names.append(name(dataset))
    for line in ("door 1 2\n", "door 1 3\n"):
        (dataset / "glove.txt").write_text(line)
        names.append(name(dataset))
    monkeypatch.setattr(identity, "code_stamp", lambda *_: "newer")
    assert len({*names, name(dataset)}) == 7


def test_touched_copied_or_resaved_files_mean_the_same_run(dataset, tmp_path):
    (dataset / "glove.txt").write_text("door 1 2\n")
    first = name(dataset)
    assert name(f"{dataset}/../data", device="auto", seed=1) == first
    for path in dataset.rglob("*.*"):
        path.touch()
    file = dataset / "features/train0.npy"
    np.save(file, np.asfortranarray(np.load(file)))
    assert name(dataset) == first
    assert name(shutil.copytree(dataset, tmp_path / "copy")) == first


def test_unchanged_features_are_not_read_again(dataset):
    store = FolderStore(dataset / "features")
    first = identity.features_hash(store, ["train0"])
    store.read = None
    assert identity.features_hash(store, ["train0"]) == first
