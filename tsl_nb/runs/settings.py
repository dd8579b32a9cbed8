"""From a few named values to a complete, checked config.

The notebook, the command line and Python all pass through `configure`, so all
three accept the same names and refuse the same mistakes.
"""

from pathlib import Path, PurePath
from typing import Any

from tsl_nb.base.errors import InputError
from tsl_nb.data.benchmarks import built_in
from tsl_nb.data.workspace import workspace
from tsl_nb.encoders.interface import ModelSettings
from tsl_nb.mhst.by_hand import TreeSettings
from tsl_nb.runs.folders import Run, read_description
from tsl_nb.runs.modules import family_of, module_for_others, own_defaults
from tsl_nb.runs.validation import (
    NAMES_OR_PATHS,
    choice,
    known_model,
    validate,
)
from tsl_nb.training.recipes import DataSize, Values, recipe
from tsl_nb.training.register import MODELS, Config, RunSettings

SECOND_STAGE = {"rank_by", "classify", "anchors", "proposals", "pooling"} | {
    "proposal_encoder",
    "position_width",
    "graph_layers",
    "edges",
}
TREE = {*TreeSettings.model_fields, "merge", "objective"}


def parts_asked_for(model: str, given: Values) -> Values:
    """What `compact` leaves out, but these settings would do nothing without."""

    def differs(name: str, usual: str) -> bool:
        return str(given.get(name, usual)).lower() != usual

    parts: Values = {}
    if model == "apgn":
        if given.keys() & SECOND_STAGE or differs("belief", "true"):
            parts["second_stage"] = True
        if differs("belief", "true") or differs("contrast", "true"):
            parts["paired"] = False
    if model == "mhst" and (
        given.keys() & TREE
        or differs("hypotheses", "grid")
        or differs("score_by", "belief")
    ):
        # A belief needs spans that lie evenly, which a tree's do not.
        parts = {"hypotheses": "pairs", "score_by": "mass"}
    return parts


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


def first_run(given: Values) -> Run | None:
    """The run that `start_from` names, if any."""
    if not isinstance(folder := given.get("start_from"), str):
        return None
    run = read_description(Path(folder).expanduser())
    if not run.config.epochs:
        raise InputError(f"{folder}: was never trained, and has no weights")
    return run


def modules_of(config: Config) -> tuple[str, ...]:
    """The user's modules that another process must load to train a run."""
    first = first_run({"start_from": config.start_from})
    models = [config.model, *([first.config.model] if first else [])]
    return tuple(dict.fromkeys(filter(None, map(module_for_others, models))))


def network_of(first: Run, model: str) -> Values:
    """The settings that give a model the network of a first run.

    How it trains follows the new data, as do MHST's priors. A value that only
    follows from others, as a loss's weight does, goes on following them.
    """
    values, fields = first.config.model_dump(), type(first.config).model_fields
    is_kin = family_of(model) == family_of(first.config.model)
    names = set(fields if is_kin else ModelSettings.model_fields) & set(fields)
    names -= {*RunSettings.model_fields, "typical", "spread"}
    kept = {
        name: values[name]
        for name in {*names, "max_words"}
        if not fields[name].default_factory
        or values[name]
        != fields[name].get_default(
            call_default_factory=True, validated_data=values
        )
    }
    if first.text_encoder:  # a folder of sentences' files is the new data's
        is_files = first.text_encoder.get("files")
        name = "auto" if is_files else first.text_encoder.get("name")
        return kept | {"text_encoder": name}
    words = first.config.word_vectors
    if not Path(words).is_file():
        words = "auto" if first.inputs.word_width else "learned"
    return kept | {"text_encoder": None, "word_vectors": words}


def configure(given: Values, data: DataSize | None = None) -> Config:
    """The config that the `given` settings ask for, on data of this size.

    Each layer overrides the last: the classes' defaults, the preset and size,
    the workspace, the run to start from, and what the user named. A default
    that a user's own class states is not overridden by a preset.
    """
    home = workspace()
    given = {name: as_meant(name, value) for name, value in given.items()}
    if first := first_run(given):
        names = {"model", "preset"}
        if given.get("preset", first.config.preset) == first.config.preset:
            names |= {"size", "benchmark"}
        given = first.config.model_dump(include=names) | given
    given = {
        "model": "apgn",
        "dataset": home.dataset,
        "device": home.device,
        "preset": home.preset,
    } | given
    model = known_model(given["model"])
    family, known = family_of(model), MODELS[model][0].model_fields
    network = network_of(first, model) if first else {}
    preset = choice("preset", given["preset"], ("compact", "paper"))
    size = given.setdefault("size", "paper" if preset == "paper" else "small")
    choice("size", size, ("lab", "small", "paper"))
    benchmark = given["benchmark"] = benchmark_of(given)

    def with_recipe(clips: int | None) -> Config:
        values = recipe(
            family, preset, size, benchmark or "", data or DataSize(), clips
        )
        for name in own_defaults(model):
            values.pop(name, None)
        if first and "trust" in values:  # it has learnt from more than this
            values["trust"] = max(values["trust"], first.config.trust)
        values |= network
        if "window" in given:  # it then applies to every longer video
            values.pop("window_above", None)
        if preset == "compact":
            values |= parts_asked_for(family, given)
        return validate({k: values[k] for k in values if k in known} | given)

    config = with_recipe(None)
    if not getattr(config, "second_stage", 1) and "second_stage" not in given:
        for name in given.keys() & {"alignment_weight", "boundary_weight"}:
            if getattr(config, name):
                raise InputError(f"{name} needs second_stage true")
    is_set = "clips" in {*given, *network, *own_defaults(model)}
    return with_recipe(config.clips) if is_set else config
