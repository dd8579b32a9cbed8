"""A run's curves for TensorBoard, if that is installed.

The event file follows from the history alone, and is written after the
checkpoint. So whatever a kill leaves of it is the beginning of the right file,
which a resumed run completes: no epoch is lost, or shown twice. TensorBoard's
own writer would begin a new file each time, and name it after the machine.
"""

import io
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tsl_nb.data.files import atomic
from tsl_nb.data.workspace import say

EVENTS = "events.out.tfevents.tsl"

type Epoch = dict[str, Any]  # an entry of history.json


def scalars(epoch: Epoch) -> dict[str, float]:
    """An epoch's point on each curve."""
    scores = epoch["val"] | epoch.get("recall", {})
    return {
        "loss/total": sum(epoch["losses"].values()),
        **{f"losses/{name}": x for name, x in epoch["losses"].items()},
        **{f"val/{name}": score for name, score in scores.items()},
        "learning rate": epoch["learning_rate"],
    }


def records(epochs: list[Epoch], is_first: bool = False) -> bytes:
    """These epochs' part of an event file."""
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.record_writer import RecordWriter

    events = [Event(file_version="brain.Event:2")] if is_first else []
    for epoch in epochs:
        time = epoch.get("time", epoch["seconds"])  # format 2 has no clock
        events.append(event := Event(wall_time=time, step=epoch["epoch"]))
        for tag, value in scalars(epoch).items():
            event.summary.value.add(tag=tag, simple_value=value)
    writer = RecordWriter(data := io.BytesIO())
    for event in events:
        writer.write(event.SerializeToString())
    return data.getvalue()


class Board:
    """The event file of a run whose `history` so far is given."""

    def __init__(self, folder: Path, history: list[Epoch]) -> None:
        self.path = path = folder / EVENTS
        self.is_on = bool(find_spec("tensorboard"))
        try:
            whole = records(history, is_first=True) if self.is_on else b""
        except Exception as error:  # a broken viewer must not cost the run
            say(f"warning  TensorBoard does not work here: {error!r}")
            whole, self.is_on = b"", False
        there = path.read_bytes() if path.exists() else b""
        if not self.is_on:
            if not history:  # the curves of an earlier try
                path.unlink(missing_ok=True)
        elif whole.startswith(there):
            self.append(whole[len(there) :])
        else:
            with atomic(path) as file:
                file.write(whole)

    def append(self, data: bytes) -> None:
        # In place: a running TensorBoard reads on from where it stopped.
        with self.path.open("ab") as file:
            file.write(data)

    def add(self, epoch: Epoch) -> None:
        if self.is_on:
            self.append(records([epoch]))
