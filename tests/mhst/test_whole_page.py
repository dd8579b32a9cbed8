"""The model on MHST's opening page is the library's, in the preset `paper`."""

from itertools import takewhile

import pytest
import torch
from support import ROOT
from torch.testing import assert_close

from tools.site.executing import read_cells
from tsl_nb.encoders.interface import Inputs
from tsl_nb.runs.settings import configure
from tsl_nb.task.batches import Batch
from tsl_nb.training.register import build_model

FEATURES, WORDS, SENTENCES = 7, 12, 6
# The start of a weight's name on the page, and in the library.
READER = "readers.0."
NAMES = {
    "encode.project.": READER + "video.project.",
    "encode.attention.in_proj_": READER + "video.attention.project.",
    "encode.attention.out_proj.": READER + "video.attention.merge.",
    "encode.norm.": READER + "video.attention.norm.",
    "encode.embed.0.weight": READER + "sentence.vectors.table",
    "encode.embed.1.": READER + "sentence.project.",
    "encode.gru.": READER + "sentence.gru.gru.",
    "W1.": READER + "matcher.for_clips.",
    "W2.": READER + "matcher.for_sentences.",
    "W3.": "merge.",
    "head.": "confidence.layer.",
    "gain": "confidence.gain",
}


@pytest.fixture(scope="module")
def page():
    """All that the page defines before it turns to the data."""
    cells = takewhile(
        lambda cell: not cell["source"].startswith("## The data"),
        read_cells(ROOT / "nbs/3_mhst/13_whole.ipynb"),
    )
    code = "\n".join(c["source"] for c in cells if c["cell_type"] == "code")
    assert "tsl_nb" not in code
    names = {"__name__": __name__}
    exec(code, names)
    return names


def in_library(name):
    (start,) = [start for start in NAMES if name.startswith(start)]
    return NAMES[start] + name.removeprefix(start)


@pytest.fixture(params=range(3))
def twins(page, request):
    """The page's model and the library's, with the same weights; and a batch."""
    torch.manual_seed(request.param)
    size = {"clips": page["T"], "width": page["D"], "heads": page["HEADS"]}
    config = configure({"model": "mhst", "preset": "paper"} | size)
    library = build_model(config, Inputs(FEATURES, WORDS)).double()
    for weight in library.parameters():  # so that none stays at 0 or 1
        weight.data += 0.03 * torch.randn_like(weight)
    # Relevances must differ widely, or nothing is pruned.
    library.get_parameter(in_library("W2.weight")).data *= 5
    plain, weights = (
        page["MHST"](FEATURES, WORDS).double(),
        library.state_dict(),
    )
    own = [name for name, _ in plain.named_parameters()]
    assert set(map(in_library, own)) == dict(library.named_parameters()).keys()
    plain.load_state_dict({name: weights[in_library(name)] for name in own})

    words = torch.randint(1, WORDS, (SENTENCES, SENTENCES)).tril()
    batch = Batch(
        torch.randn(SENTENCES, page["T"], FEATURES).double(),
        torch.arange(SENTENCES),
        words,
        frame=page["T"] * torch.rand(SENTENCES),
        negatives=words.roll(1, dims=0),
    )
    return plain, library, batch


@pytest.mark.parametrize("slope", [-1, 1], ids=["first", "last"])
def test_the_losses_and_gradients_are_the_same(
    page, twins, slope, monkeypatch
):
    def ramp(shape, **_):
        """Makes both draw the same negative for Eq. 9."""
        return (
            (slope * torch.linspace(-1, 1, shape[-1])).sigmoid().expand(shape)
        )

    monkeypatch.setattr(torch, "rand", ramp)
    plain, library, batch = twins
    ours = page["losses"](plain, batch.clips, batch.words, batch.frame.long())
    theirs = library.losses(batch)
    assert_close(ours, theirs)
    (sum(ours.values()) + sum(theirs.values())).backward()
    for name, weight in plain.named_parameters():
        assert_close(weight.grad, library.get_parameter(in_library(name)).grad)


def test_the_answers_are_the_same(page, twins):
    plain, library, batch = twins
    ranked = library.rank(batch)
    found = page["answers"](plain, batch.clips, batch.words)
    assert found.tolist() == ranked.spans[:, 0].tolist()

    trees, *_, alive, _, confidence = plain(batch.clips, batch.words)
    for scores, ours, real in zip(ranked.scores, confidence, alive):
        ours = ours[real].sigmoid().sort(descending=True).values
        assert_close(ours, scores[scores >= 0])
    # More nodes than a plain binary tree has: pruned parts have merged again.
    assert max(map(len, trees)) > 2 * page["T"] - 1
