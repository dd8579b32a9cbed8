import os
from unittest.mock import patch

import pytest
from films import EVEN, spoil, write_clock

from tsl_nb import InputError, locate
from tsl_nb.data.towers import Towers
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


def test_a_damaged_cache_is_made_again(model, tmp_path, monkeypatch):
    monkeypatch.setenv("TSL_CACHE", str(tmp_path / "cache"))
    film = write_clock(tmp_path / "film.mp4", stamps=EVEN[:50])
    first = locate(film, "the bar", extractor=model)
    (cached,) = tmp_path.rglob("*.npy")
    os.truncate(cached, 200)
    assert locate(film, "the bar", extractor=model) == first


def test_capitals_do_not_change_the_answer(model, tmp_path):
    film = write_clock(tmp_path / "film.mp4", stamps=EVEN[:50])
    found = locate(film, ["The Red BAR", "the red bar"], extractor=model)
    assert found[0] == found[1]
