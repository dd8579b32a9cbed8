"""The device of this process, and how the processes of a team hear each other."""

import os

import torch
import torch.distributed as dist

from tsl_nb.base.errors import InputError


def team_size() -> int:
    """How many processes train together."""
    return dist.get_world_size() if dist.is_initialized() else 1


def pick_device(name: str) -> torch.device:
    """The device that a `device` setting means for this process."""
    if name not in ("auto", "cpu", "cuda"):
        raise InputError(f"device {name!r} is not one of auto, cpu, cuda")
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("device is cuda, but torch finds no GPU")
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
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
