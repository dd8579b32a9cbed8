import pytest

from tsl_nb import InputError
from tsl_nb.tables.table import SPEED, printed, read_table

CROPS = """
title = "Do random crops help?"
settings = { model = "apgn", size = "lab" }
claims = [["with", "without"]]

[[rows]]
name = "with"

[[rows]]
name = "without"
settings = { crop = 0 }
"""


def test_a_dash_is_a_figure_that_the_paper_does_not_give():
    table = printed("t", "", ["mIoU", SPEED], {}, [("old", None, "30.5 -")])
    assert table.rows[0].published == {"mIoU": 30.5}
    assert not table.trained


def test_a_toml_file_is_a_table(tmp_path):
    (path := tmp_path / "crops.toml").write_text(CROPS)
    assert [row.settings for row in read_table(path).rows] == [{}, {"crop": 0}]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('name = "with"', 'name = "With"', "a claim names 'with'"),
        ('name = "without"', 'name = "with"', "two rows are called 'with'"),
        ("settings = { crop", "setting = { crop", "rows, 2, setting: Extra"),
        ("[[rows]]", "[[rows]", r"not TOML: .*line 6"),
    ],
)
def test_a_wrong_file_names_its_fault(tmp_path, old, new, cause):
    (path := tmp_path / "crops.toml").write_text(CROPS.replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_table(path)
