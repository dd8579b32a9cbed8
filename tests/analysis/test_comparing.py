import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import TINY, edit_json, shell, tsl

from tsl_nb import InputError, compare, train
from tsl_nb.running.report import summary
from tsl_nb.tables.outcome import Outcome
from tsl_nb.tables.table import Row, Table
from tsl_nb.tables.verdicts import paired_gain
from tsl_nb.task.metrics import MEASURES

VIDEOS = [f"v{n:02}" for n in range(20)]


@pytest.fixture
def truth(write):
    rows = [(video, "a door", [[0, 10]]) for video in VIDEOS]
    return write("truth.jsonl", rows, "relevant_windows")


@pytest.fixture
def with_ious(write):
    """Writes the answers that have these IoUs."""
    return lambda name, ious: write(
        f"{name}.jsonl",
        [(v, "a door", [[0, 10 * iou]]) for v, iou in zip(VIDEOS, ious)],
    )


HARD = np.linspace(0.1, 0.8, 20)  # so each score alone is very uncertain


def test_a_small_steady_gain_shows_through_hard_sentences(truth, with_ious):
    a, b = with_ious("a", HARD), with_ious("b", HARD + 0.02)
    found = compare(a, b, annotations=truth)
    assert found.difference["mIoU"] == pytest.approx((2, 2, 2))
    assert (found.verdict, found.covers) == ("B is better", "videos")
    assert compare(b, a, annotations=truth).verdict == "A is better"
    assert compare(a, a, annotations=truth).verdict == "the same first answers"
    assert "mAP" not in found.difference and not found.lost


def test_the_sentences_that_changed_most(truth, with_ious):
    change = np.zeros(20)
    change[[3, 5, 19]] = 0.2, 0.5, -0.6
    a, b = with_ious("a", HARD), with_ious("b", HARD + change)
    found = json.loads(tsl("compare", a, b, "--annotations", truth, "--json"))
    assert found["verdict"] == "within noise"
    assert found["difference"]["mIoU"]["mean"] == pytest.approx(0.5)
    assert [each["video"] for each in found["gained"]] == ["v05", "v03"]
    (lost,) = found["lost"]
    assert lost["iou"] == pytest.approx([0.8, 0.2])
    text = tsl("compare", a, b, "--annotations", truth, "--changed", 1)
    assert "v19: true 0.0 to 10.0 s; A 0.0 to 8.0 s; B 0.0 to 2.0 s" in text
    assert "v05" in text and "v03" not in text


def test_groups_get_the_interval_of_a_table(truth, with_ious, tmp_path):
    ious = np.random.default_rng(0).uniform(0.1, 1, (5, 20))
    paths = [
        with_ious(f"{n}{i}", x) for i, (n, x) in enumerate(zip("aaabb", ious))
    ]
    found = compare(paths[:3], tmp_path / "b*.jsonl", annotations=truth)
    scores = [{"mIoU": 100 * each.mean()} for each in ious]
    table = Table(name="t", rows=[Row(name="a"), Row(name="b")])
    outcome = Outcome(table=table, scores={"a": scores[:3], "b": scores[3:]})
    lead = np.tile((ious[3:].mean(0) - ious[:3].mean(0))[:, None], 7)
    gain = paired_gain(outcome, ("b", "a"), lead, VIDEOS)
    expected = pytest.approx((gain.mean, gain.low, gain.high), abs=1e-3)
    assert found.difference["mIoU"] == expected
    assert found.covers == gain.covers == "videos and seeds"
    spread = 100 * ious[:3].mean(1).std(ddof=1)
    assert rf"$\pm$ {spread:.1f} \\" in found.latex()
    typed = tsl(
        "compare", *paths[:3], "--vs", *paths[3:], "--annotations", truth
    )
    assert typed == f"{found}\n"


def test_the_rule_decides_an_iou_at_the_threshold(truth, with_ious):
    a, b = with_ious("a", [0.4] * 20), with_ious("b", [0.5] * 20)
    for rule, gain in [("strict", 0), ("inclusive", 100)]:
        found = compare(a, b, annotations=truth, rule=rule)
        assert found.difference["R@1,IoU=0.5"].mean == gain
        assert ("at the threshold" in found.latex()) == bool(gain)


def test_several_windows_bring_map(write):
    both = [[0, 10], [20, 30]]
    truth, a, b = (
        write(f"{name}.jsonl", [(v, "a door", windows) for v in "xy"], *field)
        for name, windows, *field in [
            ("truth", both, "relevant_windows"), ("a", both[:1]), ("b", both)
        ]
    )  # fmt: skip
    found = compare(a, b, annotations=truth)
    assert found.difference["mAP"].mean == 50 and "mAP" in found.latex()


def test_a_missing_line_is_refused_and_an_empty_answer_is_a_miss(
    truth, with_ious, write
):
    a = with_ious("a", HARD)
    with pytest.raises(
        InputError, match=r"different sentences.*share 19.*v19"
    ):
        compare(a, with_ious("b", HARD[:19]), annotations=truth)
    mute = write("c.jsonl", [(v, "A door.", []) for v in reversed(VIDEOS)])
    found = compare(a, mute, annotations=truth)
    assert found.difference["mIoU"].mean == pytest.approx(-45)
    assert "B: Sentences with no answer count as misses: 20." in found.notes


def test_a_few_videos_decide_nothing(write):
    truth = write("t.jsonl", [("v", "a", [[0, 9]])], "relevant_windows")
    a, b = (write(f"{n}.jsonl", [("v", "a", [[0, n]])]) for n in (1, 9))
    assert compare(a, b, annotations=truth).verdict == "needs more videos"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("run", "give two"),
        ("run run run", "--vs"),
        ("run nowhere", "no such run"),
        ("run data", "not a run folder"),
        ("run run --vs run", "in one group twice"),
        ("run run/predictions.jsonl --vs run", "all runs, or all files"),
        ("run/predictions.jsonl run/predictions.jsonl", "--annotations"),
        ("run run/val_predictions.jsonl", "not on the sentences of run"),
        ("run run --annotations data/val.json", "does not fit"),
        ("run run --split train", "not one of"),
        ("run run --changed -1", "0 or more"),
        ("run run --json --latex", "not both"),
    ],
)
def test_what_is_refused(project, arguments, said):
    with pytest.raises(SystemExit, match=said):
        tsl("compare", *arguments.split())


def test_runs_have_their_stored_scores_and_their_settings(project, trained):
    other = project("other", learning_rate=0.5)
    found = compare(
        trained[0], other
    )  # its data are a copy, which is no change
    assert found.a.scores == pytest.approx(trained[0].metrics["test"])
    assert found.settings == {
        "learning_rate": (trained[0].config.learning_rate, 0.5)
    }
    on_val = compare("run", "run/val_predictions.jsonl", split="val")
    assert on_val.b.scores == pytest.approx(trained[0].metrics["val"])
    assert str(Path.cwd()) not in found.json() + found.latex() + str(found)


def test_a_users_model_needs_no_module(project):
    found = compare("run", project("mine", model="mine", depth=3))
    assert found.settings == {"model": ("apgn", "mine")}
    assert found.b.own_settings == {"depth": 3}


def test_other_code_and_a_lead_over_nothing_are_named(project):
    other = project("other")
    edit_json(other / "config.json", lambda c: c["stamps"].update(code="new"))
    for name, blind in [("run", 100), ("other", 0)]:
        baselines = {"baselines": {"constant window": {"mIoU": blind}}}
        edit_json(
            Path(name, "metrics.json"), lambda m, b=baselines: m.update(b)
        )
    untrained, *rest = compare("run", other).notes
    assert untrained.startswith("A: It did not train")
    assert rest == ["No setting differs.", "Their code differs."]


def test_a_start_that_may_flatter_is_named_with_every_score(project):
    Path("run/videos.safetensors").unlink()  # as in a run of 0.2
    given = {"dataset": "data", "epochs": 1, "start_from": "run"}
    later = train("later", **given)
    for text in (compare("run", later).latex(), summary(later)):
        assert "did not note its training videos" in text
        assert "weights, from run" in text and "optimiser" not in text


def test_a_group_is_the_seeds_of_one_setup(project):
    for seed in (1, 2):
        project(f"a-{seed}", seed=seed)
    Path("a-1.ipynb").touch()  # as a table leaves it
    assert compare("a-*", "run").settings == {"seed": ([1, 2], [0])}
    with pytest.raises(InputError, match="both have seed 1"):
        compare(["a-1", project("copy", seed=1)], "run")
    with pytest.raises(InputError, match="differ in width"):
        compare(["a-1", project("wide", width=32)], "run")


def test_folds_are_pooled_and_are_not_the_test_split(project):
    settings = TINY | {"dataset": "data", "epochs": 1, "folds": 2}
    folds = [train(f"folds/{n}", fold=n, **settings) for n in (0, 1)]
    found = compare("folds", folds[::-1])
    assert (found.sentences, found.split) == (60, "held-out folds")
    mean = np.mean([fold.metrics["test"]["mIoU"] for fold in folds])
    assert found.a.seeds == [found.a.scores]
    assert found.a.scores["mIoU"] == pytest.approx(mean)
    for other in ("run", folds[1]):
        with pytest.raises(InputError, match="on different sentences"):
            compare(folds[0], other)


def test_data_that_have_moved_are_asked_for(project):
    expected = compare("run", "run").a.scores
    Path("data").move("moved")
    with pytest.raises(InputError, match=r"--dataset FOLDER.*--annotations"):
        compare("run", "run")
    assert compare("run", "run", dataset="moved").a.scores == expected
    found = compare("run", project("knows", dataset="../moved"))
    assert found.a.scores == expected
    shutil.rmtree("moved/features")
    found = compare("run", "run", annotations="moved/test.json")
    assert found.a.scores == expected


def test_changed_labels_count_only_if_they_are_given(project):
    def relabel(entries):
        for entry in entries.values():
            entry["timestamps"] = [[0, 20]] * 2

    edit_json(Path("data/test.json"), relabel)
    with pytest.raises(InputError, match="has changed"):
        compare("run", "run")
    found = compare("run", "run", annotations="data/test.json")
    assert "not the run's own labels" in found.notes[0]


def test_damaged_answers_are_refused(project):
    path = Path("run/predictions.jsonl")
    path.write_text(path.read_text().partition("\n")[2])
    with pytest.raises(InputError, match="damaged"):
        compare("run", "run", annotations="data/test.json")


@pytest.mark.parametrize(
    "stored", ["format-1/apgn-compact", "format-2/apgn-ablated"]
)
def test_an_old_run_finds_its_data_from_any_folder(
    project, stored, monkeypatch, tmp_path
):
    """It stored "data", as typed, and kept no answers for val."""
    source = Path(__file__).parents[1] / "stored" / stored
    old = shutil.copytree(source, Path("runs/old")).resolve()
    metrics = {}
    for split, name in [
        ("val", "../val.jsonl"),
        ("test", "predictions.jsonl"),
    ]:
        truth = f"data/{split}.json"
        lines = tsl("predict", old, truth, "--features", "data/features")
        (old / name).write_text(lines)
        metrics[split] = json.loads(tsl("score", old / name, truth, "--json"))
    (old / "metrics.json").write_text(json.dumps(metrics))
    (old / "report.json").write_text("{}")
    monkeypatch.chdir(tmp_path)
    for split, scores in metrics.items():
        found = compare(old, old, split=split).a.scores
        assert found == pytest.approx({m: scores[m] for m in MEASURES})
    assert "dataset" not in compare(old, "project/run").settings


@pytest.mark.slow
def test_prediction_files_need_no_torch(truth, with_ious):
    a, env = (
        with_ious("a", HARD),
        os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
    )
    for command in (["compare", a, a, "--latex"], ["failures", a]):
        done = shell("tsl", *command, "--annotations", truth, env=env)
        assert done.returncode == 0 and "numpy" in done.stderr
        assert "torch" not in done.stderr
