import pytest
from support import ROOT

from tsl_nb.base.errors import InputError
from tsl_nb.book.labs import write_course, write_labs


@pytest.fixture
def lab(tmp_path):
    """The source of the first lab, alone in a folder."""
    (tmp_path / "source").mkdir()
    return (ROOT / "nbs/_labs/lab1_scores.ipynb").copy_into(
        tmp_path / "source"
    )


def edit(path, old, new):
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def test_students_get_no_solution_or_hidden_test(lab, tmp_path):
    (handed,) = write_labs(lab.parent, tmp_path / "out")
    text = handed.read_text("utf-8")
    assert "YOUR CODE HERE" in text
    assert "SOLUTION" not in text and "HIDDEN" not in text


def test_only_an_untouched_lab_is_replaced(lab, tmp_path):
    write_labs(lab.parent, tmp_path / "out")
    (handed,) = write_labs(lab.parent, tmp_path / "out")
    edit(handed, "YOUR CODE", "MY CODE")
    with pytest.raises(InputError, match="holds somebody's work"):
        write_labs(lab.parent, tmp_path / "out")
    assert "MY CODE" in handed.read_text("utf-8")


def test_the_sources_are_not_replaced(lab):
    with pytest.raises(InputError, match="holds somebody's work"):
        write_labs(lab.parent, lab.parent)


def test_a_misspelt_marker_stops_the_handing_out(lab, tmp_path):
    edit(lab, "HIDDEN TESTS", "Hidden tests")
    message = r"lab1_scores\.ipynb, cell \d+: 'BEGIN Hidden' is no marker"
    with pytest.raises(InputError, match=message):
        write_labs(lab.parent, tmp_path / "out")


def test_a_course_needs_an_empty_folder(lab):
    with pytest.raises(InputError, match="is not empty"):
        write_course(lab.parent, lab.parent)
