"""Claiming a folder, and going on after a crash.

A lock keeps a second writer out, stamps keep another run out, and one atomic
file, the checkpoint, says how far training got. On a CPU with the same number
of threads, a resumed run ends with the very weights that it would have had.
"""

import itertools
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from tsl_nb.base.errors import InputError
from tsl_nb.data.benchmarks import built_in
from tsl_nb.data.files import write_json
from tsl_nb.data.places import unnamed
from tsl_nb.data.workspace import say, workspace
from tsl_nb.runs.folders import (
    CONFIG,
    HISTORY,
    METRICS,
    REPORT,
    WEIGHTS,
    WORDS,
    Run,
    read_description,
)
from tsl_nb.runs.tensors import State, checksum, read_tensors, write_tensors
from tsl_nb.runs.validation import NAMES_OR_PATHS
from tsl_nb.training.register import Config

LOCK = ".lock"
CHECKPOINT = "checkpoint.safetensors"
PLACES = {*NAMES_OR_PATHS, "device"}  # settings that only say where

type History = list[dict[str, Any]]
type Work = Literal["train", "score", "nothing"]


def in_use(folder: Path, why: str) -> InputError:
    return InputError(
        f"{folder}: {why}, and a run never overwrites anything. "
        "Choose another run_dir, or leave it out to get a new folder"
    )


def check_folder(folder: Path, start: str | None = None) -> None:
    """Stop unless `folder` is absent, empty, or holds a run other than `start`."""
    if start and folder.resolve() == Path(start).expanduser().resolve():
        raise in_use(folder, "is the run to start from")
    if (folder / CONFIG).is_file():
        read_description(folder)
    elif folder.exists() and not (
        folder.is_dir()
        and all(
            path.name == LOCK or path.match(f"{CONFIG}.*.part")
            for path in folder.iterdir()
        )
    ):
        raise in_use(folder, "is in use")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the only process that writes to `folder`.

    A flag in a file would outlive a crash. A lock from the operating system
    dies with its process, so a folder is never stuck.
    """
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
    runs, path = workspace().runs, Path(config.dataset).expanduser().absolute()
    data = built_in(config.dataset) or unnamed(path.name, path)
    name = f"{config.model}-{data}-{datetime.now():%Y%m%d-%H%M%S}"
    for suffix in itertools.chain([""], (f"-{n}" for n in itertools.count(2))):
        folder = runs / f"{name}{suffix}"
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            return folder
        if not runs.is_dir():
            break
    raise InputError(f"{runs}: is not a folder")


def refuse_another_run(old: Run, run: Run) -> None:
    """Stop unless the two have the same settings and data.

    Data are compared by a stamp of their contents, so they may move.
    """
    if "data" not in old.stamps:
        why = "holds a run from version 0.1, which cannot be resumed"
        raise in_use(run.folder, why)
    theirs, ours = (r.config.model_dump(exclude=PLACES) for r in (old, run))
    for name in ("model", *ours):
        if theirs[name] != ours[name]:
            why = f"holds a run with {name} {theirs[name]}, not {ours[name]}"
            raise in_use(run.folder, why)
    if old.stamps["data"] != run.stamps["data"]:
        start = " or from another start" * any(
            r.config.start_from is not None for r in (old, run)
        )
        raise in_use(run.folder, f"holds a run on other data{start}")


def work_left(run: Run, same_code: bool) -> Work:
    """What it takes to make a run whole, where that harms no sound weights.

    Days of training should not be lost to an upgrade, so an unfinished run may
    go on under other code. A finished one is never passed off as its work.
    """
    folder, faults = run.folder, run.faults
    harm = ", ".join(f"{name} is {fault}" for name, fault in faults.items())
    begun = faults.get(HISTORY) != "missing"
    scored = (folder / METRICS).exists() or (folder / REPORT).exists()
    if faults and ((folder / CHECKPOINT).exists() or not (begun or scored)):
        if not same_code:
            say(f"warning  {folder} was begun by another version of the code")
        return "train"
    if not same_code:
        which = f"run whose {harm}," if faults else "finished run"
        raise in_use(folder, f"holds a {which} from other code")
    if not faults:
        return "nothing"
    if WEIGHTS in faults:
        say(f"warning  {folder}: {harm}. Training again")
        return "train"
    if HISTORY in faults:
        lost = (
            f"a run whose {harm}" if scored else f"a run with no {CHECKPOINT}"
        )
        raise in_use(folder, f"holds the weights of {lost}")
    say(f"warning  {folder}: {harm}. Scoring again")
    return "score"


def adopt(run: Run) -> Work:
    """Make `run.folder` hold this run: as a new one, or as the one that is there."""
    if not (run.folder / CONFIG).exists():
        run.save_description()
    old = read_description(run.folder)
    refuse_another_run(old, run)
    if WORDS in run.faults:  # the data's stamp vouches for the words
        write_json(run.folder / WORDS, run.vocabulary.words)
    work = work_left(run, old.stamps.get("code") == run.stamps["code"])
    for draft in run.folder.glob("*.????????.part"):  # from a killed write
        draft.unlink()
    return work


def describe_again(run: Run) -> None:
    """Write `config.json` anew: it may predate the format, or the data's last move.

    It keeps the stamp of the code that began the run.
    """
    stamps = read_description(run.folder).stamps
    # The weights have been scored by the module as it is now.
    module = {k: v for k, v in run.stamps.items() if k == "module"}
    replace(run, stamps=stamps | module).save_description()


def save_checkpoint(run: Run, state: State, history: History) -> None:
    """An epoch has happened once the checkpoint says so."""
    text = json.dumps(history)
    write_tensors(run.folder / CHECKPOINT, state, [text], history=text)
    publish(run, state, history)


def publish(run: Run, state: State, history: History) -> None:
    """Write the files that follow from a checkpoint.

    They are written again on resuming, so a kill between writes does no harm.
    """
    if history[-1]["best"]:
        weights = {
            key.removeprefix(part): value
            for part in ("model/", "average/")
            for key, value in state.items()
            if key.startswith(part)
        }
        write_tensors(run.folder / WEIGHTS, weights, run.vocabulary.words)
    write_json(run.folder / HISTORY, history)


def load_checkpoint(run: Run) -> tuple[State, History]:
    """The last epoch's state and the history; both empty to start from nothing."""
    path = run.folder / CHECKPOINT
    if not path.exists():
        return {}, []
    state, notes = read_tensors(path)
    if notes.get("checksum") != checksum(state, [notes.get("history", "")]):
        raise InputError(f"{path}: is damaged")
    history = json.loads(notes["history"])
    if not history[-1]["best"]:
        try:
            run.read_weights()
        except InputError:  # they were the only copy of an earlier epoch
            say(f"warning  {run.folder} has lost its weights. Training again")
            return {}, []
    publish(run, state, history)
    return state, history
