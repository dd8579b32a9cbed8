import json

import numpy as np
import pytest
from films import EVEN, cut_off, write_clock
from support import shell, tsl

from tsl_nb import extract
from tsl_nb.videos.toys import toy_model, toy_video


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return toy_model(tmp_path_factory.mktemp("model"))


@pytest.mark.slow
def test_broken_files_are_named_and_the_rest_go_on(model, tmp_path):
    videos, out = tmp_path / "videos", tmp_path / "out"
    (videos / "_day 2").mkdir(parents=True)
    toy_video(videos / "_day 2/Zoë 1.5.MP4")
    write_clock(videos / "z.mp4")
    write_clock(videos / "z.webm", "libvpx")
    cut_off(write_clock(videos / "cut.mp4", movflags="faststart"), 8)
    (videos / "empty.mp4").touch()
    (videos / "list.mp4").write_text("ffconcat version 1.0\nfile z.mp4\n")

    done = shell("tsl", "extract", videos, out, "--extractor", model)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "Warning" not in done.stderr
    assert done.stdout == "3 extracted, 0 done before, 3 failed\n"
    for cause in (
        "cut.mp4: missing (damaged or cut off): 8",
        "empty.mp4: cannot be read",
        "list.mp4: cannot be read",
        f"z.webm: has the same id as {videos}/z.mp4",
    ):
        assert cause in done.stderr
    assert np.load(out / "z.npy").shape == (12, 32)
    skipped = extract(videos, out).skipped
    assert skipped == ["cut.mp4", "z.mp4", "_day 2/Zoë 1.5.MP4"]


def test_with_json_the_missing_seconds_go_to_stderr(model, tmp_path, capfd):
    film = cut_off(write_clock(tmp_path / "take_1.5", kind="matroska"), 8)
    line = tsl("locate", film, "the bar", "--json", "--extractor", model)
    assert json.loads(line)["vid"] == "take_1.5"
    assert "missing (damaged or cut off): 8 to 12 s" in capfd.readouterr().err


def test_mistakes_get_one_line(model, tmp_path):
    film = write_clock(tmp_path / "film.mp4", stamps=EVEN[:20])
    absent = tmp_path / "absent.mp4"
    for arguments, cause in [
        ([absent, "a bar"], "absent.mp4: cannot be read: No such"),
        ([absent, "a bar", "--html", absent], "must end in .html"),
        ([film, "a bar", "--timeline", absent], "must end in .otio"),
        ([film, "a bar", "--clips", film], "the clips need a folder"),
        ([film, "a bar", "--json", "--csv"], "not both"),
        ([film, "a bar", "--all", "--nearest", "--extractor", model], "both"),
        ([film], "at least one sentence"),
        ([film, "a bar", " "], "sentence 2: the sentence is empty"),
        ([film, "a bar", "--fps", 0], "fps must be above 0"),
        ([film, "a bar", "--fps", "nan"], "fps must be above 0"),
        ([film, "a bar", "--extractor", tmp_path], "cannot be loaded"),
        ([film, "a bar", "--extractor", absent], "there is no such folder"),
        ([film, "猫", "--extractor", model], "knows no word"),
    ]:
        with pytest.raises(SystemExit, match=cause):
            tsl("locate", *arguments)


def test_a_run_on_other_features_cannot_watch_a_video(trained, tmp_path):
    film = write_clock(tmp_path / "film.mp4", stamps=EVEN[:20])
    with pytest.raises(SystemExit, match="cannot watch a video"):
        tsl("locate", film, "a bar", "--run", trained[0].folder)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("absent", "call"),
    [("av", "locate('a.mp4', 'hi')"), ("anywidget", "Labeller")],
)
def test_without_the_extra_the_message_says_how_to_get_it(absent, call):
    code = f"import sys, tsl_nb; sys.modules['{absent}'] = None; tsl_nb.{call}"
    assert 'pip install "tsl_nb[video]"' in shell("python", "-c", code).stderr
