"""Checking named values against a model's settings.

A misspelt name that is ignored costs a whole run and may never be noticed, so
everything is checked before any data are read, and each message gives the choices.
"""

import difflib
import json
from collections.abc import Collection
from contextlib import suppress
from typing import Any, get_args

from pydantic import ValidationError

from tsl_nb.base.errors import InputError
from tsl_nb.training.recipes import Values
from tsl_nb.training.register import MODELS, Config

NAMES_OR_PATHS = (
    "dataset",
    "features",
    "word_vectors",
    "text_encoder",
    "start_from",
)
NAME_THE_MODULE = (
    "--module FILE.py, -p module FILE.py in papermill, or "
    'module="FILE.py" in Python'
)


def choice(name: str, value: Any, choices: Collection[str]) -> str:
    """`value`, if it is one of the `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(
            f"{name} {value!r} is not one of {', '.join(choices)}"
        )
    return value


def known_model(value: Any) -> str:
    """`value`, if a model has that name. A name never makes any code run."""
    try:
        return choice("model", value, MODELS)
    except InputError as error:
        raise InputError(
            f"{error}. For a model of your own, name the module that "
            f"registers it: {NAME_THE_MODULE}"
        ) from None


def as_typed(name: str, value: Any, kind: Any) -> Any:
    """A value for a setting of this type. On a command line, a list is JSON."""
    kinds = {kind, *get_args(kind)}
    if isinstance(value, bool) and bool not in kinds:
        raise InputError(f"{name} needs a value, not {value}")
    takes_text = kind in (str, str | None)
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return value if takes_text else json.loads(value)
    return value


def validate(values: Values) -> Config:
    """The config with exactly these values."""
    kind = MODELS[known_model(values.get("model"))][0]
    fields = kind.model_fields
    for name in values:
        if name not in fields:
            names = [*fields, "run_dir", "module"]
            near = difflib.get_close_matches(name, names, n=1)
            hint = f"Did you mean {near[0]}? " if near else ""
            raise InputError(
                f"{values['model']} has no setting {name!r}. {hint}"
                f"Its settings are {', '.join(sorted(fields))}"
            )
    typed = {
        k: as_typed(k, v, fields[k].annotation) for k, v in values.items()
    }
    try:
        return kind(**typed)
    except ValidationError as error:
        raise InputError(complaint(error)) from None


def complaint(error: ValidationError) -> str:
    """The first problem, with the setting's name and value."""
    problem = error.errors()[0]
    if problem["type"] == "missing":
        return f"{problem['loc'][0]} needs a value"
    place = [f"{name} {problem['input']!r}: " for name in problem["loc"][:1]]
    return "".join(place) + problem["msg"].removeprefix("Value error, ")
