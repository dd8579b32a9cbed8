import pytest

from tsl_nb import InputError
from tsl_nb.data.datasets import open_dataset
from tsl_nb.data.folds import in_fold


def videos(records):
    return {record.video for record in records}


def test_each_video_of_train_and_val_is_held_out_once(dataset):
    whole = open_dataset(dataset)
    pooled = videos(whole.splits["train"] + whole.splits["val"])
    held = []
    for fold in range(3):
        train, val, test = map(videos, in_fold(whole, fold, 3).splits.values())
        assert sorted([*train, *val, *test]) == sorted(pooled)
        held += test
    assert sorted(held) == sorted(pooled)


def test_too_many_folds_are_refused(dataset):
    with pytest.raises(InputError, match=r"16 folds need 32 videos.* have 30"):
        in_fold(open_dataset(dataset), 0, 16)
