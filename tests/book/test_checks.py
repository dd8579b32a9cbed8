import sys

import numpy as np
import pytest
import torch

from tsl_nb.book.checks import NotYet, check, expect, miou


@pytest.mark.parametrize(
    "got",
    [
        torch.tensor([0.5, 1]),
        (np.float16(0.5), True),
        [torch.tensor(0.5, requires_grad=True), 1],
        iter([0.5, 1]),
    ],
)
def test_the_numbers_count_and_not_their_container(got):
    check(got, [0.5, 1])


@pytest.mark.parametrize(
    ("got", "message"),
    [
        (None, "`return` missing"),
        ([50], r"Expected \[0.5\], and got \[50\].\nHint: Give a share"),
        ([[0.5]], r"shape is \(1, 1\)"),
        ([np.nan], "There is a NaN"),
        ([7], "Hint: Draw it"),
        ({"half": 0.5}, "got {'half': 0.5}"),
        ([[1], [1, 2]], "Hint: Draw it"),
    ],
)
def test_a_wrong_answer_gets_a_hint(got, message):
    with pytest.raises(NotYet, match=message):
        check(got, [0.5], {"Give a share.": [50]}, "Draw it.")


def test_a_large_wrong_answer_is_not_printed():
    with pytest.raises(NotYet, match=r"got <numbers of shape \(99,\)>"):
        check(np.zeros(99), np.ones(99))


def test_a_failure_shows_the_input_as_it_was_given():
    def halve(x, name):
        x /= 4
        return x

    given = torch.tensor([1.0, 3])
    with pytest.raises(NotYet, match=r"^halve\(\[1, 3\], 'a'\)\nExpected"):
        expect(halve, given, "a", gives=[0.5, 1.5], hint="")
    assert given.tolist() == [1, 3]


def test_a_warning_does_not_reach_the_stream_that_costs_points(capsys):
    def noisy():
        print("careful", file=sys.stderr)
        return 1

    expect(noisy, gives=1, hint="")
    assert capsys.readouterr() == ("careful\n", "")


def test_miou_is_a_percentage():
    assert miou(torch.tensor([[0, 2]]), torch.tensor([[0.0, 4]])) == 50
