from contextlib import nullcontext
from dataclasses import replace

import pytest
from support import TINY

from tsl_nb.data import shapes
from tsl_nb.data.cache import clear
from tsl_nb.data.files import write_json
from tsl_nb.running.examples import against_blind, lab_example, lab_run
from tsl_nb.running.report import HEADLINE


@pytest.fixture(autouse=True)
def few_videos(tmp_path, monkeypatch):
    """In a cache of its own, which the chapters must not meet."""
    monkeypatch.setenv("TSL_CACHE", str(tmp_path))
    monkeypatch.setattr(shapes, "VIDEOS", {"train": 4, "val": 2, "test": 2})


def written(run):
    return (run.folder / "model.safetensors").stat().st_mtime_ns


def test_an_example_is_trained_once_and_has_both_labels():
    example = lab_example("apgn", **TINY)
    first = written(example.run)
    assert written(lab_example("apgn", video=1, **TINY).run) == first
    start, end = example.batch.span[0]
    assert start <= example.batch.frame[0] <= end


def test_a_run_in_use_stays_and_a_damaged_one_is_trained_again(tmp_path):
    run = lab_run("apgn", **TINY)
    clear(tmp_path)
    assert run.finished
    for name in ("model.safetensors", "config.json"):
        (run.folder / name).unlink()
        assert lab_run("apgn", **TINY).finished


@pytest.mark.parametrize("score", [100, 0])
def test_a_run_must_beat_the_blind_baselines(trained, tmp_path, score):
    def scores(value):
        return dict.fromkeys(HEADLINE, value)

    blind = dict.fromkeys(["constant window", "sentence only"], scores(20))
    write_json(
        tmp_path / "metrics.json",
        {"val": {}, "test": scores(score), "baselines": blind}
        | {"detailed": "test"},
    )
    run = replace(trained[0], folder=tmp_path)
    with nullcontext() if score else pytest.raises(AssertionError):
        assert against_blind(run).data
