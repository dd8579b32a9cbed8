"""From MP4 files to answers, by the commands of the guide."""

import json
import shutil
from unittest.mock import patch

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from support import TINY, tsl

from tsl_nb import InputError, Localizer, locate, train
from tsl_nb.data.towers import DEFAULT_EXTRACTOR, Towers, open_towers
from tsl_nb.task.scenes import FPS
from tsl_nb.task.spans import iou
from tsl_nb.training.register import MODELS
from tsl_nb.videos.previews import encode
from tsl_nb.videos.toys import toy_model, toy_video

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def mine(tmp_path_factory, cache):
    """Forty `shapes` films, extracted, with one labelled frame a sentence."""
    root, rng = tmp_path_factory.mktemp("mine"), np.random.default_rng(0)
    (root / "videos").mkdir()
    rows = ["video,sentence,glance"]
    for name in (f"{n:03}.mp4" for n in range(40)):
        for c in toy_video(root / "videos" / name):
            time = rng.uniform(c.start, c.end) / FPS
            rows.append(f"{name},{c.sentence},{time:.2f}")
    (root / "data").mkdir()
    (root / "data/train.csv").write_text("\n".join(rows))
    model = ["--extractor", toy_model(root / "model"), "--fps", 2]
    tsl("extract", root / "videos", root / "data/features", *model)
    return root


def scores(folder, *options):
    """The mean IoU of `tsl locate` on six new films, and its share of hits."""
    overlaps, hits = [], []
    for number in range(6):
        film = folder / f"new{number}.mp4"
        said = toy_video(film)
        sentences = [c.sentence for c in said]
        lines = tsl("locate", film, *sentences, "--json", *options)
        for c, line in zip(said, lines.splitlines(), strict=True):
            best = np.array(json.loads(line)["pred_relevant_windows"][0][:2])
            overlaps.append(iou(best, np.array([c.start, c.end]) / FPS))
            hits.append(c.start < FPS * best.mean() < c.end)
    return np.mean(overlaps), np.mean(hits)


def test_extract_label_train_locate(mine, tmp_path):
    assert "frozen encoder" in tsl("check", mine / "data")
    run = tmp_path / "run"
    given = ["--dataset", mine / "data", "--size", "lab", "--trust", 1]
    tsl("train", "--model", "mhst", *given, "--epochs", 40, "--run-dir", run)
    overlap, hits = scores(tmp_path, "--run", run)
    assert overlap > 0.5 and hits > 0.55  # by chance, a quarter are hits
    assert scores(tmp_path, "--extractor", mine / "model", "--fps", 2)[0] < 0.5

    # A second search embeds no frame, with the run or without.
    film, sentences = mine / "videos/000.mp4", ["the bar", "the red square"]
    first = locate(film, sentences, run, top_k=2)
    with patch.object(Towers, "images", side_effect=AssertionError):
        again = locate(film, sentences[1], run, top_k=2)
        untrained = locate(film, "the bar", extractor=mine / "model", fps=2)
    np.testing.assert_allclose(again[0], first[1], atol=1e-2)
    assert len(untrained[0]) == 5

    with pytest.raises(SystemExit, match=r"its fps is 1\.0, but"):
        tsl("locate", film, "the bar", "--run", run, "--fps", 1)


def test_a_run_names_no_place_and_moves_with_its_model(mine, tmp_path):
    home = shutil.copytree(mine, tmp_path / "here")
    tsl(
        "extract",
        home / "videos",
        home / "data/features",
        "--extractor",
        home / "model",
    )
    run = train(home / "run", **TINY, model="mhst", dataset=home / "data")
    for file in run.folder.glob("*.json"):
        assert str(tmp_path) not in file.read_text(), file.name
    first = locate(home / "videos/000.mp4", "the Red bar", run.folder)
    moved = home.move(tmp_path / "there")
    assert (
        locate(moved / "videos/000.mp4", "the red bar", moved / "run") == first
    )


OWN = """
from tsl_nb import register
from tsl_nb.mhst.model import MHST, MhstSettings

@register("mine", MhstSettings)
class Mine(MHST):
    pass
"""


def test_a_run_of_ones_own_model_searches_when_its_file_is_named(
    mine, tmp_path
):
    (module := tmp_path / "my_model.py").write_text(OWN)
    film, run = mine / "videos/000.mp4", tmp_path / "run"
    asked = ["locate", film, "the red bar spins", "--run", run, "--nearest"]
    with patch.dict(MODELS):
        train(run, module=module, dataset=mine / "data", **TINY)
    with patch.dict(MODELS):
        with pytest.raises(SystemExit):
            tsl(*asked)
        line = json.loads(tsl(*asked, "--json", "--module", module))
    assert line["pred_relevant_windows"]


def test_a_run_starts_from_the_untrained_search(mine, tmp_path):
    given = TINY | {"model": "mhst", "dataset": mine / "data"}
    film, sentence = mine / "videos/000.mp4", "the red bar spins"
    run = train(tmp_path / "run", **given, trust=0.01)
    found = locate(film, sentence, run.folder)
    untrained = locate(film, sentence, extractor=mine / "model", fps=2)
    assert found[0][0][:2] == pytest.approx(untrained[0][0][:2], abs=1e-3)
    assert train(tmp_path / "default", **given).config.trust == 0.17
    with pytest.raises(InputError, match="trust below 1 needs"):
        train(tmp_path / "bad", **given, trust=0.5, text_encoder="none")


@pytest.mark.parametrize("model", ["apgn", "mhst"])
def test_a_text_encoder_can_replace_glove_and_move(model, dataset, tmp_path):
    encoder = toy_model(tmp_path / "encoder")
    for path in dataset.glob("*.json"):  # words that the toy model knows
        text = path.read_text()
        for old, new in zip(
            ["door", "window", "book", "lamp"], ["red", "blue", "bar", "hops"]
        ):
            text = text.replace(old, new)
        path.write_text(text)
    given = TINY | {"model": model, "epochs": 60, "clips": 24}
    run = train(
        tmp_path / "run", dataset=dataset, text_encoder=encoder, **given
    )
    assert run.metrics["test"]["mIoU"] > 50 and run.config.trust == 1

    moved = encoder.move(tmp_path / "moved")
    with pytest.raises(InputError, match="weights are not those"):
        Localizer.load(run.folder, text_encoder=toy_model(tmp_path / "b", 1))
    asked = [dataset / "test.json", "--features", dataset / "features"]
    printed = tsl("predict", run.folder, *asked, "--text-encoder", moved)
    assert printed == (run.folder / "predictions.jsonl").read_text()


def drawing(colour, shape, shift):
    picture = Image.new("RGB", (320, 240), "white")
    box = (80 + shift, 50, 220 + shift, 190)
    getattr(ImageDraw.Draw(picture), shape)(box, fill=colour)
    return picture


@pytest.mark.download
def test_the_pretrained_model_finds_moments_with_no_training(tmp_path):
    acts = [("blue", "rectangle")] * 3 + [("red", "ellipse")] * 4
    acts += [("green", "rectangle")] * 2 + [("blue", "ellipse")] * 3
    frames = [(t / 10, drawing(*acts[t // 10], t % 17)) for t in range(120)]
    (tmp_path / "film.mp4").write_bytes(encode(frames))
    truths = {
        "a red circle": [3, 7],
        "a green square": [7, 9],
        "a blue circle": [9, 12],
    }
    *found, absent = locate(tmp_path, [*truths, "a house is on fire"])
    assert absent == []
    best = np.array([moments[0][:2] for moments in found])
    assert iou(best, np.array(list(truths.values()))).min() > 0.6

    # The stored preprocessing, applied by hand, must give our features.
    towers = open_towers(DEFAULT_EXTRACTOR, torch.device("cpu"))
    stored, picture = towers.describe(1)["preprocessing"], frames[0][1]
    size = stored["size"]["width"], stored["size"]["height"]
    pixels = np.asarray(picture.resize(size, stored["resample"]))
    pixels = (
        pixels * stored["rescale_factor"] - stored["image_mean"]
    ) / stored["image_std"]
    pixels = torch.tensor(pixels).float().permute(2, 0, 1)[None]
    plain = towers.model.get_image_features(pixel_values=pixels).pooler_output
    ours = torch.from_numpy(towers.images([picture]))
    assert torch.cosine_similarity(plain, ours) > 0.995
