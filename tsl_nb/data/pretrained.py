"""Loading the parts of a pretrained model, and telling one model from another."""

import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any

import torch

from tsl_nb.base.errors import InputError, needs
from tsl_nb.data.places import is_place


def has_vocabulary(tokenizer: Any) -> bool:
    """Given only a model's config, transformers makes up an empty tokenizer."""
    return len(tokenizer) - len(tokenizer.added_tokens_decoder) > 1


def load_part(kind: str, name: str, **options: Any) -> Any:
    """A model, tokenizer or image processor, by transformers' `Auto` class.

    A copy that was downloaded before is used without asking the network.
    """
    if is_place(name) and not Path(name).is_dir():
        raise InputError(
            f"{name}: cannot be loaded: there is no such folder. If the model "
            "has moved, give its new place as extractor or text_encoder"
        )
    transformers = needs("transformers")
    transformers.logging.set_verbosity_error()
    load = getattr(transformers, kind).from_pretrained
    bars = transformers.logging  # a download deserves one
    for local in (True, False):
        (bars.disable_progress_bar if local else bars.enable_progress_bar)()
        try:
            part = load(
                name,
                local_files_only=local,
                trust_remote_code=False,
                **options,
            )
        except Exception as error:  # hub, network and files each have kinds
            cause = " ".join(str(error).split())[:200]
            continue
        if kind != "AutoTokenizer" or has_vocabulary(part):
            return part
        cause = "its tokenizer's files are missing"
    raise InputError(
        f"{name}: cannot be loaded, as a folder or from the hub: {cause}"
    )


def fingerprint_of(model: torch.nn.Module, absent: Collection[str]) -> str:
    """A checksum of some of each weight, whatever their names and order.

    Weights that were `absent` from the files are random, and do not count.
    """
    parts = sorted(
        weight.detach().flatten()[:64].numpy().tobytes()
        for name, weight in model.named_parameters()
        if name not in absent
    )
    return f"{zlib.crc32(b''.join(parts)):08x}"
