import shutil

import pytest
from support import ROOT, TINY

from tsl_nb import InputError
from tsl_nb.tables.planning import Planned, find_table, listing, plan


def test_rows_that_are_the_same_run_share_a_folder(dataset, tmp_path):
    planned = plan(find_table("apgn-9"), 1, {"dataset": dataset}, tmp_path)
    assert len({run.folder for run in planned}) == 4
    assert planned[1].folder == planned[3].folder
    assert listing(planned).endswith("Distinct runs to train: 4")


def test_each_seed_has_a_folder(dataset, tmp_path):
    given = TINY | {"dataset": dataset, "seed": 5}
    planned = plan(find_table("apgn-7"), 2, given, tmp_path)
    assert [run.settings["seed"] for run in planned] == [5, 6, 5, 6]
    assert len({run.folder for run in planned}) == 4


def test_a_wrong_setting_names_its_row(tmp_path):
    cause = "row 'edge attention': apgn has no setting 'epoch'"
    with pytest.raises(InputError, match=cause):
        plan(find_table("apgn-9"), 1, {"epoch": 1}, tmp_path)


def test_rows_whose_features_are_absent_are_blocked(dataset, tmp_path):
    shutil.copytree(dataset / "features", dataset / "vgg")
    planned = plan(find_table("apgn-3"), 1, {"dataset": dataset}, tmp_path)
    possible = [run.row for run in planned if run.state != "blocked"]
    assert possible == ["2D-TAN, VGG", "APGN, VGG"]


@pytest.mark.parametrize(
    "name", ["model.safetensors", "metrics.json", "config.json", "words.json"]
)
def test_a_damaged_run_is_not_finished(trained, tmp_path, name):
    folder = shutil.copytree(trained[0].folder, tmp_path / "run")
    run = Planned("a row", {"seed": 0}, folder)
    assert run.state == "finished"
    (folder / name).write_bytes((folder / name).read_bytes()[:-20])
    assert run.state == "to do"
    (folder / name).unlink()
    assert run.state == "to do"


def test_one_fold_alone_is_refused(tmp_path):
    with pytest.raises(InputError, match="Leave fold out"):
        plan(find_table("apgn-7"), 1, {"folds": 3, "fold": 1}, tmp_path)


@pytest.mark.parametrize("model", ["apgn", "mhst"])
def test_the_books_own_tables_can_be_planned(model, dataset, tmp_path):
    table = find_table(ROOT / f"nbs/results/{model}-parts.toml")
    planned = plan(table, 1, {"dataset": dataset, "folds": 2}, tmp_path)
    assert listing(planned).endswith("Distinct runs to train: 6")
