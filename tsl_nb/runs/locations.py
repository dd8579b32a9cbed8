"""How config.json names the data and the pretrained models of a run.

In the file, a path is `portable`. In an opened run it is absolute, so that the
run answers, and trains on, from any working folder.
"""

from pathlib import Path
from typing import Any

from tsl_nb.data.benchmarks import built_in
from tsl_nb.data.features import KINDS
from tsl_nb.data.joined import parts_of
from tsl_nb.data.model_names import for_file, from_file
from tsl_nb.data.places import is_place, located, portable, recall, remember
from tsl_nb.runs.validation import NAMES_OR_PATHS
from tsl_nb.training.recipes import Values


def is_path(setting: str, value: str) -> bool:
    """Whether a setting's value is a path, and not a name or a keyword."""
    is_keyword = {
        "dataset": built_in(value),
        "features": value.lower() in KINDS,
        "word_vectors": value in ("auto", "learned"),
        "text_encoder": value == "auto",
        "start_from": False,
    }[setting]
    return not is_keyword and (is_place(value) or Path(value).exists())


def each_place(setting: str, value: str) -> list[str]:
    """The names or paths in a value: `features` may join several."""
    return parts_of(value) if setting == "features" else [value]


def settings_for_file(settings: Values, folder: Path) -> Values:
    """The settings, as a file in `folder` holds them."""
    return settings | {
        name: "+".join(
            portable(part, folder) if is_path(name, part) else part
            for part in each_place(name, value)
        )
        for name in NAMES_OR_PATHS
        if (value := settings[name])
    }


def settings_from_file(settings: Values, folder: Path) -> Values:
    """The inverse of `settings_for_file`."""
    return settings | {
        name: "+".join(
            str(located(part, folder)) if is_place(part) else part
            for part in (value.split("+") if name == "features" else [value])
        )
        for name in NAMES_OR_PATHS
        if (value := settings.get(name))
    }


def model_for_file(model: dict[str, Any], folder: Path) -> dict[str, Any]:
    """An extractor or a text encoder, as a file in `folder` holds it.

    A run is often moved without its pretrained model, which a relative name
    does not survive. So this machine also notes where each fingerprint is.
    """
    if "fingerprint" in model and Path(model["name"]).is_absolute():
        remember(f"model {model['fingerprint']}", Path(model["name"]))
    return for_file(model, folder)


def model_from_file(model: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The inverse of `model_for_file`."""
    model = from_file(model, folder)
    name = str(model.get("name"))
    if is_place(name) and not Path(name).exists():
        noted = recall(f"model {model.get('fingerprint')}")
        if noted and noted.exists():
            return model | {"name": str(noted)}
    return model
