"""Two processes train one model."""

import json
import os
import signal
import socket

import psutil
import pytest
import torch
from support import (
    ROOT,
    TINY,
    options,
    posix,
    shell,
    start,
    tsl,
    wait_for,
    weights,
    write_dataset,
)

from tsl_nb import InputError, train
from tsl_nb.base.devices import gather, team_size
from tsl_nb.runs.folders import open_run
from tsl_nb.runs.team import divide, share, team

# No dropout, crops or loss across sentences: two processes must then match one.
PLAIN = {"preset": "paper", "batch_size": 47, "epochs": 3, "crop": 0}
PLAIN |= {"feature_dropout": 0, "word_dropout": 0}
CASES = {
    "plain": PLAIN,
    "apgn": {},
    "mhst": {"model": "mhst", "preset": "paper"},
    "unused": {"model": "drn", "staged": True, "epochs": 8},
}


def test_one_process_is_a_team():
    assert gather("alone") == ["alone"] and share(3) == 3
    assert divide(lambda some: [x * x for x in some], [1, 2, 3]) == [1, 4, 9]


def test_a_helper_that_fails_is_not_waited_for():
    cause = r"process 1 ended early \(tsl: Unknown command"
    with (
        pytest.raises(InputError, match=cause),
        team(2, torch.device("cpu"), ["trian"]),
    ):
        pass
    assert team_size() == 1


@pytest.fixture(scope="module")
def two_nodes(tmp_path_factory):
    """The cases, trained by two torchruns as if on two machines."""
    out = tmp_path_factory.mktemp("team")
    data = write_dataset(out / "data")
    cases = {k: TINY | {"dataset": str(data)} | v for k, v in CASES.items()}
    with socket.create_server(("127.0.0.1", 0)) as free:
        meeting = {
            "master-addr": "127.0.0.1",
            "master-port": free.getsockname()[1],
        }
    nodes = [
        start(
            "torchrun",
            *options(meeting | {"nnodes": 2, "node-rank": node}),
            *(ROOT / "tests/runs/team_member.py", out, json.dumps(cases)),
        )
        for node in range(2)
    ]
    for node in nodes:
        said = node.communicate(timeout=120)[1]
        assert node.returncode == 0, said
    return out, data


@pytest.mark.slow
def test_ranks_agree_and_each_sentence_is_scored_once(two_nodes, tmp_path):
    out, data = two_nodes
    for case in CASES:
        a, b = (torch.load(out / f"{case}-{rank}.pt") for rank in range(2))
        assert a["weights"].equal(b["weights"]), case
        asked = a["asked"][-1], b["asked"][-1]  # test comes last
        assert len(asked[0]) == len(asked[1]) == 8
        assert sorted(asked[0] + asked[1]) == sorted(2 * list(range(8)))

        test = data / "test.json"
        alone = tsl(
            "predict", out / case, test, "--features", data / "features"
        )
        saved = (out / case / "predictions.jsonl").read_text()
        for x, y in zip(alone.splitlines(), saved.splitlines(), strict=True):
            x, y = json.loads(x), json.loads(y)
            best = [line["pred_relevant_windows"][0] for line in (x, y)]
            assert x["qid"] == y["qid"] and best[0] == pytest.approx(
                best[1], abs=1e-3
            )

    one = train(tmp_path / "one", dataset=data, **TINY | PLAIN)
    for ours, theirs in zip(one.history, open_run(out / "plain").history):
        assert theirs["losses"] == pytest.approx(ours["losses"], rel=1e-3)


@pytest.mark.slow
@posix
def test_one_parameter_of_papermill_and_a_kill_of_either_process(
    dataset, tmp_path
):
    given = TINY | {"dataset": dataset, "processes": 2, "epochs": 30}
    parameters = [
        x for name, value in given.items() for x in ("-p", name, value)
    ]
    done = shell(
        "papermill",
        ROOT / "nbs/train.ipynb",
        tmp_path / "out.ipynb",
        *parameters,
        "-p",
        "run_dir",
        tmp_path / "whole",
    )
    assert "on cpu × 2" in done.stderr and done.returncode == 0, done.stderr

    for victim in ("first", "helper"):
        first = start(
            "tsl", "train", *options(given), "--run-dir", tmp_path / "run"
        )
        wait_for(first, "loss")
        (helper,) = psutil.Process(first.pid).children()
        os.kill(first.pid if victim == "first" else helper.pid, signal.SIGKILL)
        said = first.communicate(timeout=60)[1]
        assert victim == "first" or "tsl: process 1 ended early" in said
        for alive in psutil.wait_procs([helper], timeout=10)[1]:
            assert alive.status() == psutil.STATUS_ZOMBIE
    run = train(tmp_path / "run", **given)
    assert weights(run) == weights(open_run(tmp_path / "whole"))


def test_a_batch_must_have_a_sentence_for_each_process():
    with pytest.raises(InputError, match="cannot share a batch_size of 1"):
        train(model="mhst", preset="paper", processes=2)


@pytest.mark.slow
@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_two_gpus_learn_in_mixed_precision(dataset, tmp_path):
    given = {
        "device": "cuda",
        "processes": 2,
        "precision": "bfloat16",
        "epochs": 60,
    }
    run = train(tmp_path / "run", dataset=dataset, **TINY | given)
    assert run.metrics["test"]["mIoU"] > 50
