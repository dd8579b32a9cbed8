"""A run folder opens as it was saved, or says what is wrong with it."""

import json

import pytest
import torch
from support import edit_json

from tsl_nb import InputError
from tsl_nb.data.words import Vocabulary
from tsl_nb.encoders.interface import Inputs
from tsl_nb.runs.folders import FORMAT, Run, open_run
from tsl_nb.runs.settings import configure
from tsl_nb.training.register import build_model

RESULTS = [
    "model.safetensors",
    "history.json",
    "predictions.jsonl",
    "metrics.json",
    "report.json",
]


def test_a_run_opens_as_it_was_saved(tmp_path):
    config, inputs = configure({"size": "lab"}), Inputs(3, words=4)
    run = Run(tmp_path, config, inputs, Vocabulary(["a", "door"]), {}, {})
    model = build_model(config, inputs)
    run.save_description()
    run.save_weights(model)
    assert open_run(tmp_path) == run
    torch.testing.assert_close(
        run.load_model().state_dict(), model.state_dict()
    )


def test_one_flipped_bit_is_noticed(folder):
    weights = bytearray((folder / "model.safetensors").read_bytes())
    weights[-100] ^= 1
    (folder / "model.safetensors").write_bytes(weights)
    with pytest.raises(InputError, match="is damaged"):
        open_run(folder).load_model()
    assert not open_run(folder).finished


def test_a_folder_from_the_future_is_refused(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(InputError, match="from a newer version"):
        open_run(tmp_path)


@pytest.mark.parametrize("checksums", [True, False], ids=["new", "format 2"])
@pytest.mark.parametrize("harm", ["delete", "cut", "empty", "null"])
@pytest.mark.parametrize("name", RESULTS)
def test_a_run_is_finished_only_if_it_is_whole(folder, name, harm, checksums):
    if not checksums:
        edit_json(folder / "report.json", lambda r: r.pop("checksums"))
    assert open_run(folder).finished
    path = folder / name
    left = {"cut": path.read_bytes()[:-9], "empty": b"", "null": b"null"}
    path.write_bytes(left[harm]) if harm in left else path.unlink()
    fault = "damaged" if harm in left else "missing"
    assert open_run(folder).faults == {name: fault}
    assert not open_run(folder).finished


def test_results_that_still_parse_are_checked_too(folder):
    edit_json(folder / "metrics.json", lambda m: m["test"].update(mIoU=99))
    path = folder / "predictions.jsonl"
    path.write_text(path.read_text().partition("\n")[2])
    assert open_run(folder).faults.keys() == {"metrics.json", path.name}


def test_vals_answers_are_kept_and_checked(folder):
    path = folder / "val_predictions.jsonl"
    assert json.loads(path.read_text().partition("\n")[0])["vid"] == "val0"
    path.unlink()
    assert open_run(folder).faults == {path.name: "missing"}
