import numpy as np
import pytest
import torch

from tsl_nb.book.checks import NotYet, check, miou


def test_a_tensor_may_answer_for_a_list():
    check(torch.tensor([0.5]), [0.5])


@pytest.mark.parametrize(
    ("got", "message"),
    [
        (None, "`return` missing"),
        ([50], "a share, not a percentage. Expected"),
        ([[0.5]], r"shape is \(1, 1\)"),
        ([np.nan], "There is a NaN"),
    ],
)
def test_a_wrong_answer_gets_a_hint(got, message):
    with pytest.raises(NotYet, match=message):
        check(got, [0.5], {"Give a share, not a percentage.": [50]})


def test_a_large_wrong_answer_is_not_printed():
    with pytest.raises(NotYet, match=r"^The values differ"):
        check(np.zeros(17), np.ones(17))


def test_miou_is_a_percentage():
    assert miou(torch.tensor([[0, 2]]), torch.tensor([[0.0, 4]])) == 50
