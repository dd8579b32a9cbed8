"""Runs survive kills, full disks and each other."""

import json
import random
import re
import shutil
import signal
import time
from dataclasses import replace

import numpy as np
import pytest
import torch
from support import (
    ROOT,
    TINY,
    contents,
    edit_json,
    linux,
    options,
    posix,
    start,
    wait_for,
    weights,
)

from tsl_nb import InputError, train
from tsl_nb.runs import resuming
from tsl_nb.runs.folders import open_run
from tsl_nb.runs.tensors import read_tensors
from tsl_nb.runs.watching import EVENTS
from tsl_nb.training.recipes import PUBLISHED

RESULTS = ["model.safetensors", "predictions.jsonl", "metrics.json"]


def assert_same_results(a, b):
    ours, theirs = contents(a), contents(b)
    assert ours.keys() == theirs.keys()
    assert all(ours[name] == theirs[name] for name in RESULTS)


def interrupt(folder, monkeypatch, after=1, **given):
    """Train until this many epochs are saved."""

    def save_and_stop(run, state, history):
        resuming.save_checkpoint(run, state, history)
        if len(history) == after:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("tsl_nb.runs.train.save_checkpoint", save_and_stop)
        train(folder, **given)


@pytest.mark.slow
def test_real_kills_at_random_moments_change_nothing(dataset, tmp_path):
    given = TINY | {"dataset": dataset, "epochs": 60, "batch_size": 16}
    whole = train(tmp_path / "whole", **given)
    epoch = whole.history[-1]["seconds"] / 60
    rng, said = random.Random(0), ""
    for cue in ("training apgn", "loss", "30/60", "60/60", None):
        process = start(
            "tsl", "train", *options(given), "--run-dir", tmp_path / "run"
        )
        if cue:
            said += "".join(wait_for(process, cue))
            time.sleep(rng.uniform(0, 2 * epoch))
            process.kill()
        said += process.communicate()[1]
    assert process.returncode == 0, said
    epochs = re.findall(r"epoch +(\d+)/60", said)
    assert len(epochs) == len(set(epochs)) > 54  # none was done twice
    assert said.count("going on after") >= 2
    assert_same_results(tmp_path / "run", whole.folder)


@pytest.mark.slow
@pytest.mark.parametrize("model", PUBLISHED)
def test_every_model_goes_on_exactly(model, dataset, tmp_path, monkeypatch):
    given = TINY | {"model": model, "dataset": dataset, "preset": "paper"}
    given |= {"epochs": 8, "average": 0.5, "crop": 0.2}
    for after in (2, 6):  # in different stages, where a model has them
        interrupt(tmp_path / "run", monkeypatch, after, **given)
    run, whole = (train(tmp_path / n, **given) for n in ("run", "whole"))
    assert_same_results(run.folder, whole.folder)
    assert [e["losses"] for e in run.history] == [
        e["losses"] for e in whole.history
    ]


@pytest.mark.slow
def test_a_fault_at_any_write_loses_nothing(trained, tmp_path, monkeypatch):
    whole, data = trained
    for failing in range(1, 13):  # the run writes twelve files or more
        calls = iter(range(1, 100))

        def fsync(_, calls=calls, failing=failing):
            if next(calls) == failing:
                raise OSError(28, "No space left on device")

        folder = tmp_path / str(failing)
        with monkeypatch.context() as patch:
            patch.setattr("os.fsync", fsync)
            with pytest.raises(OSError, match=f"No space.*{folder.name}"):
                train(folder, dataset=data, **TINY)
        assert_same_results(
            train(folder, dataset=data, **TINY).folder, whole.folder
        )


@pytest.mark.slow
@linux
def test_a_disk_that_really_refuses_keeps_the_checkpoint(
    trained, tmp_path, monkeypatch
):
    whole, data = trained
    folder, given = tmp_path / "run", TINY | {"dataset": data}
    interrupt(folder, monkeypatch, **given)
    before = contents(folder)
    process = start("tsl", "train", *options(given), "--run-dir", folder)
    most = len(before["checkpoint.safetensors"]) // 2
    resource = pytest.importorskip("resource")
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (most, most))
    last = process.communicate()[1].splitlines()[-1]
    assert re.match(r"tsl: .*too large.*checkpoint\.safetensors", last)
    after = contents(folder)
    # Resuming first adds the saved epoch's points to TensorBoard's curves.
    assert after.pop(EVENTS, b"").startswith(before.pop(EVENTS, b""))
    assert after == before
    assert weights(train(folder, **given)) == weights(whole)


@pytest.mark.parametrize("finished", [False, True])
@pytest.mark.parametrize("change", ["settings", "model", "label", "features"])
def test_another_run_is_refused(
    change, finished, dataset, tmp_path, monkeypatch
):
    folder, given = tmp_path / "run", TINY | {"dataset": dataset}
    train(folder, **given) if finished else interrupt(
        folder, monkeypatch, **given
    )
    before, cause = contents(folder), "on other data"
    if change == "settings":
        given, cause = given | {"epochs": 3}, "with epochs 2, not 3"
    elif change == "model":
        given, cause = given | {"model": "lgi"}, "with model apgn, not lgi"
    elif change == "label":
        edit_json(
            dataset / "train.json",
            lambda v: v["train3"]["timestamps"].reverse(),
        )
    else:
        path = dataset / "features/train3.npy"
        np.save(path, np.load(path)[::-1])
    with pytest.raises(InputError, match=cause):
        train(folder, **given)
    assert contents(folder) == before


def test_data_and_run_may_move(trained, dataset, tmp_path, monkeypatch):
    interrupt(tmp_path / "run", monkeypatch, dataset=dataset, **TINY)
    moved = shutil.copytree(
        dataset, tmp_path / "elsewhere", copy_function=shutil.copy
    )
    folder = (tmp_path / "run").rename(tmp_path / "renamed")
    assert weights(train(folder, dataset=moved, **TINY)) == weights(trained[0])


def test_a_finished_run_is_returned_but_not_for_other_code(trained, folder):
    before = contents(folder)
    assert train(folder, dataset=trained[1], **TINY).finished
    assert contents(folder) == before
    edit_json(folder / "config.json", lambda c: c["stamps"].update(code="old"))
    with pytest.raises(InputError, match="from other code"):
        train(folder, dataset=trained[1], **TINY)


def test_a_run_of_format_1_is_left_alone(dataset, tmp_path):
    folder = shutil.copytree(
        ROOT / "tests/stored/format-1/apgn-compact", tmp_path / "run"
    )
    before = contents(folder)
    settings = json.loads(before["config.json"])["settings"]
    with pytest.raises(InputError, match="cannot be resumed"):
        train(folder, **settings | {"dataset": dataset})
    assert contents(folder) == before


def test_a_damaged_checkpoint_is_named(dataset, tmp_path, monkeypatch):
    interrupt(tmp_path / "run", monkeypatch, dataset=dataset, **TINY)
    path = tmp_path / "run/checkpoint.safetensors"
    path.write_bytes(path.read_bytes()[:-1] + b"\x7f")
    with pytest.raises(
        InputError, match=r"checkpoint\.safetensors: is damaged"
    ):
        train(tmp_path / "run", dataset=dataset, **TINY)
    open_run(tmp_path / "run").load_model()


@pytest.mark.slow
@posix
def test_two_processes_cannot_write_one_run(dataset, tmp_path):
    given = TINY | {"dataset": dataset, "epochs": 100_000}
    first = start(
        "tsl", "train", *options(given), "--run-dir", tmp_path / "run"
    )
    try:
        wait_for(first, "loss")
        first.send_signal(signal.SIGSTOP)
        with pytest.raises(InputError, match="another process is training"):
            train(tmp_path / "run", **given)
    finally:
        first.kill()
        first.communicate()


def test_a_folder_has_one_writer_at_a_time(tmp_path):
    folder = tmp_path / "run"
    with (
        resuming.locked(folder),
        pytest.raises(InputError, match="another process"),
        resuming.locked(folder),
    ):
        pass
    with resuming.locked(folder):
        resuming.check_folder(folder)
    with pytest.raises(InputError, match="is in use"):
        resuming.check_folder(tmp_path)


def test_only_settings_that_say_where_may_change(trained, tmp_path):
    run = replace(trained[0], folder=tmp_path)

    def setting(**values):
        return replace(run, config=run.config.model_copy(update=values))

    assert resuming.adopt(run) == "train"
    assert resuming.adopt(setting(device="auto")) == "train"
    with pytest.raises(InputError, match="with seed 0, not 1"):
        resuming.adopt(setting(seed=1))
    with pytest.raises(InputError, match="on other data"):
        resuming.adopt(replace(run, stamps=run.stamps | {"data": "c"}))


def test_the_best_weights_follow_from_the_checkpoint(trained, tmp_path):
    run, path = replace(trained[0], folder=tmp_path), tmp_path / RESULTS[0]
    assert resuming.load_checkpoint(run) == ({}, [])
    state = {"model/w": torch.tensor(1.0), "average/w": torch.tensor(2.0)}
    resuming.save_checkpoint(run, state, [{"best": True}])
    path.unlink()  # as if killed just before that write
    assert resuming.load_checkpoint(run) == (state, [{"best": True}])
    assert read_tensors(path)[0] == {"w": 2}

    resuming.save_checkpoint(run, state, [{"best": True}, {"best": False}])
    assert len(resuming.load_checkpoint(run)[1]) == 2
    path.unlink()  # now the checkpoint cannot bring them back
    assert resuming.load_checkpoint(run) == ({}, [])


@pytest.mark.parametrize("harm", ["delete", "cut"])
@pytest.mark.parametrize("name", [*RESULTS, "report.json", "words.json"])
def test_a_run_that_is_not_whole_is_mended(trained, folder, name, harm):
    whole, data = trained
    path = folder / name
    path.write_bytes(
        path.read_bytes()[:-9]
    ) if harm == "cut" else path.unlink()
    for file in folder.iterdir():
        file.chmod(0o600)
    modes = {file: file.stat().st_mode for file in folder.iterdir()}
    assert train(folder, dataset=data, **TINY).finished
    assert_same_results(folder, whole.folder)
    assert {file: file.stat().st_mode for file in modes} == modes


@pytest.mark.parametrize(
    ("name", "code", "cause"),
    [
        ("history.json", {}, "weights of a run whose history.json is missing"),
        (
            RESULTS[0],
            {"code": "old"},
            "safetensors is missing, from other code",
        ),
    ],
)
def test_what_cannot_be_mended_is_refused(trained, folder, name, code, cause):
    (folder / name).unlink()
    edit_json(folder / "config.json", lambda c: c["stamps"].update(code))
    before = contents(folder)
    with pytest.raises(InputError, match=cause):
        train(folder, dataset=trained[1], **TINY)
    assert contents(folder) == before


def test_a_run_without_its_checkpoint_is_refused(
    trained, tmp_path, monkeypatch
):
    interrupt(tmp_path, monkeypatch, dataset=trained[1], **TINY)
    (tmp_path / resuming.CHECKPOINT).unlink()
    with pytest.raises(InputError, match="a run with no checkpoint"):
        train(tmp_path, dataset=trained[1], **TINY)
