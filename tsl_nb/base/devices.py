"""The device of this process, and how the processes of a team hear each other."""

import os

import torch
import torch.distributed as dist

from tsl_nb.base.errors import InputError


def team_size() -> int:
    """How many processes train together."""
    return dist.get_world_size() if dist.is_initialized() else 1


def best_device(processes: int) -> str:
    """What `auto` means. `TSL_DEVICE` decides it for a whole machine."""
    chosen = os.environ.get("TSL_DEVICE") or "auto"
    if chosen != "auto":
        return chosen
    if torch.cuda.is_available():
        return "cuda"
    # Processes cannot share gradients on mps.
    return "mps" if torch.mps.is_available() and processes == 1 else "cpu"


def pick_device(name: str, processes: int = 1) -> torch.device:
    """The device that a `device` setting means for one of `processes`."""
    setting = "TSL_DEVICE" if name == "auto" else "device"
    name = best_device(processes) if name == "auto" else name
    if name not in ("cpu", "cuda", "mps"):
        raise InputError(
            f"{setting} {name!r} is not one of auto, cpu, cuda, mps"
        )
    if not torch.get_device_module(name).is_available():
        raise InputError(f"{setting} is {name}, but torch finds no GPU")
    if name == "mps" and processes > 1:
        raise InputError(f"{setting} mps takes one process, not {processes}")
    if name != "cuda":
        return torch.device(name)
    if "LOCAL_RANK" in os.environ:  # its number on this machine
        index = int(os.environ["LOCAL_RANK"])
        have = torch.cuda.device_count()
        if index >= have:
            raise InputError(
                f"each process needs a GPU, and this machine has {have}"
            )
        torch.cuda.set_device(index)
    return torch.device("cuda")


def gather[Item](mine: Item) -> list[Item]:
    """Every process's value, in order of rank."""
    every = [mine] * team_size()
    if len(every) > 1:
        dist.all_gather_object(every, mine)
    return every
