import itertools
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from torch import Tensor

from tsl_nb.base.errors import InputError
from tsl_nb.data.files import write_json
from tsl_nb.data.workspace import say, workspace
from tsl_nb.runs.folders import (
    Run,
    checksum,
    read_description,
    read_tensors,
    write_tensors,
)
from tsl_nb.training.register import Config

LOCK, CHECKPOINT = ".lock", "checkpoint.safetensors"


def in_use(folder: Path, why: str) -> InputError:
    return InputError(
        f"{folder}: {why}, and a run never overwrites anything. "
        "Choose another run_dir, or leave it out to get a new folder"
    )


def check_folder(folder: Path) -> None:
    """Stop unless `folder` is absent, empty, or holds a run."""
    if (folder / "config.json").is_file():
        read_description(folder)
    elif folder.exists() and not (
        folder.is_dir()
        and all(
            p.name == LOCK or p.match("config.json.*.part")
            for p in folder.iterdir()
        )
    ):
        raise in_use(folder, "is in use")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the only process that writes to `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / LOCK).acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"{folder}: another process is training in it"
        ) from None
    with held:
        yield


def new_folder(config: Config) -> Path:
    """A new folder among the workspace's runs."""
    data = Path(config.dataset).absolute().name
    name = f"{config.model}-{data}-{datetime.now():%Y%m%d-%H%M%S}"
    for suffix in itertools.chain([""], (f"-{n}" for n in itertools.count(2))):
        with suppress(FileExistsError):
            (folder := workspace().runs / f"{name}{suffix}").mkdir(
                parents=True
            )
            return folder
        if not workspace().runs.is_dir():
            break
    raise InputError(f"{workspace().runs}: is not a folder")


PLACES = {"dataset", "features", "word_vectors", "text_encoder", "device"}


def adopt(run: Run) -> None:
    """Make `run.folder` hold this run: as a new one, or as the one that is there."""
    if not (run.folder / "config.json").exists():
        run.save_description()
    old = read_description(run.folder)
    theirs, ours = (r.config.model_dump(exclude=PLACES) for r in (old, run))
    for name in ("model", *ours):
        if theirs[name] != ours[name]:
            why = f"holds a run with {name} {theirs[name]}, not {ours[name]}"
            raise in_use(run.folder, why)
    if "data" not in old.stamps:
        raise in_use(
            run.folder, "holds a run from version 0.1, which cannot be resumed"
        )
    if old.stamps["data"] != run.stamps["data"]:
        raise in_use(run.folder, "holds a run on other data")
    if old.stamps.get("code") != run.stamps["code"]:
        if old.finished:
            raise in_use(run.folder, "holds a finished run from other code")
        say(f"warning  {run.folder} was begun by another version of the code")
    for draft in run.folder.glob("*.????????.part"):  # from a killed write
        draft.unlink()
    if not (run.folder / "words.json").exists():
        write_json(run.folder / "words.json", run.vocabulary.words)


type History = list[dict[str, Any]]


def save_checkpoint(
    run: Run, state: dict[str, Tensor], history: History
) -> None:
    text = json.dumps(history)
    write_tensors(run.folder / CHECKPOINT, state, [text], history=text)
    publish(run, state, history)


def publish(run: Run, state: dict[str, Tensor], history: History) -> None:
    """Write the files that follow from a checkpoint."""
    if history[-1]["best"]:
        weights = {
            key.removeprefix(part): value
            for part in ("model/", "average/")
            for key, value in state.items()
            if key.startswith(part)
        }
        write_tensors(
            run.folder / "model.safetensors", weights, run.vocabulary.words
        )
    write_json(run.folder / "history.json", history)


def load_checkpoint(run: Run) -> tuple[dict[str, Tensor], History]:
    """The last epoch's state and the history; both empty if there was none."""
    path = run.folder / CHECKPOINT
    if not path.exists():
        if (run.folder / "history.json").exists():
            raise in_use(run.folder, f"has lost its {CHECKPOINT}")
        return {}, []
    state, notes = read_tensors(path)
    if notes.get("checksum") != checksum(state, [notes.get("history", "")]):
        raise InputError(f"{path}: is damaged")
    history = json.loads(notes["history"])
    publish(run, state, history)
    return state, history
