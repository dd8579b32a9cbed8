"""Several folders of features, found and joined as other projects keep them."""

import numpy as np
import pytest
from support import posix, tsl
from todays_files import LAYOUTS, save, write_layout

from tsl_nb import InputError
from tsl_nb.data.datasets import open_dataset
from tsl_nb.data.joined import parts_of

VIDEO = "train2_60.0_100.0"


@pytest.fixture
def root(tmp_path):
    return write_layout(tmp_path)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_read_with_no_setting(layout, tmp_path, monkeypatch):
    _, slowfast, clip, text = LAYOUTS[layout]
    monkeypatch.chdir(write_layout(tmp_path, layout))
    name = "." if layout == "own" else "qvhighlights"
    a, b = (np.load(f"{f}/{VIDEO}.npz")["features"] for f in (slowfast, clip))
    assert (len(a), len(b)) == (22, 20)
    joined = open_dataset(name).store.read(VIDEO)
    np.testing.assert_array_equal(joined, np.c_[a[:20], b])
    said = tsl("check", name)
    assert "features: 13 wide" in said and "test: no labels" in said
    assert text.rpartition("/")[0].rpartition("/")[2] in said
    assert "missing" not in said and "warning" not in said


def test_a_checkout_is_also_a_data_set_folder(tmp_path):
    data = open_dataset(write_layout(tmp_path, "moment-detr"))
    assert [len(records) for records in data.splits.values()] == [6, 2, 2]
    assert data.store.read(VIDEO).shape == (20, 13)


def test_the_setting_picks_the_parts_and_their_order(root):
    def widths(features):
        store = open_dataset(root, features).store
        return getattr(store, "widths", store.read(VIDEO).shape[1])

    assert widths("clip") == 8
    assert widths("clip+slowfast") == widths(f"{root}/clip, slow") == [8, 5]
    for wrong in ("clip+clip", "clip+", "clip+vgg"):
        with pytest.raises(InputError, match=r"twice|empty|does not name"):
            widths(wrong)


def test_sets_of_any_name_can_be_named(root):
    (root / "features").mkdir()
    (root / "clip").rename(root / "features/rgb")
    (root / "slowfast").rename(root / "features/flow")
    assert open_dataset(root, "rgb+flow").store.widths == [8, 5]


def test_a_path_may_hold_a_plus(tmp_path):
    (folder := tmp_path / "c++, old" / "a").mkdir(parents=True)
    assert parts_of(f"{folder}+b") == [str(folder), "b"]


@posix
def test_folders_may_be_links(root):
    (root / "mine/features").mkdir(parents=True)
    for name in ("clip", "slowfast", "clip_text"):
        (root / "mine/features" / name).symlink_to(root / name)
    (root / "mine/train.jsonl").symlink_to(root / "train.jsonl")
    data = open_dataset(root / "mine")
    assert data.store.widths == [5, 8] and len(data.sentence_folders) == 1


@pytest.mark.parametrize(
    ("features", "fault"),
    [
        (np.eye(24, 5), "has 24 rows, but .* has 20 rows"),
        (np.eye(10, 5), "has 10 rows, but"),
        (np.zeros((20, 5)), "is all zeros"),
        (np.eye(20, 8), "files beside it are 5 wide"),
    ],
)
def test_a_part_that_does_not_fit_is_an_error(root, checked, features, fault):
    save(root / f"slowfast/{VIDEO}.npz", features=features)
    with pytest.raises(InputError, match=f"slowfast.{VIDEO}.npz.*{fault}"):
        checked(root).findings.stop_on_errors()


def test_a_video_that_one_folder_lacks_has_no_features(root):
    (root / f"clip/{VIDEO}.npz").unlink()
    assert f"{VIDEO}, not in {root / 'clip'}" in tsl("check", root)
