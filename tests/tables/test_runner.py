import numpy as np
import pytest
from support import ROOT, TINY

from tsl_nb import train
from tsl_nb.tables import runner
from tsl_nb.tables.launching import launch
from tsl_nb.tables.planning import TABLES, Planned, plan
from tsl_nb.tables.runner import Runner, shareable


@pytest.fixture
def run(dataset, tmp_path):
    return plan(TABLES["apgn-7"], 1, TINY | {"dataset": dataset}, tmp_path)[0]


def change(dataset):
    np.save(dataset / "features/train0.npy", np.eye(20, 6))


@pytest.mark.slow
def test_a_failure_is_kept_and_names_no_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # not in the checkout
    settings = {"seed": 0, "width": 30, "dataset": tmp_path / "josé's data"}
    run = Planned("a row", settings, tmp_path / "{run}")
    launch([run], jobs=1, cluster=None, slurm="")
    assert run.state == "failed"
    assert "multiple of heads" in run.file(".error").read_text()
    report = run.file(".ipynb").read_text()
    assert "multiple of heads" in report and "width = 30" in report
    assert str(tmp_path.parent) not in report and str(ROOT) not in report


def test_a_run_whose_data_changed_while_it_waited_is_not_trained(run, dataset):
    change(dataset)
    Runner()(run)
    assert "the data or the code changed" in run.file(".error").read_text()
    assert not run.folder.exists()


def test_a_run_whose_data_changed_meanwhile_is_set_aside(
    run, dataset, monkeypatch
):
    def execute(run, gpus):
        run.folder.mkdir()
        change(dataset)

    monkeypatch.setattr(runner, "execute", execute)
    Runner()(run)
    assert run.state == "failed"
    assert run.file(".old").exists() and not run.folder.exists()


def test_a_damaged_run_is_trained_again(run, monkeypatch):
    monkeypatch.setattr(
        runner, "execute", lambda r, _: train(r.folder, **r.settings)
    )
    for name in ("model.safetensors", "config.json"):
        Runner()(run)
        (run.folder / name).write_text("{")
        assert run.state == "to do"
    Runner()(run)
    assert run.state == "finished"


def test_shared_settings_start_from_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = {"dataset": tmp_path / "shapes", "features": "c3d", "fps": 2}
    assert shareable(settings) == settings | {"dataset": "./shapes"}
