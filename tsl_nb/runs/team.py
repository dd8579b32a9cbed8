"""Getting several processes together to train one model.

Each holds a copy of the model and takes a share of every batch; torch averages
their gradients. A launcher such as `torchrun` tells each its rank through the
environment. A notebook has no launcher, so there the calling process becomes
rank 0 and starts helpers, which meet it through a file in a private folder.
With one process, everything here does nothing.
"""

import atexit
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed import FileStore  # type: ignore[attr-defined]

from tsl_nb.base.devices import gather, team_size
from tsl_nb.base.errors import InputError
from tsl_nb.data.workspace import rank


def launched() -> int:
    """The size of the team that a launcher started; 0 without a launcher."""
    return int(os.environ.get("WORLD_SIZE", 0)) if "RANK" in os.environ else 0


def share[Item](first: Item) -> Item:
    """Rank 0's value."""
    box = [first]
    if team_size() > 1:
        dist.broadcast_object_list(box)
    return box[0]


def divide[Item](
    work: Callable[[list[Any]], list[Item]], items: list[Any]
) -> list[Item]:
    """`work(items)`, with each process doing one stretch of them."""
    parts, part = team_size(), rank() % team_size()
    mine = items[len(items) * part // parts : len(items) * (part + 1) // parts]
    return [
        result
        for done in gather(work(mine) if mine else [])
        for result in done
    ]


MEETING = "TSL_MEETING"  # the variable that tells a helper where the file is


def last_words(log: Path, status: int) -> str:
    said = log.read_text("utf-8", errors="replace").strip()
    return said.rpartition("\n")[2] or f"status {status}"


@contextmanager
def helpers(processes: int, arguments: Sequence[str]) -> Iterator[Any]:
    """Run `tsl ARGUMENTS` as ranks 1 and up, and wait until they are ready."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        store = FileStore(str(folder / "meeting"), processes)
        started = {}
        threads = torch.get_num_threads()
        stack.callback(torch.set_num_threads, threads)
        torch.set_num_threads(max(1, threads // processes))
        for number in map(str, range(1, processes)):
            env = {
                "RANK": number,
                "LOCAL_RANK": number,
                "WORLD_SIZE": str(processes),
                MEETING: str(folder / "meeting"),
                "OMP_NUM_THREADS": str(torch.get_num_threads()),
                "PYTHONIOENCODING": "utf-8",
            }
            log = stack.enter_context((folder / number).open("w"))
            started[number] = helper = subprocess.Popen(
                [sys.executable, "-m", "tsl_nb", *arguments],
                env=os.environ | env,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
            )
            stack.enter_context(helper)
            stack.callback(helper.kill)

        def check(wait: float) -> None:
            """A helper that fails must not leave rank 0 waiting for ever."""
            time.sleep(wait)
            for number, helper in started.items():
                if helper.poll() is not None:
                    last = last_words(folder / number, helper.returncode)
                    raise InputError(
                        f"process {number} ended early ({last})"
                    ) from None

        while not store.check(list(started)):
            check(0.05)
        try:
            yield store
        except RuntimeError:  # how torch reports a lost connection
            check(1)
            raise


def follow_first() -> None:
    """In a helper: exit as soon as rank 0 does.

    Standard input is a pipe from rank 0, which closes however that dies.
    """

    def watch() -> None:
        os.read(0, 1)
        os._exit(1)

    if MEETING in os.environ:
        threading.Thread(target=watch, daemon=True).start()


@contextmanager
def team(
    processes: int, device: torch.device, arguments: Sequence[str]
) -> Iterator[None]:
    """Join a launcher's team, or start one of `processes`."""
    with ExitStack() as stack:
        if processes > 1 and not dist.is_initialized():
            store = None
            if not launched():
                store = stack.enter_context(helpers(processes, arguments))
            elif MEETING in os.environ:
                store = FileStore(os.environ[MEETING], processes)
                store.set(str(rank()), "ready")
            dist.init_process_group(
                "nccl" if device.type == "cuda" else "gloo",
                timeout=timedelta(hours=2),
                world_size=processes,
                rank=rank(),
                store=store,
            )
            # A launcher's team can meet only once, so it stays for the next run.
            (atexit.register if launched() else stack.callback)(
                dist.destroy_process_group
            )
        yield
