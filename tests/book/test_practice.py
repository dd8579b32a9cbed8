import pytest
import torch
from torch.testing import assert_close

from tsl_nb.book.practice import practice, span_of
from tsl_nb.task.scenes import COLOURS


@pytest.mark.parametrize("times", [1, 2, 3])
def test_the_named_feature_is_on_just_when_it_happens(times):
    data = practice("val", 30, noise=0, times=times)
    assert data.every.shape == (30, times, 2)
    t = torch.arange(32)
    start, end = data.every[..., None].unbind(dim=2)
    covered = (end.clamp(t, t + 1) - start.clamp(t, t + 1)).sum(dim=1)
    assert_close(data.match, covered)
    assert (
        (data.span[:, 0] <= data.frame) & (data.frame <= end[:, 0, 0])
    ).all()


def test_a_sentence_names_its_own_feature():
    data = practice("val", 30)
    for row in range(30):
        _, colour, _, verb = data.sentence(row).split()
        action = ["bounces", "spins", "grows", "crosses"].index(verb)
        feature = data.clips[row, :, 4 * COLOURS.index(colour) + action]
        assert feature.equal(data.match[row])


def test_the_span_is_where_the_logits_are_high():
    assert span_of(torch.tensor([[0.0, 5, 5, 0]])).tolist() == [[1, 3]]
