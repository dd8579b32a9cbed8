"""A copy of an image tower that suits its device.

Nearly all of a tower's time goes into its linear layers. A device that
multiplies 16-bit numbers in hardware gets weights that are held in 16 bits.
Any other x86 processor gets float32 weights that are laid out once for oneDNN,
the library of kernels inside torch. Nothing is converted ahead or stored.
"""

from copy import deepcopy
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn


@cache
def fastest_dtype(device: torch.device) -> torch.dtype:
    """The kind of number that a device multiplies fastest."""
    if device.type == "cpu":
        has_bfloat16 = torch.cpu._is_avx512_bf16_supported()
        return torch.bfloat16 if has_bfloat16 else torch.float32
    if device.type == "cuda" and torch.cuda.is_bf16_supported(False):
        return torch.bfloat16
    return torch.float16


def has_onednn() -> bool:
    """Whether oneDNN has float32 kernels for this processor."""
    return bool(
        torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    )


class PackedLinear(nn.Module):
    """A frozen linear layer, by the two calls that torch.compile makes of it."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = (
            layer.weight,
            layer.bias,
        )  # models look at them
        self.packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight)
        self.then: tuple[str, list[float], str] = ("none", [], "")

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(
            x, self.packed, self.bias, *self.then
        )


def fuse_activations(model: nn.Module) -> None:
    """Let the kernel apply SigLIP's GELU, while the products are at hand."""
    module: Any
    for module in model.modules():
        if (
            type(module).__name__ in ("SiglipMLP", "Siglip2MLP")
            and isinstance(module.fc1, PackedLinear)
            and module.config.hidden_act == "gelu_pytorch_tanh"
        ):
            module.fc1.then = ("gelu", [], "tanh")
            module.activation_fn = nn.Identity()


def for_images(model: nn.Module, dtype: torch.dtype) -> nn.Module:
    """The model with a faster image tower. The original stays as it is."""
    text = getattr(model, "text_model", nn.Identity())
    # `deepcopy` takes what its memo holds in place of a copy.
    memo: dict[int, Any] = {id(text): text}
    for weight in set(model.parameters()) - set(text.parameters()):
        memo[id(weight)] = nn.Parameter(weight.to(dtype), requires_grad=False)
    if dtype == torch.float32 and has_onednn():
        for layer in set(model.modules()) - set(text.modules()):
            if type(layer) is nn.Linear:
                memo[id(layer)] = PackedLinear(layer)
    copy = deepcopy(model, memo)
    fuse_activations(copy)
    return copy
