"""Files of tensors that know when they are damaged.

A damaged weight does not crash a model; it makes it quietly wrong. So every
file carries a checksum, which also covers the text that the tensors belong to:
the vocabulary of a word table, or the history of a checkpoint.
"""

import zlib
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from tsl_nb.data.features import reading
from tsl_nb.data.files import atomic

type State = dict[str, Tensor]


def checksum(state: State, words: list[str]) -> str:
    total = zlib.crc32("\n".join(words).encode())
    for name in sorted(state):
        total = zlib.crc32(state[name].numpy().tobytes(), total)
    return str(total)


def write_tensors(
    path: Path, state: State, words: list[str], **notes: str
) -> None:
    """Save tensors, with a checksum that covers `words` too."""
    state = {
        name: tensor.detach().cpu().contiguous().clone()
        for name, tensor in state.items()
    }
    with atomic(path) as file:
        file.write(save(state, notes | {"checksum": checksum(state, words)}))


def read_tensors(path: Path) -> tuple[State, dict[str, str]]:
    """A file's tensors and its notes."""
    with reading(str(path)), safe_open(path, "pt") as file:
        names = file.keys()
        state = {name: file.get_tensor(name).clone() for name in names}
        return state, file.metadata() or {}
