"""From a few named values to a complete, checked config.

The notebook, the command line and Python all pass through `configure`, so all
three accept the same names and refuse the same mistakes. A misspelt name that
is ignored costs a whole run and may never be noticed, so everything is checked
before any data are read, and each message gives the choices.
"""

import difflib
from collections.abc import Collection
from pathlib import PurePath
from typing import Any

from pydantic import ValidationError

from tsl_nb.base.errors import InputError
from tsl_nb.data.benchmarks import built_in
from tsl_nb.data.workspace import workspace
from tsl_nb.mhst.by_hand import TreeSettings
from tsl_nb.training.recipes import DataSize, Values, recipe
from tsl_nb.training.register import MODELS, Config

NAMES_OR_PATHS = ("dataset", "features", "word_vectors", "text_encoder")

# Parts that `compact` leaves out come back for whoever sets them up, or the
# setting would do nothing.
PARTS: list[tuple[dict[str, Values], set[str]]] = [
    (
        {"apgn": {"second_stage": True}},
        {"belief", "rank_by", "classify", "anchors", "proposals", "pooling"}
        | {"proposal_encoder", "position_width", "graph_layers", "edges"},
    ),
    (
        {"mhst": {"hypotheses": "pairs"}},
        {*TreeSettings.model_fields, "merge", "score_by", "objective"},
    ),
    ({"apgn": {"paired": False}}, {"belief", "contrast"}),
]


def choice(name: str, value: Any, choices: Collection[str]) -> str:
    """`value`, if it is one of the `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(
            f"{name} {value!r} is not one of {', '.join(choices)}"
        )
    return value


def validate(values: Values) -> Config:
    """The config with exactly these values."""
    kind = MODELS[choice("model", values.get("model"), MODELS)][0]
    names = sorted(kind.model_fields)
    for name, value in values.items():
        if name not in names:
            near = difflib.get_close_matches(name, [*names, "run_dir"], n=1)
            hint = f"Did you mean {near[0]}? " if near else ""
            raise InputError(
                f"{values['model']} has no setting {name!r}. {hint}"
                f"Its settings are {', '.join(names)}"
            )
        is_switch = kind.model_fields[name].annotation is bool
        if isinstance(value, bool) and not is_switch:
            raise InputError(f"{name} needs a value, not {value}")
    try:
        return kind(**values)
    except ValidationError as error:
        raise InputError(complaint(error)) from None


def complaint(error: ValidationError) -> str:
    """The first problem, with the setting's name and value."""
    problem = error.errors()[0]
    place = [f"{name} {problem['input']!r}: " for name in problem["loc"][:1]]
    return "".join(place) + problem["msg"].removeprefix("Value error, ")


def as_meant(name: str, value: Any) -> Any:
    """Undo what a command line, papermill or `Path` did to a value.

    "none" is nothing, a folder called 2024 is a name and not a number, and
    `Path("./shapes")`, which prints as "shapes", is still a folder.
    """
    if isinstance(value, str) and value.lower() == "none":
        return None
    if name == "features" and isinstance(value, list | tuple):
        return "+".join(map(str, value))
    if name not in NAMES_OR_PATHS or not isinstance(value, PurePath | int):
        return value
    is_bare_path = isinstance(value, PurePath) and built_in(str(value))
    return f"./{value}" if name == "dataset" and is_bare_path else str(value)


def benchmark_of(given: Values) -> str | None:
    """Whose published values to take. A folder's name has no say."""
    wish = given.get("benchmark")
    if given["preset"] != "paper":
        if wish is not None:
            raise InputError("benchmark picks the values of preset paper only")
        return None
    if wish is not None:
        return choice("benchmark", wish, ("activitynet", "charades", "tacos"))
    named = (built_in(str(given["dataset"])) or "").removesuffix("-cd")
    return named if named in ("charades", "tacos") else "activitynet"


def configure(given: Values, data: DataSize | None = None) -> Config:
    """The config that the `given` settings ask for, on data of this size.

    Each layer overrides the last: the classes' defaults, the preset and size,
    the workspace, and what the user named.
    """
    home = workspace()
    given = {
        "model": "apgn",
        "dataset": home.dataset,
        "device": home.device,
        "preset": home.preset,
    } | {name: as_meant(name, value) for name, value in given.items()}
    model = choice("model", given["model"], MODELS)
    preset = choice("preset", given["preset"], ("compact", "paper"))
    size = given.setdefault("size", "paper" if preset == "paper" else "small")
    choice("size", size, ("lab", "small", "paper"))
    benchmark = given["benchmark"] = benchmark_of(given)

    def with_recipe(clips: int | None) -> Config:
        values = recipe(
            model, preset, size, benchmark or "", data or DataSize(), clips
        )
        if "window" in given:  # it then applies to every longer video
            values.pop("window_above", None)
        for part, settings in PARTS:
            if preset == "compact" and given.keys() & settings:
                values |= part.get(model, {})
        known = MODELS[model][0].model_fields
        return validate({k: values[k] for k in values if k in known} | given)

    config = with_recipe(None)
    if not getattr(config, "second_stage", 1) and "second_stage" not in given:
        for name in given.keys() & {"alignment_weight", "boundary_weight"}:
            if getattr(config, name):
                raise InputError(f"{name} needs second_stage true")
    return with_recipe(config.clips) if "clips" in given else config
