"""Every kind of case runs. No test compares times: a busy machine could fail it."""

import pytest
import torch
from support import posix

from tsl_nb import InputError
from tsl_nb.runs.settings import configure
from tsl_nb.speed.benchmark import (
    benchmark,
    run_case,
    time_extraction,
    time_reading,
    time_start_up,
)
from tsl_nb.speed.by_hand import BY_HAND_CASES, plain, time_by_hand
from tsl_nb.speed.models import (
    random_examples,
    random_model,
    time_model,
    time_short_cuts,
    time_tree,
)
from tsl_nb.videos.toys import toy_model


def assert_times(times, count):
    assert len(times) == count and min(times.values()) > 0


@pytest.mark.slow
@pytest.mark.parametrize("model", ["apgn", "mhst"])
def test_a_model_is_timed_through_four_calls(model):
    assert_times(time_model(model, "compact", 8, seconds=0), 4)


def test_short_cuts_are_timed_beside_their_literal_forms():
    assert_times(time_short_cuts(8, 8, seconds=0) | time_tree(8, seconds=0), 8)
    assert_times(time_by_hand("dropout", "apgn", "compact", 2, seconds=0), 3)


@pytest.mark.parametrize(
    ("piece", "model"), sorted({case[:2] for case in BY_HAND_CASES})
)
def test_pytorchs_forms_give_the_same_answers(piece, model):
    examples = random_examples(8, clips=8)
    config = configure({"model": model, "clips": 8, "device": "cpu"})
    built, batch = (
        random_model(config, examples),
        examples.batch(examples.video),
    )
    with torch.no_grad():
        ours = built.rank(batch).scores[:, 0]
        with plain(piece, clips=8):
            theirs = built.rank(batch).scores[:, 0]
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-3)


@pytest.mark.slow
def test_reading_and_extraction_are_timed(tmp_path):
    assert_times(time_reading(tmp_path, videos=12), 4)
    times = time_extraction(tmp_path, None, toy_model(tmp_path / "model"))
    assert times["least cosine between the two"] > 0.99


@pytest.mark.slow
def test_the_commands_whose_start_is_timed_succeed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # papermill has tests of its own
    assert_times(time_start_up(tmp_path), 3)


@posix
def test_a_case_reports_its_memory(cache):
    assert run_case(lambda: {"a": 1}, 1, cache)["peak memory (MB)"] > 50


def test_an_unknown_case_lists_the_known():
    with pytest.raises(
        InputError, match=r"no case has 'trees'.*tree, 256 clips"
    ):
        benchmark("trees", 1, [])
