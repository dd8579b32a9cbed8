import difflib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tsl_nb.base.errors import InputError
from tsl_nb.data.workspace import workspace
from tsl_nb.training.recipes import DataSize, Values, recipe
from tsl_nb.training.register import MODELS, Config


def choice(name: str, value: Any, choices: Any) -> str:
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
    for name in values:
        if name not in names:
            near = difflib.get_close_matches(name, [*names, "run_dir"], n=1)
            hint = f"Did you mean {near[0]}? " if near else ""
            raise InputError(
                f"{values['model']} has no setting {name!r}. {hint}"
                f"Its settings are {', '.join(names)}"
            )
        if (
            isinstance(values[name], bool)
            and kind.model_fields[name].annotation is not bool
        ):
            raise InputError(f"{name} needs a value, not {values[name]}")
    try:
        return kind(**values)
    except ValidationError as error:
        raise InputError(complaint(error)) from None


def complaint(error: ValidationError) -> str:
    """The first problem, with the setting's name and value."""
    problem = error.errors()[0]
    place = [f"{name} {problem['input']!r}: " for name in problem["loc"][:1]]
    return "".join(place) + problem["msg"].removeprefix("Value error, ")


def configure(given: Values, data: DataSize | None = None) -> Config:
    """The config that the `given` settings ask for, on data of this size."""
    given = dict(given)
    for name, value in given.items():
        if isinstance(value, str) and value.lower() == "none":
            given[name] = None
        elif name in (
            "dataset",
            "features",
            "word_vectors",
            "text_encoder",
        ) and isinstance(value, Path | int):
            given[name] = str(value)
    home = workspace()
    base = {"model": "apgn", "dataset": home.dataset, "device": home.device}
    given = base | {"preset": home.preset} | given
    model = choice("model", given["model"], MODELS)
    preset = choice("preset", given["preset"], ("compact", "paper"))
    size = given.setdefault("size", "paper" if preset == "paper" else "small")
    choice("size", size, ("lab", "small", "paper"))
    name = Path(str(given["dataset"])).absolute().name
    values = recipe(model, preset, size, name, data or DataSize())
    if (
        "window" in given
    ):  # then the user's window applies to all longer videos
        values.pop("window_above", None)
    known = MODELS[model][0].model_fields
    return validate({k: v for k, v in values.items() if k in known} | given)
