"""Answers from a belief, and scores that are probabilities."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import THINGS, TINY, write_dataset

from tsl_nb import Localizer, train
from tsl_nb.runs.settings import configure
from tsl_nb.task.belief import agree, calibrated, fit_calibration, span_grid
from tsl_nb.task.spans import iou, length
from tsl_nb.training.predictor import join_windows


@pytest.mark.parametrize("clips", [1, 2, 8, 9, 31, 33, 100, 5000])
def test_the_grid_is_distinct_spans_and_about_linear(clips):
    spans, weights = span_grid(clips)
    assert len(np.unique(spans, axis=0)) == len(weights) <= 12 * clips + 40
    assert (length(spans) > 0).all() and [0, clips] in spans.tolist()
    assert (spans.min(), spans.max()) == (0, clips)


@given(
    st.integers(1, 80),
    st.integers(0, 99),
    st.sampled_from([0, 1, 30, 1000]),
    st.sampled_from([0, 0.5, 1]),
    st.sampled_from(["f4", "f8"]),
)
def test_any_belief_gives_sound_answers(clips, seed, sharp, overlap, kind):
    spans = span_grid(clips)[0].astype(kind)
    logits = sharp * np.random.default_rng(seed).normal(size=len(spans))
    mass = np.exp(logits - logits.max()).astype(kind)
    (found,), (scores,) = agree(spans[None], mass[None], overlap, 7)
    assert 0 < scores[0] <= 1 and (np.diff(scores) <= 0).all()
    found = found[scores >= 0]
    assert (length(found) > 0).all() and found.min() >= 0
    assert found.max() <= clips * (1 + 1e-6)
    if not overlap:
        assert np.triu(iou(found[:, None], found), 1).max() < 1e-4
    first = agree(spans[None], mass[None], overlap, 1)[0][0]
    assert first.tolist() == found[:1].tolist()


def test_a_far_less_likely_moment_is_still_the_second_answer():
    spans = span_grid(3600)[0].astype(float)
    peaks = iou(spans[:, None], np.array([[96, 128], [3000, 3005]]))
    mass = np.exp((peaks * [200, 20]).max(axis=1) - 200)
    found = agree(spans[None], mass[None], 0, 2)[0][0]
    assert found == pytest.approx(np.array([[96, 128], [3000, 3005]]), abs=0.3)


def test_calibration_finds_the_true_slope_and_resists_few_labels():
    rng = np.random.default_rng(0)
    chances = rng.uniform(0.01, 0.99, 20_000)
    hits = rng.random(20_000) < calibrated(chances, 0.5, -0.4)
    fit = fit_calibration(chances, hits, np.ones(20_000))
    assert fit == pytest.approx((0.5, -0.4), abs=0.05)
    lucky = fit_calibration(np.full(3, 0.5), np.ones(3), np.ones(3))
    assert calibrated(np.array([0.5]), *lucky) < 0.7
    assert fit_calibration(*np.zeros((3, 0))) == pytest.approx((1, 0))


def test_windows_that_are_all_alike_share_the_probability():
    windows = np.c_[np.arange(20), np.arange(20) + 2] * 10.0
    seconds, sure = windows[:, None] + [8, -8], np.ones((20, 1))
    scores = join_windows(seconds, sure, np.zeros(20), windows, 0.5, 3, True)
    assert scores[1][0] == pytest.approx([0.1] * 3)


@pytest.mark.slow
@pytest.mark.parametrize(("model", "limit"), [("apgn", 5), ("mhst", 10)])
def test_a_runs_scores_keep_their_promise(model, limit, tmp_path):
    """Over seeds, MHST is 3 to 9 points off here, and 17 to 19 uncalibrated."""
    data = write_dataset(tmp_path / "data", (24, 200, 200))
    given = TINY | {"model": model, "epochs": 12, "clips": 24}
    run = train(tmp_path / "run", dataset=data, **given)
    assert run.metrics["calibration"]["error"] < limit
    assert len(run.metrics["calibration"]["bins"]) > 2

    localizer = Localizer.load(run.folder)
    assert localizer.model.calibration.tolist() != [1, 0]
    lines = (run.folder / "predictions.jsonl").read_text().splitlines()
    line = json.loads(lines[0])
    duration = json.loads((data / "test.json").read_text())["test0"][
        "duration"
    ]
    asked = data / "features/test0.npy", line["query"], duration
    written = np.array(line["pred_relevant_windows"])
    assert localizer.locate(*asked)[0] == pytest.approx(written, abs=2e-3)
    assert line["query"].split()[-1] in THINGS


@pytest.mark.parametrize(
    ("given", "name", "value"),
    [
        ({}, "second_stage", False),
        ({"graph_layers": 1}, "second_stage", True),
        ({"belief": False}, "second_stage", True),
        ({"model": "mhst"}, "hypotheses", "grid"),
        ({"model": "mhst", "tau": 0.5}, "hypotheses", "pairs"),
        ({"model": "mhst", "score_by": "mass"}, "hypotheses", "pairs"),
        ({"model": "mhst", "hypotheses": "all"}, "score_by", "mass"),
        ({"model": "mhst", "score_by": "belief"}, "hypotheses", "grid"),
        ({"belief": "True"}, "second_stage", False),
    ],
)
def test_a_part_comes_back_for_whoever_sets_it_up(given, name, value):
    assert getattr(configure(given), name) == value
