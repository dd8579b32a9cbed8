import pytest
import torch
from support import TINY

from tsl_nb.encoders.interface import Inputs
from tsl_nb.runs.settings import configure
from tsl_nb.tables import estimating, timing
from tsl_nb.tables.run import run_table

SHAPE = timing.Shape(Inputs(6, 20, 8), words=5, together=1, asked=2)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_missing_benchmark_is_estimated_at_its_known_size(timed):
    # 3,742,100 steps, and 1,802,067 answers: 1,044 hours.
    listed = run_table("mhst-7", dry_run=True, seeds=2)
    assert "An estimate for 8 runs" in listed and len(timed) == 4
    assert "8,400 hours, one run at a time; the longest takes 1,000" in listed
    assert "memory  3 GB" in listed
    assert "1.2 GB for the runs, and 7.6 GB of clips" in listed
    assert "val_2.json" in listed and "Blocked runs count" in listed
    listed = run_table("mhst-7", dry_run=True, batch_size=32)
    assert "the longest takes 38 hours" in listed and "Departure" in listed


def test_data_that_are_here_are_counted(dataset, timed):
    given = {"dataset": dataset, "epochs": 100, "batch_size": 3, "folds": 2}
    listed = run_table("apgn-9", dry_run=True, seeds=1, **given)
    # 26 sentences to train on are 9 steps; the folds are of one kind.
    assert "An estimate for 8 runs" in listed and len(timed) == 4
    assert "the longest takes 0.25 hours (15 minutes)" in listed


def test_what_cannot_be_estimated_is_named(monkeypatch):
    listed = run_table("apgn-7", dry_run=True, dataset="absent")
    assert "Not estimated, 6 runs: their data are missing" in listed

    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    listed = run_table("apgn-7", dry_run=True, device="cuda")
    assert "6 runs: device is cuda, but torch finds no GPU" in listed

    def too_large(config, shape):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(estimating, "cost_of", too_large)
    assert "6 runs: apgn does not fit" in run_table("apgn-7", dry_run=True)


@pytest.mark.parametrize("model", ["apgn", "mhst", "wstan"])
def test_a_slow_step_is_scaled_from_small_batches(model, monkeypatch):
    """On a clock by which a step takes 0.1 s, and 0.05 s more a sentence."""
    sizes, step = [], timing.Stepper.__call__

    def counted(self, batch, rate):
        sizes.append(len(batch.video))
        return step(self, batch, rate)

    def clock(call, device):
        call()
        return 0.1 + 0.05 * sizes[-1]

    monkeypatch.setattr(timing.Stepper, "__call__", counted)
    monkeypatch.setattr(timing, "seconds_of", clock)
    cost = timing.cost_of(configure(TINY | {"model": model}), SHAPE)
    assert max(sizes) == 6 and cost.step == pytest.approx(0.1 + 0.05 * 32)
    assert cost.weights > 0 and cost.activations > 0


def test_a_heavy_map_is_counted_and_not_run(monkeypatch):
    monkeypatch.setattr(timing, "HEAVY", 0)

    def one_second(call, device):
        call()
        return 1

    monkeypatch.setattr(timing, "seconds_of", one_second)
    config = configure(TINY | {"model": "2d-tan", "batch_size": 2})
    # One layer of nine places, as in the sample of two maps; four passes.
    assert timing.cost_of(config, SHAPE).step == pytest.approx(1 + 4)
