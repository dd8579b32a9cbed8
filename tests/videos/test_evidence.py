import numpy as np
import pytest
import torch

from tsl_nb.videos.evidence import (
    CUT_OFF,
    Scale,
    as_scores,
    has_gap,
    occurrences,
)


def found(levels, step=1.0):
    return occurrences(0.04 * np.array(levels), step)


def test_occurrences_come_best_first():
    assert found([-2, 1, 1, -2, -2, 1.5, -2]) == [(5, 6), (1, 3)]
    assert found([-2, -0.1, -2]) == []


def test_a_thing_that_is_always_there_is_one_occurrence():
    assert found([2, 2.4, 1.8, 1.9, 2.5, 2]) == [(0, 6)]


def test_a_background_that_matches_a_little_still_parts_occurrences():
    assert found([0.2, 3, 3, 0.2, 0.3, 2.8, 0.2]) == [(1, 3), (5, 6)]


def test_a_shallow_dip_parts_nothing_and_a_lookalike_is_left_out():
    assert found([0, 4, 1.5, 1.5, 4, 0, 0, 2.2, 0]) == [(1, 5)]
    assert not has_gap(0.04 * np.array([0, 0, 4, 3, 3, 4, 0, 4]))
    assert has_gap(0.04 * np.array([4, 0, 0, 4]))


def test_a_second_out_of_sight_does_not_end_an_occurrence():
    assert found([2, -2, 2]) == [(0, 3)]
    assert found([2, -2, -2, -2, 2], step=0.25) == [(0, 5)]
    assert found([2, -2, 2], step=5) == [(0, 1), (2, 3)]


def unit(rng, count):
    vectors = rng.normal(size=(count, 64)).astype("f4")
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_what_all_sentences_share_is_no_evidence():
    shared, cat, dog, sky = np.eye(4, dtype="f4")
    rivals = np.array([shared + sky, shared - sky])
    frames = torch.tensor(np.array([shared, cat, dog])).half()
    evidence = Scale(frames.split(2), rivals).evidence(shared + cat / 9, False)
    assert evidence + CUT_OFF == pytest.approx([0, 1, 0], abs=1e-3)
    assert as_scores(np.zeros(1)) == 0.5


def test_a_faint_video_is_dropped_beside_a_plain_one_and_not_alone():
    scale = Scale([torch.zeros(1, 4).half()], None)
    assert scale.needed(0.03, False) < 0.03 < scale.needed(0.2, False) < 0.1


def test_varied_footage_needs_more_evidence_and_long_footage_does_not():
    rng = np.random.default_rng(0)
    rivals, one = unit(rng, 40), unit(rng, 1)
    short, long, varied = (
        Scale([torch.tensor(frames).half()], rivals).needed(0, False)
        for frames in (one, one.repeat(5000, axis=0), unit(rng, 5000))
    )
    assert short == long == 0 < varied
