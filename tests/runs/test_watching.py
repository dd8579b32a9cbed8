"""A run's curves, as TensorBoard reads them."""

import sys

import pytest
from support import TINY, weights
from tensorboard.backend.event_processing.event_accumulator import (
    EventAccumulator,
)

from tsl_nb import train
from tsl_nb.runs import resuming
from tsl_nb.runs.watching import EVENTS, Board


def curve(folder, tag):
    found = EventAccumulator(str(folder)).Reload().Scalars(tag)
    assert [x.step for x in found] == list(range(1, len(found) + 1))
    return pytest.approx([x.value for x in found])


def test_the_curves_are_the_history(trained):
    run, history = trained[0], trained[0].history
    for tag, value in {
        "loss/total": lambda e: sum(e["losses"].values()),
        "losses/span": lambda e: e["losses"]["span"],
        "val/mIoU": lambda e: e["val"]["mIoU"],
        "val/R@1,IoU=0.5": lambda e: e["recall"]["R@1,IoU=0.5"],
        "learning rate": lambda e: e["learning_rate"],
    }.items():
        assert curve(run.folder, tag) == [value(e) for e in history]
    assert [path.name for path in run.folder.glob("*tfevents*")] == [EVENTS]


def test_a_resumed_run_shows_each_epoch_once(dataset, tmp_path, monkeypatch):
    def save_and_stop(run, state, history):
        resuming.save_checkpoint(run, state, history)
        if len(history) == 2:
            raise KeyboardInterrupt

    given = TINY | {"dataset": dataset, "epochs": 3}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("tsl_nb.runs.train.save_checkpoint", save_and_stop)
        train(tmp_path / "run", **given)
    watcher = EventAccumulator(str(tmp_path / "run")).Reload()
    assert len(watcher.Scalars("val/mIoU")) == 1
    train(tmp_path / "run", **given)
    assert [x.step for x in watcher.Reload().Scalars("val/mIoU")] == [1, 2, 3]


@pytest.mark.parametrize("harm", [lambda x: x[:-7], lambda x: x + b"more"])
def test_a_damaged_file_is_mended(folder, trained, harm):
    whole = (folder / EVENTS).read_bytes()
    (folder / EVENTS).write_bytes(harm(whole))
    Board(folder, trained[0].history)
    assert (folder / EVENTS).read_bytes() == whole


def test_without_it_the_run_is_the_same(trained, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboard", None)
    run = train(tmp_path / "run", dataset=trained[1], **TINY)
    assert not (run.folder / EVENTS).exists()
    assert weights(run) == weights(trained[0])
    assert run.stamps == trained[0].stamps
