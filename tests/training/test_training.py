"""What a run promises, for every model."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from support import TINY, edit_json, weights

from tsl_nb import InputError, Localizer, train
from tsl_nb.encoders.interface import Inputs
from tsl_nb.runs.folders import open_run
from tsl_nb.runs.preparing import prepare
from tsl_nb.runs.resuming import new_folder
from tsl_nb.runs.settings import configure
from tsl_nb.speed.models import INPUTS, random_examples
from tsl_nb.task.batches import Batch, random_crop
from tsl_nb.training.loop import Stepper, fit
from tsl_nb.training.recipes import PUBLISHED
from tsl_nb.training.register import MODELS, build_model

EVERY_MODEL = pytest.mark.parametrize("model", PUBLISHED)


@EVERY_MODEL
@pytest.mark.slow
def test_it_learns_and_the_video_is_why(model, dataset, tmp_path):
    given = TINY | {
        "model": model,
        "dataset": dataset,
        "epochs": 60,
        "clips": 24,
    }
    if model == "lgi":  # regression takes more steps
        given |= {"batch_size": 8, "learning_rate": 2e-3}
    if model == "wstan":  # two things in four say little about a video
        given |= {"label": "frame"}
    seeing = train(tmp_path / "a", **given).metrics
    blind = train(tmp_path / "b", **given, zero_video=True).metrics
    guesses = [blind["test"], *seeing["baselines"].values()]
    assert seeing["test"]["mIoU"] > 15 + max(s["mIoU"] for s in guesses)


@EVERY_MODEL
def test_the_seed_decides_everything(model, dataset, tmp_path):
    a, b, c = (
        train(tmp_path / name, model=model, dataset=dataset, seed=seed, **TINY)
        for name, seed in [("a", 1), ("b", 1), ("c", 2)]
    )
    assert weights(a) == weights(b) != weights(c)
    assert a.metrics == b.metrics


@EVERY_MODEL
@pytest.mark.slow
def test_the_paper_preset_trains_at_full_width(model, tmp_path, dataset):
    given = {
        "preset": "paper",
        "epochs": 1,
        "clips": 8,
        "pca": 4,
        "batch_size": 24,
    }
    if "layers" in MODELS[model][0].model_fields:
        given |= {"layers": 1, "kernel": 3}
    run = train(tmp_path / "run", model=model, dataset=dataset, **given)
    assert run.config.width == 512
    assert all(np.isfinite(list(run.history[0]["losses"].values())))


def test_the_test_split_leaves_no_trace_in_the_weights(
    trained, dataset, tmp_path
):
    for path in (dataset / "features").glob("test*"):
        np.save(path, 100 + np.load(path))
    edit_json(
        dataset / "test.json",
        lambda v: v["test0"].update(sentences=["new", "words"]),
    )
    assert weights(
        train(tmp_path / "run", dataset=dataset, **TINY)
    ) == weights(trained[0])


def test_a_run_never_overwrites(trained, tmp_path, monkeypatch):
    run, data = trained
    before = weights(run)
    with pytest.raises(InputError, match="never overwrites"):
        train(run.folder, dataset=data, **TINY, seed=5)
    assert weights(run) == before

    monkeypatch.chdir(tmp_path)
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(new_folder, [run.config] * 8))) == 8


@EVERY_MODEL
def test_nan_stops_and_keeps_finite_weights(model, dataset, tmp_path):
    given = TINY | {"learning_rate": 1e30, "batch_size": 4, "model": model}
    with pytest.raises(
        InputError, match=r"NaN or infinite at epoch 1, step \d.*last good"
    ):
        train(tmp_path / "run", dataset=dataset, **given)
    kept = open_run(tmp_path / "run").load_model()
    assert all(weight.isfinite().all() for weight in kept.parameters())
    assert not (tmp_path / "run/metrics.json").exists()


def test_a_run_keeps_common_glove_words_and_needs_the_file_no_more(
    dataset, tmp_path
):
    rng = np.random.default_rng(0)
    words = ["gate", *(f"w{i}" for i in range(31_000)), "door", "opens"]
    lines = (
        " ".join([w, *map(str, rng.normal(size=4).round(3))]) for w in words
    )
    (dataset / "glove.txt").write_text("\n".join(lines))
    run = train(tmp_path / "run", dataset=dataset, **TINY)
    assert any("GloVe vectors from" in line for line in run.report["data"])
    known = run.vocabulary.numbers
    assert {"gate", "door", "w29000", "lamp"} <= known.keys()
    assert "w30500" not in known

    features = np.load(dataset / "features/test0.npy")
    shutil.rmtree(dataset)
    localizer = Localizer.load(run.folder)
    assert localizer.model.sentence.vectors.table.dtype == torch.float16
    gate, zzz, qqq = (
        localizer.locate(features, f"opens {word}", 20)
        for word in ("gate", "zzz", "qqq")
    )
    assert gate != zzz == qqq


@pytest.mark.parametrize(
    "name", ["config.json", "words.json", "model.safetensors"]
)
@pytest.mark.parametrize("damage", ["deleted", "empty", "cut short", "other"])
def test_a_damaged_run_is_named(trained, tmp_path, name, damage):
    path = shutil.copytree(trained[0].folder, tmp_path / "run") / name
    whole = path.read_bytes()
    contents = {"empty": b"", "cut short": whole[:-20], "other": b'["a"]'}
    path.unlink() if damage == "deleted" else path.write_bytes(
        contents[damage]
    )
    with pytest.raises(InputError, match=name):
        Localizer.load(path.parent)


@EVERY_MODEL
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_model_trained_on_a_gpu_answers_alike_on_a_cpu(
    model, precision, dataset, tmp_path
):
    given = TINY | {"model": model, "device": "cuda", "epochs": 40}
    given |= {"precision": precision}
    run = train(tmp_path / "run", dataset=dataset, **given)
    question = dataset / "features/test0.npy", "someone opens the door", 20, 1
    cpu, cuda = (
        Localizer.load(run.folder, d).locate(*question)
        for d in ("cpu", "cuda")
    )
    np.testing.assert_allclose(cpu, cuda, atol=0.1)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize(
    "recipe", [{}, {"preset": "paper"}, {"model": "mhst"}], ids=str
)
def test_steps_replayed_on_a_gpu_are_the_same_steps(recipe, dataset, tmp_path):
    given = TINY | recipe | {"device": "cuda", "batch_size": 8, "epochs": 4}
    given |= dict.fromkeys(["dropout", "feature_dropout", "word_dropout"], 0)
    given |= {"crop": 0, "dataset": dataset}
    plain, replayed = (
        train(tmp_path / str(on), **given, cuda_graphs=on).history
        for on in (False, True)
    )
    for a, b in zip(plain, replayed, strict=True):
        assert b["losses"] == pytest.approx(a["losses"], rel=0.02)
    assert plain[0]["losses"] != pytest.approx(plain[-1]["losses"], rel=0.02)


@EVERY_MODEL
@pytest.mark.parametrize("preset", ["compact", "paper"])
@pytest.mark.slow
def test_mixed_precision_follows_float32(model, preset, dataset, tmp_path):
    given = TINY | {"model": model, "preset": preset, "dataset": dataset}
    full, half = (
        train(tmp_path / name, **given, precision=name).history[0]["losses"]
        for name in ("float32", "bfloat16")
    )
    assert half != full and half == pytest.approx(full, rel=0.15)


@pytest.mark.parametrize("preset", ["compact", "paper"])
def test_off_the_cpu_apgn_never_reads_a_value_back(preset):
    """Tensors on the meta device have no values, so any look at one fails."""
    config = configure({"preset": preset, "size": "lab", "clips": 8})
    words, meta = torch.ones(3, 4).long(), torch.device("meta")
    batch = Batch(
        torch.ones(2, 8, 6), torch.tensor([0, 1, 1]), words, torch.ones(3, 2)
    )
    model = build_model(config, Inputs(6, 9)).to(meta)
    sum(model.losses(random_crop(batch.to(meta), 0.3)).values()).backward()
    assert all(weight.grad.is_meta for weight in model.parameters())


@EVERY_MODEL
@pytest.mark.parametrize("preset", ["compact", "paper"])
def test_no_weight_of_a_loss_changes_the_network(model, preset):
    given = TINY | {"model": model, "preset": preset, "contrast": True}
    words = torch.tensor([[2, 3, 4], [5, 6, 0]])
    batch = Batch(torch.randn(2, 12, 6), torch.arange(2), words)

    def answers(**changes):
        torch.manual_seed(0)
        built = build_model(configure(given | changes), Inputs(6, 9)).eval()
        return built.state_dict(), tuple(built.rank(batch))

    usual, config = answers(), configure(given)
    names = [n for n, v in config if n.endswith("_weight") and v]
    for name in set(names) - {"overlap_weight"}:  # which cannot be 0
        rest = {"match_weight": 1} if model == "wstan" else {}
        torch.testing.assert_close(answers(**rest | {name: 0}), usual)


@pytest.mark.parametrize("contrast", [False, True])
@pytest.mark.parametrize(
    ("objective", "names"),
    [
        ("published", ["rank", "inter", "intra"]),
        ("frame", ["frame", "bell"]),
        ("both", ["rank", "inter", "intra", "frame", "bell"]),
    ],
)
def test_mhsts_settings_pick_its_losses(objective, names, contrast):
    given = {"model": "mhst", "objective": objective, "contrast": contrast}
    built = build_model(configure(TINY | given), INPUTS)
    losses = built.losses(random_examples(2, 12).batch(np.arange(2)))
    assert list(losses) == names + ["contrast"] * contrast


def test_a_tiny_val_split_cannot_pick_a_half_trained_epoch(
    dataset, tmp_path, monkeypatch
):
    scores = iter([90, 10, 30, 20])
    monkeypatch.setattr(
        "tsl_nb.runs.train.scores_of", lambda *_: {"mIoU": next(scores)}
    )
    run = train(tmp_path / "run", dataset=dataset, **TINY | {"epochs": 4})
    assert [epoch["best"] for epoch in run.history] == [1, 0, 1, 0]


@pytest.mark.parametrize("model", ["scdm", "cmin", "lgi", "drn"])
@pytest.mark.slow
def test_the_plug_in_is_apgns_own_head_and_learns(model, dataset, tmp_path):
    given = TINY | {"model": model, "head": "apgn", "epochs": 60, "clips": 24}
    run = train(tmp_path / "run", dataset=dataset, **given)
    apgn = build_model(configure({"second_stage": True}), Inputs(6, 9))
    assert type(run.load_model().head) is type(apgn.head)
    guesses = [s["mIoU"] for s in run.metrics["baselines"].values()]
    assert run.metrics["test"]["mIoU"] > 15 + max(guesses)


@EVERY_MODEL
@pytest.mark.parametrize("clips", [1, 2, 7, 19])
def test_a_sentence_is_answered_alike_in_any_company(model, clips):
    config = configure(TINY | {"model": model, "clips": clips})
    torch.manual_seed(0)
    built = build_model(config, Inputs(6, 9)).double()
    words = torch.tensor([[2, 3, 4, 5], [6, 7, 0, 0]])
    batch = Batch(torch.randn(2, clips, 6).double(), torch.arange(2), words)
    alone = Batch(batch.clips[1:], torch.tensor([0]), words[1:, :2])
    labels = {"span": torch.tensor([[0.0, 1]]), "frame": torch.tensor([0.5])}
    assert sum(built.losses(replace(alone, **labels)).values()).isfinite()

    both, one = built.eval().rank(batch), built.rank(alone)
    torch.testing.assert_close(both.scores[1, 0], one.scores[0, 0])
    start, end = one.spans[0, 0]
    assert 0 <= start < end <= clips and one.scores[0, 0] >= 0


@pytest.mark.slow
def test_a_stage_moves_only_its_own_part(dataset):
    given = {"model": "drn", "dataset": dataset, "staged": True, "epochs": 20}
    given |= {"weight_decay": 0}
    job = prepare(TINY | given)
    states = [
        {k: v.clone() for k, v in job.model.named_parameters()}
        for _ in fit(job.model, job.lessons, job.config)
    ]
    for epoch, quality in [(5, False), (15, True)]:
        before, after = states[epoch - 1 : epoch + 1]
        moved = {k for k in before if not before[k].equal(after[k])}
        assert {k.startswith("head.quality") for k in moved} == {quality}


@pytest.mark.parametrize(
    ("model", "name", "clips"),
    [
        ("apgn", "activitynet", 200),
        ("apgn", "tacos", 200),
        ("apgn", "charades", 64),
        ("mhst", "activitynet", 256),
        ("mhst", "charades", 128),
    ],
)
@pytest.mark.slow
def test_a_step_at_the_published_size(model, name, clips):
    config = configure({"model": model, "preset": "paper", "dataset": name})
    assert (config.width, config.clips) == (512, clips)
    examples, rows = random_examples(2, clips), np.arange(2)
    step = Stepper(build_model(config, INPUTS), config)
    done = step(examples.batch(rows, rows[::-1]), config.learning_rate)
    assert not step.failed and done["gradient"] > 0
