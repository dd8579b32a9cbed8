"""A copy of an image tower that suits its device.

Nearly all of a tower's time goes into its linear layers. A device that
multiplies 16-bit numbers in hardware gets weights that are held in 16 bits.
Nothing is converted ahead or stored.
"""

from copy import deepcopy
from functools import cache
from typing import Any

import torch
from torch import nn


@cache
def fastest_dtype(device: torch.device) -> torch.dtype:
    """The kind of number that a device multiplies fastest."""
    if device.type == "cpu":
        has_bfloat16 = torch.cpu._is_avx512_bf16_supported()
        return torch.bfloat16 if has_bfloat16 else torch.float32
    if device.type == "cuda" and torch.cuda.is_bf16_supported(False):
        return torch.bfloat16
    return torch.float16


def for_images(model: nn.Module, dtype: torch.dtype) -> nn.Module:
    """The model with its image tower in `dtype`. The original stays as it is."""
    text = getattr(model, "text_model", nn.Identity())
    # `deepcopy` takes what its memo holds in place of a copy.
    memo: dict[int, Any] = {id(text): text}
    for weight in set(model.parameters()) - set(text.parameters()):
        memo[id(weight)] = nn.Parameter(weight.to(dtype), requires_grad=False)
    return deepcopy(model, memo)
