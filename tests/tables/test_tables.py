"""A table survives, on one machine and through submitit."""

import signal
import time

import numpy as np
import pandas as pd
import psutil
import pytest
from support import ROOT, TINY, shell, start, tsl, wait_for, weights

from tsl_nb import InputError, train
from tsl_nb.runs.folders import open_run
from tsl_nb.tables import planning
from tsl_nb.tables.launching import submit
from tsl_nb.tables.launching import wait_for as wait_for_jobs
from tsl_nb.tables.run import run_table

TABLE = """
claims = [["plain", "blind"], ["plain", "diverges"]]
[[rows]]
name = "diverges"
settings = { learning_rate = 1e30, batch_size = 4 }
[[rows]]
name = "plain"
published = { "R@1,IoU=0.5" = 12.34 }
[[rows]]
name = "the same"
settings = { seed = 0, graph_layers = 2 }
[[rows]]
name = "blind"
settings = { zero_video = true }
[[rows]]
name = "no data"
settings = { dataset = "absent" }
"""


def test_a_killed_table_goes_on_and_reports_its_failed_rows(trained, tmp_path):
    run, data = trained
    (path := tmp_path / "mine.toml").write_text(TABLE)
    given = TINY | {
        "table": path,
        "dataset": data,
        "seeds": 1,
        "run_dir": tmp_path,
    }
    command = ["papermill", ROOT / "nbs/tables.ipynb", tmp_path / "out.ipynb"]
    command += [
        x for name, value in given.items() for x in ("-p", name, value)
    ]

    process = start(*command)
    wait_for(process, "blind, seed 0")
    process.kill()
    process.communicate()
    listed = run_table(**given, dry_run=True).splitlines()
    states = ["failed", "finished", "finished", "to do", "blocked"]
    assert all(state in line for state, line in zip(states, listed))

    done = shell(*command, "-p", "jobs", 2)
    assert (
        done.stderr.count("training apgn") == 2
    )  # "diverges" again, and "blind"
    assert done.returncode and "rows failed: diverges; no data" in done.stderr
    assert (
        "NaN" in done.stderr
        and "dataset 'absent' is not a folder" in done.stderr
    )
    assert "application/vnd.plotly" in (tmp_path / "out.ipynb").read_text()

    (file,) = tmp_path.glob("mine*.csv")
    assert all(file.with_suffix(end).exists() for end in (".md", ".tex"))
    lines = pd.read_csv(file).set_index(["row", "source"])
    for row in ("plain", "the same"):
        assert lines["mIoU"][row, "ours"] == round(
            run.metrics["test"]["mIoU"], 3
        )
    assert lines["R@1,IoU=0.5"]["plain", "published"] == 12.34
    assert ("sentence only", "blind") in lines.index
    assert len(list(tmp_path.glob("runs/*.ipynb"))) == 3


def test_other_code_data_or_settings_mean_another_run(
    dataset, tmp_path, monkeypatch
):
    def folder(**changes):
        given = TINY | {"dataset": dataset} | changes
        return planning.plan(planning.TABLES["apgn-7"], 1, given, tmp_path)[
            0
        ].folder

    folders = [folder(), folder(epochs=3), folder(seed=1)]
    assert folder(dataset=f"{dataset}/../data", device="auto") == folders[0]
    np.save(dataset / "features/train0.npy", np.ones((20, 6)))
    folders.append(folder())
    val = dataset / "val.json"
    val.write_text(val.read_text().replace("door", "gate"))
    folders.append(folder())
    (dataset / "glove.txt").write_text("door 1 2\n")
    folders.append(folder())
    monkeypatch.setattr(planning, "code_stamp", lambda: "newer")
    assert len({*folders, folder()}) == 7


def test_without_the_data_a_table_lists_its_runs_and_says_what_to_fetch(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    listed = tsl("table", "apgn-3", "--dry-run")
    assert (
        listed.count("blocked") == 7 * 3 and listed.count("put these in") == 1
    )
    with pytest.raises(InputError, match="activitynet: put these in"):
        run_table("mhst-3")
    assert not list(tmp_path.iterdir())


def test_speed_and_size_are_measured(dataset, tmp_path):
    given = TINY | {"dataset": dataset}
    for run in planning.plan(
        planning.TABLES["apgn-6"], 2, given, tmp_path / "runs"
    ):
        train(run.folder, **run.settings)
    outcome = run_table("apgn-6", tmp_path, seeds=2, **given)
    gru, transformer = (
        outcome.values(row, "million weights") for row in outcome.scores
    )
    assert 0 < gru[0] == gru[1] < transformer[0]
    assert min(outcome.values("GRU", "sentences a second")) > 0
    assert not list(tmp_path.glob("runs/*.ipynb"))  # nothing was trained again


def test_a_pre_empted_job_is_requeued_and_goes_on(dataset, tmp_path):
    given = TINY | {"dataset": dataset, "epochs": 40}
    run = planning.plan(planning.TABLES["apgn-7"], 1, given, tmp_path)[0]
    (job,) = submit([run], "local", "", None)
    while run.state != "begun":
        assert not job.done(), job.stderr()
        time.sleep(0.05)
    (task,) = psutil.Process(int(job.job_id)).children()
    task.send_signal(signal.SIGUSR2)  # Slurm's warning that the job must stop
    wait_for_jobs([job], [run])
    assert run.state == "finished" and "going on after" in job.stderr()
    whole = train(tmp_path / "whole", **run.settings)
    assert weights(open_run(run.folder)) == weights(whole)
