"""The controls beside a score."""

import numpy as np
import pytest

from tsl_nb.data.labels import Record
from tsl_nb.runs.scoring import ShuffledClips, blind_scores


def test_shuffled_clips_are_the_same_clips_in_another_order():
    clips = np.arange(40).reshape(2, 20, 1)
    (mixed,) = ShuffledClips(clips)[np.array([1])]
    assert sorted(mixed) == list(clips[1]) and (mixed != clips[1]).any()


def test_blind_baselines_win_where_every_moment_is_the_first_half():
    same = [
        Record(i, str(i), "hi", 10.0 * i, ((0, 5.0 * i),)) for i in range(1, 5)
    ]
    scores = blind_scores(same, same)
    assert {name: s["mIoU"] for name, s in scores.items()} == pytest.approx(
        {"constant window": 100, "sentence only": 100}
    )


def test_many_brief_spans_do_not_outweigh_the_other_sentences():
    brief = tuple((24.0 + n / 100, 25.0) for n in range(9))
    spans = [((0.0, 16.0),)] * 3 + [brief]
    records = [Record(n, str(n), "hi", 32.0, s) for n, s in enumerate(spans)]
    found = blind_scores(records, records, with_map=True)["constant window"]
    assert found["R@1,IoU=0.7"] == 75
    # The second window finds one of the nine brief spans, with precision 1/2.
    assert found["mAP"] >= 75 + 25 / 9 / 2
