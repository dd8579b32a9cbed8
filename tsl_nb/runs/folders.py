"""Run folders: what must be saved for a model to answer next year, elsewhere.

`config.json`, `words.json` and the weights are enough to predict. A pretrained
model is named there with its fingerprint, and not copied. Every file is JSON or
safetensors, so opening a run never runs code, and folders of every released
format open in every later version.
"""

import platform
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from tsl_nb.base.errors import InputError
from tsl_nb.data.files import opened, read_json, read_json_lines, write_json
from tsl_nb.data.words import Vocabulary
from tsl_nb.data.workspace import say
from tsl_nb.encoders.interface import Inputs, Model
from tsl_nb.runs.locations import (
    model_for_file,
    model_from_file,
    settings_for_file,
    settings_from_file,
)
from tsl_nb.runs.migrations import migrate
from tsl_nb.runs.modules import BUILT_IN, source_of
from tsl_nb.runs.tensors import State, checksum, read_tensors, write_tensors
from tsl_nb.runs.validation import NAME_THE_MODULE, validate
from tsl_nb.training.recipes import Values
from tsl_nb.training.register import MODELS, Config, build_model

FORMAT = 3  # older ones open through `migrate`; format 1 has no stamps

CONFIG = "config.json"
WORDS = "words.json"
WEIGHTS = "model.safetensors"
HISTORY = "history.json"
PREDICTIONS = "predictions.jsonl"
VAL_PREDICTIONS = "val_predictions.jsonl"
METRICS = "metrics.json"
REPORT = "report.json"  # written last, with the checksums of the results
RESULTS = (WEIGHTS, HISTORY, PREDICTIONS, VAL_PREDICTIONS, METRICS)


def file_checksum(path: Path) -> int:
    total = 0
    with opened(path) as file:
        while block := file.read(2**20):
            total = zlib.crc32(block, total)
    return total


def read_shaped(path: Path, kind: type, *keys: str) -> Any:
    """A JSON list or object, which has these `keys`."""
    value = read_json(path)
    if not (isinstance(value, kind) and all(key in value for key in keys)):  # type: ignore[operator]
        raise InputError(f"{path}: is damaged")
    return value


def read_words(folder: Path) -> list[str]:
    words = read_json(folder / WORDS)
    if isinstance(words, list) and all(isinstance(w, str) for w in words):
        return words
    raise InputError(f"{folder / WORDS}: is not a list of words")


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in ("tsl_nb", "torch", "numpy", "safetensors"):
        with suppress(ModuleNotFoundError):
            found[package] = version(package)
    return found


@dataclass(frozen=True)
class Run:
    """A run folder."""

    folder: Path
    config: Config
    inputs: Inputs
    vocabulary: Vocabulary
    extractor: dict[str, Any]
    text_encoder: dict[str, Any]  # its name and fingerprint, or nothing
    stamps: dict[str, str] = field(
        default_factory=dict
    )  # of data, code, module
    rate: float | None = None  # rows a second in the training features

    def save_description(self) -> None:
        """Write what the run is: `config.json` and the vocabulary."""
        folder, settings = self.folder, self.config.model_dump(mode="json")
        description = {
            "format": FORMAT,
            "settings": settings_for_file(settings, folder),
            "inputs": asdict(self.inputs),
            "rows_per_second": self.rate,
            "extractor": model_for_file(self.extractor, folder),
            "text_encoder": model_for_file(self.text_encoder, folder),
            "stamps": self.stamps,
            "versions": versions(),
        }
        write_json(folder / CONFIG, description)
        write_json(folder / WORDS, self.vocabulary.words)

    def save_weights(self, model: Model) -> None:
        path = self.folder / WEIGHTS
        write_tensors(path, model.state_dict(), self.vocabulary.words)

    def save_report(self, report: dict[str, Any]) -> None:
        """Write the report, and with it declare the other results whole."""
        sums = {
            name: file_checksum(self.folder / name)
            for name in RESULTS
            if (self.folder / name).exists()
        }
        write_json(self.folder / REPORT, report | {"checksums": sums})

    def read_weights(self) -> State:
        path = self.folder / WEIGHTS
        if not path.exists():
            begun = (self.folder / HISTORY).exists()
            hint = "Train the run again" if begun else "No epoch has finished"
            raise InputError(f"{path}: is missing. {hint}")
        state, notes = read_tensors(path)
        if notes.get("checksum") != checksum(state, self.vocabulary.words):
            raise InputError(f"{path}: it or {WORDS} is damaged")
        return state

    def load_model(self) -> Model:
        """The saved model, on the CPU and in evaluation mode."""
        state = self.read_weights()
        if self.config.model not in BUILT_IN:
            return self.load_own_model(state)
        try:
            # Shapes only: no memory, and no random draws.
            with torch.device("meta"):
                model = build_model(self.config, self.inputs)
            model.load_state_dict(state, assign=True)
        except RuntimeError, TypeError, ValueError:
            raise InputError(
                f"{self.folder / WEIGHTS}: does not fit {CONFIG}"
            ) from None
        return model.eval()

    def load_own_model(self, state: State) -> Model:
        """A user's model may hold tensors that are not saved, so it is built whole."""
        name, source = self.config.model, source_of(self.config.model)
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(self.config.seed)
            model = build_model(self.config, self.inputs)
        try:
            model.load_state_dict(state)
        except RuntimeError as error:
            raise InputError(
                f"{self.folder / WEIGHTS}: does not fit {name} as it is now "
                f"written ({' '.join(str(error).split()[5:]):.200})"
            ) from None
        if source and self.stamps.get("module", source.stamp) != source.stamp:
            say(
                f"warning  {source.home.address} has been edited since "
                f"{self.folder} was trained, and may answer otherwise"
            )
        return model.eval()

    @property
    def metrics(self) -> Any:
        return read_shaped(self.folder / METRICS, dict, "val")

    @property
    def history(self) -> Any:
        return read_shaped(self.folder / HISTORY, list)

    @property
    def report(self) -> Any:
        return read_shaped(self.folder / REPORT, dict, "data", "examples")

    @property
    def finished(self) -> bool:
        """Whether the weights and all the results are there, and whole."""
        return not self.faults

    @property
    def faults(self) -> dict[str, str]:
        """The files of a finished run that are "missing" or "damaged".

        Up to format 2 a report has no checksums, and a result counts as whole
        if it can be read.
        """
        sums, folder = {}, self.folder
        with suppress(InputError, TypeError, ValueError):
            sums = dict(self.report.get("checksums", {}))
        is_whole: dict[str, Callable[[], object]] = {
            WORDS: lambda: read_words(folder) == self.vocabulary.words,
            WEIGHTS: self.read_weights,
            HISTORY: lambda: len(self.history) == self.config.epochs,
            METRICS: lambda: self.metrics,
            REPORT: lambda: self.report,
        }
        if VAL_PREDICTIONS in sums:
            is_whole[VAL_PREDICTIONS] = (folder / VAL_PREDICTIONS).exists
        with suppress(InputError):
            if PREDICTIONS in sums or "test" in self.metrics:
                lines = read_json_lines(folder / PREDICTIONS)
                is_whole[PREDICTIONS] = lambda: (
                    {type(x) for _, x in lines} == {dict}
                )

        def passes(name: str) -> bool:
            with suppress(InputError):
                if name in sums and file_checksum(folder / name) != sums[name]:
                    return False
                return bool(is_whole[name]())
            return False

        return {
            name: "damaged" if (folder / name).exists() else "missing"
            for name in is_whole
            if not passes(name)
        }


@contextmanager
def description(folder: Path) -> Iterator[Any]:
    """What `config.json` holds, with today's settings. Errors name the file."""
    path = folder / CONFIG
    if not path.is_file():
        raise InputError(f"{folder}: is not a run folder: it has no {CONFIG}")
    saved = read_json(path)
    try:
        if saved["format"] > FORMAT:
            raise InputError(
                f"has format {saved['format']}, from a newer version of "
                f"tsl_nb; this one reads up to {FORMAT}. Upgrade tsl_nb"
            )
        settings = migrate(saved["settings"], saved["format"])
        if saved["format"] >= 3:  # before, paths were stored as typed
            settings = settings_from_file(settings, folder)
        yield saved | {"settings": settings}
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path}: is damaged ({error!r})") from None


def read_settings(folder: Path) -> Values:
    """A run's settings. Those of a user's own model need no module."""
    with description(folder) as saved:
        settings: Values = saved["settings"]
        if settings["model"] in MODELS:
            return validate(settings).model_dump()
        return settings


def read_description(folder: Path) -> Run:
    """What `config.json` says: a run without its vocabulary."""
    with description(folder) as saved:
        if (model := saved["settings"]["model"]) not in MODELS:
            raise InputError(
                f"its model {model!r:.70} is not built in, and opening a run "
                f"runs no code. Name the model's module: {NAME_THE_MODULE}"
            )
        rate = saved.get("rows_per_second")
        return Run(
            folder,
            validate(saved["settings"]),
            Inputs(**saved["inputs"]),
            Vocabulary([]),
            model_from_file(dict(saved["extractor"]), folder),
            model_from_file(dict(saved["text_encoder"]), folder),
            dict(saved.get("stamps", {})),
            float(rate) if rate else None,
        )


def open_run(folder: str | Path) -> Run:
    """The run that was saved in `folder`."""
    run = read_description(Path(folder).expanduser())
    words = Vocabulary(read_words(run.folder), run.config.max_words)
    return replace(run, vocabulary=words)
