import json
import os
import shutil
from unittest.mock import patch

import numpy as np
import pytest
from colours import write_colours
from films import EVEN, spoil, write_clock
from PIL import Image
from support import TINY, tsl

from tsl_nb import InputError, extract, locate, train
from tsl_nb.data.towers import Towers
from tsl_nb.videos import index, question
from tsl_nb.videos.toys import toy_model, toy_video


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return toy_model(tmp_path_factory.mktemp("model"))


def test_a_changed_video_is_searched_afresh(model, tmp_path):
    film, durations = tmp_path / "film.mp4", []
    for acts in (1, 5):
        toy_video(film, acts)
        os.truncate(film, 100_000)  # with the same size and date
        os.utime(film, ns=(10**18, 10**18))
        durations.append(locate(film, "the bar", extractor=model).duration)
    assert durations[0] < 6 < durations[1]
    film.write_text("no longer a video")
    with pytest.raises(InputError, match="cannot be read"):
        locate(film, "the bar", extractor=model)


def test_a_second_search_embeds_nothing_and_still_says_what_is_missing(
    model, tmp_path
):
    film = spoil(write_clock(tmp_path / "film.ts"), 3, 5)
    first = locate(film, "the bar", extractor=model)
    with patch.object(Towers, "images", side_effect=AssertionError):
        again = locate(film, "the bar", extractor=model)
    assert again == first and again.missing == first.missing != []


def test_capitals_do_not_change_the_answer(model, tmp_path):
    film = write_clock(tmp_path / "film.mp4", stamps=EVEN[:50])
    found = locate(film, ["The Red BAR", "the red bar"], extractor=model)
    assert found[0] == found[1]


def spans(moments):
    return [[round(m.start), round(m.end)] for m in moments]


def test_a_folder_gives_the_right_file_or_nothing(colours, footage):
    green, yellow = found = locate(
        footage, ["green", "yellow"], extractor=colours
    )
    assert [m.path for m in green] == [footage / "day 2/garden.mp4"]
    start, end, score = green[0]
    assert (start, end) == pytest.approx((5, 9), abs=1.01) and score > 0.5
    assert yellow == [] and str(found).count("Nothing matches") == 1
    assert locate(green[0].path, "green", extractor=colours) == [green]


def test_the_nearest_moments_come_with_a_warning(colours, footage):
    found = locate(footage, "yellow", extractor=colours, nearest=True)
    assert found[0] and max(m.score for m in found[0]) < 0.5
    assert "Nothing matches. These are the nearest" in str(found)


def test_every_occurrence_is_listed_once(colours, footage):
    (red,) = locate(footage, "red", extractor=colours, every=True)
    assert sorted(spans(red)) == [[4 + 7 * n, 7 + 7 * n] for n in range(7)]
    (best,) = locate(footage, "red", extractor=colours, top_k=3)
    assert len({start // 7 for start, _ in spans(best)}) == len(best) == 3


def test_a_thing_always_in_view_is_the_whole_video(colours, tmp_path):
    film = write_colours(tmp_path / "film.mp4", ("blue", 9))
    assert spans(locate(film, "blue", extractor=colours)[0]) == [[0, 9]]


def test_videos_past_the_limit_are_counted(colours, footage, monkeypatch):
    monkeypatch.setattr(question, "MAX_VIDEOS", 1)
    shutil.copy(footage / "day 2/garden.mp4", footage / "copy.mp4")
    found = locate(footage, "green", extractor=colours)
    assert len(found[0]) == 1 and "match too: 1." in str(found)
    assert len(locate(footage, "green", extractor=colours, every=True)[0]) == 2


def test_a_picture_can_be_the_query(colours, footage, tmp_path):
    Image.new("RGB", (9, 9), "lime").save(path := tmp_path / "a lawn.JPG")
    asked = [str(path), Image.new("P", (9, 9), "yellow")]
    green, yellow = found = locate(footage, asked, extractor=colours)
    assert spans(green) == [[5, 9]] and yellow == []
    assert str(found).startswith("a lawn.JPG\n")


def test_a_folder_is_read_again_only_when_it_changes(colours, footage):
    assert locate(footage, "yellow", extractor=colours) == [[]]
    with patch.object(index, "read_index", side_effect=AssertionError):
        assert locate(footage, "green", extractor=colours)[0]
    write_colours(footage / "visits.mp4", ("yellow", 2), ("red", 3))
    assert locate(footage, "yellow", extractor=colours)[0]


def test_unreadable_files_are_named(colours, footage):
    (footage / "broken.mp4").write_text("not a video")
    (footage / "empty.mp4").touch()
    found = locate(footage, "green", extractor=colours)
    assert found[0] and found.failed == ["broken.mp4", "empty.mp4"]
    assert "broken.mp4: could not be read" in str(found)
    shutil.rmtree(footage / "day 2")
    (footage / "visits.mp4").unlink()
    with pytest.raises(InputError, match="none of its videos can be read"):
        locate(footage, "green", extractor=colours)


def test_clips_are_cut_once_and_not_searched_with_their_sources(
    colours, footage
):
    asked = [footage, "green", "--extractor", colours, "--json"]
    first = tsl("locate", *asked, "--clips", footage / "clips")
    (clip,) = (footage / "clips").iterdir()
    made = clip.stat().st_mtime_ns
    assert tsl("locate", *asked, "--clips", footage / "clips") == first
    assert clip.name.startswith("green_garden_")
    assert [p.stat().st_mtime_ns for p in clip.parent.iterdir()] == [made]
    assert locate(clip.parent, "green", extractor=colours)[0][0].path == clip


def test_json_has_a_line_for_each_video_that_matches(colours, footage, capfd):
    more = ["--extractor", colours, "--json"]
    lines = tsl("locate", footage, "yellow", "green", *more).splitlines()
    (line,) = map(json.loads, lines)
    assert (line["qid"], line["vid"]) == (1, "day 2/garden")
    assert line["path"] == str(footage / "day 2/garden.mp4")
    assert "yellow: Nothing matches" in capfd.readouterr().err
    line = json.loads(tsl("locate", footage / "visits.mp4", "green", *more))
    assert line["pred_relevant_windows"] == []


def test_with_no_sentence_a_terminal_keeps_asking(colours, footage, capfd):
    typed = ["green", "gone.png", "'yellow'", ""]
    with (
        patch("sys.stdin.isatty", return_value=True),
        patch("builtins.input", side_effect=typed),
    ):
        printed = tsl("locate", footage, "--extractor", colours)
    assert "garden.mp4" in printed and "\nyellow\n     Nothing" in printed
    assert "gone.png: there is no such picture" in capfd.readouterr().err


@pytest.mark.parametrize("trust", [0.5, 1])
def test_a_run_refuses_unless_it_relies_on_its_labels_alone(
    colours, footage, tmp_path, trust
):
    extract(footage, tmp_path / "data/features", colours)
    (tmp_path / "data/train.csv").write_text(
        "video,sentence,start,end\nvisits,the red,4,7\nday 2/garden,the green,5,9\n"
    )
    given = TINY | {"dataset": tmp_path / "data", "trust": trust, "epochs": 1}
    run = train(tmp_path / "run", **given).folder
    green, yellow = locate(footage, ["the green", "the yellow"], run)
    assert bool(yellow) == (trust == 1) and green
    if trust < 1:
        assert {m.path.name for m in green} == {"garden.mp4"}
        assert len(locate(footage, "the red", run, every=True)[0]) == 7


def test_a_model_that_cannot_be_tested_refuses_nothing(model, tmp_path):
    film = write_clock(tmp_path / "film.mp4", stamps=EVEN[:50])
    found = locate(film, "the bar", extractor=model)
    assert found[0] and "too little English" in str(found)
    assert (np.diff([m.score for m in found[0]]) <= 0).all()
