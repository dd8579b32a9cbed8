"""A table from start to finish."""

import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from support import ROOT, TINY, shell, start, tsl, wait_for

from tsl_nb import InputError, train
from tsl_nb.data.files import read_json
from tsl_nb.tables import planning, runner
from tsl_nb.tables.run import run_table, stem_of, stop_on_failures, table_text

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
settings = { seed = 0, nms = 0.5 }
[[rows]]
name = "blind"
settings = { zero_video = true }
[[rows]]
name = "no data"
settings = { dataset = "absent" }
"""


@pytest.mark.slow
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
    # "diverges" again, and "blind"
    assert done.stderr.count("training apgn") == 2
    assert done.returncode and "rows failed: diverges; no data" in done.stderr
    assert "NaN" in done.stderr
    assert "dataset 'absent' is not a folder" in done.stderr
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

    shared = [*tmp_path.glob("mine-*"), *tmp_path.glob("runs/*.*")]
    texts = {path.name: path.read_text() for path in shared}
    assert any(name.endswith(".error") for name in texts)
    # The rest of this notebook is papermill's record of the command line.
    cells = read_json(tmp_path / "out.ipynb")["cells"]
    texts["out.ipynb"] = str([cell.get("outputs") for cell in cells])
    for name, text in texts.items():
        for place in (tmp_path.parent, data.parent, ROOT, sys.prefix):
            assert str(place) not in text, name


def test_without_the_data_a_table_lists_its_runs_and_says_what_to_fetch(
    tmp_path, monkeypatch, timed
):
    monkeypatch.chdir(tmp_path)
    listed = tsl("table", "apgn-3", "--dry-run")
    assert (
        listed.count("blocked") == 7 * 3 and listed.count("put these in") == 1
    )
    with pytest.raises(InputError, match="activitynet: put these in"):
        run_table("mhst-3")
    with pytest.raises(
        InputError, match=r"activitynet: .*tacos: .*charades: "
    ):
        run_table("all")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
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


def test_a_dry_run_writes_nothing(dataset, tmp_path, timed):
    listed = run_table(
        "mhst-5", tmp_path / "out", dataset=dataset, dry_run=True
    )
    assert listed.endswith("Distinct runs to train: 9")
    assert str(tmp_path) not in listed
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"seeds": 0}, "seeds 0: Input should be greater"),
        ({"slurm": "time=5"}, "set that too"),
    ],
)
def test_wrong_options_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        run_table("mhst-5", **options)


def test_other_settings_get_other_files():
    assert stem_of("t", {"device": "cpu"}, []) == "t"
    changes = [{}, {"epochs": 2}, {"epochs": 3}, {"seed": 1}, {"processes": 2}]
    assert len({stem_of("t", given, []) for given in changes}) == 5


def test_data_sets_of_one_name_get_files_by_content(
    dataset, tmp_path, monkeypatch
):
    def stem(parent):
        monkeypatch.chdir(parent)
        given = {"dataset": "data"}
        planned = planning.plan(planning.TABLES["apgn-7"], 1, given, tmp_path)
        return stem_of("t", given, planned)

    shutil.copytree(dataset, tmp_path / "other/data")
    assert stem(tmp_path) == stem(tmp_path / "other")
    np.save(dataset / "features/train0.npy", np.eye(20, 6))
    assert stem(tmp_path) != stem(tmp_path / "other")


@pytest.mark.slow
def test_all_shares_runs_and_goes_on_past_missing_data(
    dataset, tmp_path, monkeypatch
):
    assert planning.GROUPS["all"] == list(planning.TABLES.values())
    some = [planning.TABLES[f"apgn-{n}"] for n in (7, 3, 8)]
    monkeypatch.setitem(planning.GROUPS, "all", some)
    done = []
    monkeypatch.setattr(
        runner,
        "execute",
        lambda r, _: done.append(train(r.folder, **r.settings)),
    )
    given = TINY | {"dataset": dataset, "epochs": 1}
    outcomes = run_table("all", tmp_path / "out", seeds=1, **given)
    assert len(done) == 4  # for six rows
    saved = sorted(p.name[:6] for p in (tmp_path / "out").glob("*.*"))
    assert saved == ["apgn-7"] * 4 + ["apgn-8"] * 4
    assert "features 'vgg' does not name one" in table_text(outcomes)
    with pytest.raises(InputError, match=r"in these tables: apgn-3$"):
        stop_on_failures(outcomes)
