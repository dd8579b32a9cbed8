"""CUDA's rules of mixed precision, for the stand-in to apply to CPU tensors."""

import re
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

RECURRENT = {"gru", "lstm"}


class Refused(RuntimeError):
    """The real device would have raised an error here."""


def cast(value, dtype):
    """As autocast does: every float but a double, however deep it lies."""
    if isinstance(value, Tensor):
        eligible = value.is_floating_point() and value.dtype != torch.float64
        return value.to(dtype) if eligible else value
    if isinstance(value, dict):
        return {key: cast(part, dtype) for key, part in value.items()}
    if type(value) in (list, tuple):
        return type(value)(cast(part, dtype) for part in value)
    return value


@cache
def autocast_rules():
    """CUDA's rule for each function, from the lists in torch's own C++ header."""
    header = Path(torch.__file__).parent / "include/ATen/autocast_mode.h"
    lists = re.findall(
        r"#define AT_FORALL_(\w+)\(_\)((?:.*\\\n)*.*)",
        header.read_text(encoding="utf-8"),
    )
    rules = {
        name: rule
        for rule, body in lists
        for name in re.findall(r"_\((\w+)[,)]", body)
    }
    # These reach a listed function only inside C++, where we cannot see.
    return rules | {
        "__matmul__": rules["matmul"],
        "cross_entropy_loss": rules["nll_loss"],
        "nll_loss_nd": rules["nll_loss"],
        "norm": "FP32",
        "square": rules["pow"],
    }


def autocast_type(name, tensors):
    """The type to which CUDA's autocast brings a call's arguments, if any."""
    low, rule = torch.get_autocast_dtype("cuda"), autocast_rules().get(name)
    if name in RECURRENT:
        return torch.float16  # cuDNN's, whatever type was asked for
    if rule is None:
        return None
    if rule != "PROMOTE":
        return low if rule == "LOWER_PRECISION_FP" else torch.float32
    widest = low
    for x in tensors:
        if x.dtype == torch.float32:
            widest = x.dtype
        elif x.dtype.itemsize == 2 and widest not in (x.dtype, torch.float32):
            raise Refused(f"{name}: autocast to {low} cannot take {x.dtype}")
    return widest
