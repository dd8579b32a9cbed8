from pathlib import Path

import pytest

from tsl_nb import InputError
from tsl_nb.runs.migrations import migrate
from tsl_nb.runs.settings import configure
from tsl_nb.runs.validation import validate


def test_text_becomes_what_it_means():
    given = {"preset": "paper", "dataset": "tacos", "video_gru": "false"}
    config = configure(given)
    assert (config.size, config.width, config.clips) == ("paper", 512, 200)
    assert config.video_gru is False
    assert configure({"preset": "paper", "pca": "none"}).pca is None
    assert configure({"dataset": 2024}).dataset == "2024"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"model": "apng"}, "model 'apng' is not one of apgn"),
        ({"epoch": 3}, r"no setting 'epoch'\. Did you mean epochs\?"),
        ({"epochs": 0}, "epochs 0: Input should be greater"),
        ({"schedule": "cosine"}, "'plateau', 'steps' or 'trapezoid'"),
        ({"clips": 10**6}, "less than or equal to 4096"),
        ({"width": 30}, "multiple of heads"),
        ({"contrast": "maybe"}, "contrast 'maybe'"),
        ({"benchmark": "tacos"}, "preset paper only"),
        ({"preset": "paper", "benchmark": "mine"}, "'mine' is not one of"),
        ({"preset": "paper", "contrast_weight": 1}, "needs contrast true"),
        ({"model": "mhst", "rank_weight": 1}, "objective published or both"),
        ({"model": "mhst", "score_by": "confidence"}, "objective published"),
        (
            {"model": "mhst", "preset": "paper", "bell_weight": 1},
            "objective frame or both",
        ),
    ],
)
def test_a_mistake_is_refused_with_the_choices(given, message):
    with pytest.raises(InputError, match=message):
        configure(given)


@pytest.mark.parametrize(
    ("given", "benchmark", "clips"),
    [
        ({"dataset": "Charades-CD"}, "charades", 16),
        ({"dataset": "builtin:tacos"}, "tacos", 128),
        ({"dataset": "my_tacos_recipes"}, "activitynet", 64),
        ({"dataset": "data/charades"}, "activitynet", 64),
        ({"dataset": Path("tacos")}, "activitynet", 64),
        ({"dataset": "mine", "benchmark": "tacos"}, "tacos", 128),
    ],
)
def test_a_folders_name_picks_no_recipe(given, benchmark, clips):
    config = configure({"model": "2d-tan", "preset": "paper"} | given)
    assert (config.benchmark, config.clips) == (benchmark, clips)


def test_a_path_called_shapes_stays_a_folder():
    assert configure({"dataset": Path("shapes")}).dataset == "./shapes"


@pytest.mark.parametrize("preset", ["compact", "paper"])
@pytest.mark.parametrize("model", ["apgn", "mhst", "wstan"])
def test_an_old_run_migrates_to_what_its_command_gives_today(model, preset):
    today = configure({"model": model, "preset": preset, "dataset": "tacos"})
    old = today.model_dump(exclude={"contrast", "objective", "benchmark"})
    assert validate(migrate(old, 2)) == today


def test_an_old_mixture_of_losses_keeps_both_parts():
    old = configure({"model": "mhst", "score_by": "mass"}).model_dump()
    old |= {"inter_weight": 2}
    assert validate(migrate(old, 2)).objective == "both"
