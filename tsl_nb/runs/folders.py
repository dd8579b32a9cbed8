import platform
import zlib
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from tsl_nb.base.errors import InputError
from tsl_nb.data.features import reading
from tsl_nb.data.files import atomic, read_json, write_json
from tsl_nb.data.words import Vocabulary
from tsl_nb.encoders.interface import Inputs, Model
from tsl_nb.runs.migrations import migrate
from tsl_nb.runs.settings import validate
from tsl_nb.training.register import Config, build_model

FORMAT = 3  # older ones open through `migrate`; format 1 has no stamps


def checksum(state: dict[str, Tensor], words: list[str]) -> str:
    total = zlib.crc32("\n".join(words).encode())
    for name in sorted(state):
        total = zlib.crc32(state[name].numpy().tobytes(), total)
    return str(total)


def write_tensors(
    path: Path, state: dict[str, Tensor], words: list[str], **notes: str
) -> None:
    """Save tensors, with a checksum that covers `words` too."""
    state = {
        k: v.detach().cpu().contiguous().clone() for k, v in state.items()
    }
    with atomic(path) as file:
        file.write(save(state, notes | {"checksum": checksum(state, words)}))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """A file's tensors and its notes."""
    with reading(str(path)), safe_open(path, "pt") as file:
        names = file.keys()
        return {
            k: file.get_tensor(k).clone() for k in names
        }, file.metadata() or {}


@dataclass(frozen=True)
class Run:
    """A run folder."""

    folder: Path
    config: Config
    inputs: Inputs
    vocabulary: Vocabulary
    extractor: dict[str, Any]
    text_encoder: dict[str, Any]  # its name and fingerprint, or nothing
    stamps: dict[str, str] = field(default_factory=dict)  # of data and code

    def save_description(self) -> None:
        packages = ("tsl_nb", "torch", "numpy", "safetensors")
        versions = {"python": platform.python_version()}
        for package in packages:
            with suppress(ModuleNotFoundError):
                versions[package] = version(package)
        description = {
            "format": FORMAT,
            "settings": self.config.model_dump(),
            "inputs": asdict(self.inputs),
            "extractor": self.extractor,
            "text_encoder": self.text_encoder,
            "stamps": self.stamps,
            "versions": versions,
        }
        write_json(self.folder / "config.json", description)
        write_json(self.folder / "words.json", self.vocabulary.words)

    def save_weights(self, model: Model) -> None:
        path = self.folder / "model.safetensors"
        write_tensors(path, model.state_dict(), self.vocabulary.words)

    def load_model(self) -> Model:
        """The saved model, on the CPU and in evaluation mode."""
        path = self.folder / "model.safetensors"
        if not path.exists():
            raise InputError(
                f"{path}: is missing. Did the first epoch finish?"
            )
        state, notes = read_tensors(path)
        if notes.get("checksum") != checksum(state, self.vocabulary.words):
            raise InputError(f"{path}: it or words.json is damaged")
        try:
            # Shapes only: no memory, and no random draws.
            with torch.device("meta"):
                model = build_model(self.config, self.inputs)
            model.load_state_dict(state, assign=True)
        except RuntimeError, TypeError, ValueError:
            raise InputError(f"{path}: does not fit config.json") from None
        return model.eval()

    @property
    def finished(self) -> bool:
        return (self.folder / "metrics.json").exists()

    @property
    def metrics(self) -> Any:
        return read_json(self.folder / "metrics.json")

    @property
    def history(self) -> Any:
        return read_json(self.folder / "history.json")

    @property
    def report(self) -> Any:
        return read_json(self.folder / "report.json")


def read_description(folder: Path) -> Run:
    """What `config.json` says: a run without its vocabulary."""
    path = folder / "config.json"
    if not path.is_file():
        raise InputError(
            f"{folder}: is not a run folder: it has no config.json"
        )
    saved = read_json(path)
    try:
        if saved["format"] > FORMAT:
            raise InputError(
                f"has format {saved['format']}, from a newer version of tsl_nb; "
                f"this one reads up to {FORMAT}. Upgrade tsl_nb"
            )
        config, inputs = (
            validate(migrate(saved["settings"], saved["format"])),
            Inputs(**saved["inputs"]),
        )
        pretrained = dict(saved["extractor"]), dict(saved["text_encoder"])
        stamps = dict(saved.get("stamps", {}))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path}: is damaged ({error!r})") from None
    return Run(folder, config, inputs, Vocabulary([]), *pretrained, stamps)


def open_run(folder: str | Path) -> Run:
    """The run that was saved in `folder`."""
    folder = Path(folder).expanduser()
    run, words = read_description(folder), read_json(folder / "words.json")
    if not (
        isinstance(words, list) and all(isinstance(w, str) for w in words)
    ):
        raise InputError(f"{folder / 'words.json'}: is not a list of words")
    return replace(run, vocabulary=Vocabulary(words, run.config.max_words))
