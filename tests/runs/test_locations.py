"""A run folder can be shared, and still finds what it was made from."""

import json
import shutil
from pathlib import Path

import pytest
from support import TINY, contents, tsl, write_dataset

from tsl_nb import InputError, Localizer, train
from tsl_nb.running.config import describe
from tsl_nb.runs.folders import open_run
from tsl_nb.runs.locations import settings_for_file
from tsl_nb.runs.settings import configure
from tsl_nb.videos.toys import toy_model


@pytest.fixture
def data(tmp_path, monkeypatch):
    """Zelda's data on a scratch disk, while she works in her home."""
    (tmp_path / "home/zelda").mkdir(parents=True)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home/zelda"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.chdir(tmp_path / "home/zelda")
    return write_dataset(tmp_path / "scratch/zelda/my data", (6, 2, 2))


def assert_private(run, root):
    texts = contents(run.folder) | {"shown": describe(run.config).encode()}
    for name, text in texts.items():
        assert b"zelda" not in text and bytes(root) not in text, name


def test_absolute_paths_are_not_stored_but_are_found(
    data, tmp_path, monkeypatch
):
    (data / "features/test1.npy").unlink()
    (data / "glove.txt").write_text("door 1 0\nlamp 0 1\n")
    given = {"features": data / "features", "word_vectors": data / "glove.txt"}
    folder = Path.cwd() / "run"
    assert_private(train(folder, dataset=data, **TINY | given), tmp_path)

    monkeypatch.chdir(tmp_path)
    config, before = open_run(folder).config, contents(folder)
    assert config.dataset == str(data)
    assert train(folder, **config.model_dump()).finished
    assert contents(folder) == before


def test_names_stay_and_paths_are_from_the_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("shapes", "mine", "c3d", "auto"):
        Path(name).mkdir()
    for name, value, stored in [
        ("dataset", "shapes", "shapes"),
        ("dataset", "./shapes", "../../shapes"),
        ("dataset", "mine", "../../mine"),
        ("dataset", "in-the-workspace", "in-the-workspace"),
        ("features", "c3d", "c3d"),
        ("word_vectors", "auto", "auto"),
        ("text_encoder", "google/siglip", "google/siglip"),
    ]:
        settings = configure({name: value}).model_dump()
        assert settings_for_file(settings, Path("runs/a"))[name] == stored


@pytest.mark.slow
def test_a_local_text_encoder_is_found_and_not_named(
    data, tmp_path, monkeypatch
):
    for path in data.glob("*.json"):
        path.write_text(path.read_text().replace("someone", "red"))
    encoder = toy_model(data.parent / "toy")
    folder = Path.cwd() / "run"
    run = train(folder, dataset=data, text_encoder=encoder, **TINY)
    assert_private(run, tmp_path)

    monkeypatch.chdir(data)
    Path("ask.csv").write_text(
        "video,sentence,duration\ntest0,xyzzy,25\ntest0,red,25\n"
    )
    text = tsl("predict", folder, "ask.csv", "--features", "features")
    lines = map(json.loads, text.splitlines())
    assert [len(x["pred_relevant_windows"]) for x in lines] == [0, 5]

    shutil.rmtree(tmp_path / "state")  # as on another machine
    with pytest.raises(InputError, match="Say where it is with text_encoder"):
        Localizer.load(folder)
    assert Localizer.load(folder, text_encoder=encoder).text.towers


@pytest.mark.slow
def test_a_run_may_move_with_its_encoder_or_without(data, tmp_path):
    project = tmp_path / "project"
    encoder = toy_model(project / "toy")
    train(project / "run", dataset=data, text_encoder=encoder, **TINY)
    alone = shutil.copytree(project / "run", tmp_path / "far/away/run")
    assert Localizer.load(alone).text.towers.name == str(encoder)
    moved = project.rename(tmp_path / "moved")
    assert Localizer.load(moved / "run").text.towers.name == str(moved / "toy")
