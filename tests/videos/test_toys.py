import pytest

from tsl_nb.task.scenes import FPS
from tsl_nb.videos.frames import probe
from tsl_nb.videos.toys import toy_model, toy_video


def test_a_film_lasts_as_long_as_its_captions(tmp_path):
    said = toy_video(tmp_path / "film.mp4")
    duration = probe(tmp_path / "film.mp4").duration
    assert duration == pytest.approx(said[-1].end / FPS, abs=0.2)


def test_the_model_is_saved_like_a_published_one(tmp_path):
    saved = {file.name for file in toy_model(tmp_path).iterdir()}
    wanted = {"config.json", "model.safetensors", "preprocessor_config.json"}
    assert wanted <= saved
