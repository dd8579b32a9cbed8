"""What a model may know of a label, and the score that needs no span."""

from dataclasses import replace

import numpy as np
from pytest import approx

from tsl_nb.data.labels import Record, frame_gain, keep_label

DOOR = Record(0, "v", "a door opens", 30.0, ((10, 20),))
RECORDS = [replace(DOOR, qid=i, video=f"v{i}") for i in range(2000)]


def test_a_drawn_frame_depends_on_the_seed_and_not_on_other_records():
    drawn = keep_label(RECORDS, "frame", seed=0)
    assert drawn[5:] == keep_label(RECORDS[5:], "frame", seed=0)
    assert drawn != keep_label(RECORDS, "frame", seed=1)


def test_frames_are_drawn_evenly_from_the_true_span():
    frames = [r.frame for r in keep_label(RECORDS, "frame", seed=0)]
    counts = np.histogram(frames, bins=4, range=(10, 20))[0]
    assert counts.sum() == 2000
    assert counts == approx([500] * 4, abs=70)


def test_a_repeated_sentence_gets_another_frame():
    first, second = keep_label([DOOR, DOOR], "frame", seed=0)
    assert first.frame != second.frame


def test_no_span_is_left_beside_a_frame():
    drawn = keep_label(RECORDS, "frame", seed=0)
    assert not any(r.spans for r in drawn)
    assert keep_label(drawn, "span", seed=0) == []


def test_each_kind_of_label_comes_alone():
    both = [replace(DOOR, frame=3.0)]
    bare = replace(DOOR, spans=())
    assert keep_label(both, "frame", 0) == [replace(bare, frame=3.0)]
    assert keep_label(both, "span", 0) == [DOOR]
    assert keep_label(both, "video", 0) == [bare]


def test_frame_gain_peaks_at_the_true_length():
    times = np.linspace(40, 60, 201)
    records = [Record(0, "v", "hi", 100.0, frame=t) for t in times]
    gains = {
        n: frame_gain(records, [[(50 - n / 2, 50 + n / 2)]] * len(times))
        for n in range(2, 101, 2)
    }
    assert max(gains, key=gains.get) == 20
    assert (gains[20], gains[100]) == approx((80, 0))
