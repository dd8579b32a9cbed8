"""The built-in data set is the same every time."""

from tsl_nb.data.shapes import ShapesStore, shapes_splits


def test_shapes_has_its_stated_size_and_repeats_itself():
    splits = shapes_splits()
    assert splits == shapes_splits()
    assert [len(records) for records in splits.values()] == [8400, 700, 1400]
    assert ShapesStore(splits).read("test-0").shape[1] == 84
