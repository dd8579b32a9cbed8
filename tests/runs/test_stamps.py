import ast
import copy

import pytest

from tsl_nb.data.syntax import LOADED, PACKAGE, Library
from tsl_nb.runs.settings import configure
from tsl_nb.runs.stamps import NOT_TRAINING, UNTRAINED_SEARCH, code_stamp
from tsl_nb.training.register import MODELS


def changes(place, **settings):
    """Whether it matters to a run if all code in a module or package changes."""

    def essence(of):
        tree, names = LOADED.essence(of)
        is_edited = f"{of.module}.".startswith(f"tsl_nb.{place}.")
        return tree and tree + "edited" * is_edited, names

    edited, config = copy.copy(LOADED), configure(settings)
    edited.essence = essence
    assert LOADED.module(f"tsl_nb.{place}")
    return code_stamp(config, edited) != code_stamp(config)


@pytest.mark.parametrize(
    "place",
    [
        *("apgn.losses", "encoders.gru", "task.batches", "task.metrics"),
        *("task.blind", "data.windows", "data.words", "data.glove"),
        *("training.loop", "training.predictor", "runs.train", "runs.scoring"),
    ],
)
def test_the_model_and_the_training_path_count(place):
    assert changes(place, model="apgn")


@pytest.mark.parametrize(
    "place",
    [
        *("mhst", "baselines", "running", "videos", "tables", "speed", "book"),
        *("training.recipes", "data.annotations", "data.cache", "base.style"),
    ],
)
def test_other_models_and_other_code_do_not(place):
    assert not changes(place, model="apgn")


def test_a_model_counts_the_parts_that_it_borrows():
    assert changes("apgn.head", model="cmin")
    assert not changes("apgn.model", model="cmin")
    assert not changes("apgn", model="mhst")
    assert changes("mhst.tree", model="apgn", trust=0.5)


def test_what_is_left_out_exists():
    sources = "".join(p.read_text("utf-8") for p in PACKAGE.rglob("*.py"))
    for name in {*NOT_TRAINING, UNTRAINED_SEARCH}:
        is_defined = f"\ndef {name}(" in sources or f"\n{name}:" in sources
        assert is_defined or LOADED.module(name), name


@pytest.mark.slow
def test_a_copy_with_no_comments_and_other_formatting_is_the_same(tmp_path):
    for path in PACKAGE.rglob("*.py"):
        other = tmp_path / path.relative_to(PACKAGE)
        other.parent.mkdir(exist_ok=True)
        other.write_text(ast.unparse(ast.parse(path.read_bytes())), "utf-8")
    configs, library = (
        [configure({"model": m}) for m in MODELS],
        Library(tmp_path),
    )
    stamps = [code_stamp(config, library) for config in configs]
    assert stamps == [code_stamp(config) for config in configs]
    assert len(set(stamps)) == len(MODELS)


CELL = """
import torch
from pydantic import Field
from tsl_nb.encoders.interface import Model, ModelSettings
from tsl_nb.mhst.ranking import excess_mass
from tsl_nb.running.config import MODELS, config_of

SCALE = torch.arange(2000)

class DotSettings(ModelSettings):
    sharpness: float = Field(1, description="of the softmax")

@torch.no_grad()
def helper(x, by=2):
    return [y * by * SCALE for y in x if y in {"a", "b"}]

class Dot(Model):
    label = "span"

    def __init__(self, settings, inputs):
        super().__init__()

    def losses(self, batch):
        return helper(batch) + 1

    @staticmethod
    def rank(batch):
        return excess_mass(batch, 3)

MODELS["dot"] = config_of(DotSettings), Dot
"""


@pytest.fixture
def notebook(monkeypatch):
    """Runs a cell that registers a model, and gives the model's stamp."""
    monkeypatch.setitem(MODELS, "dot", None)

    def run(old="", new=""):
        assert old in CELL
        exec(CELL.replace(old, new), {"__name__": "__main__"})
        return code_stamp(configure({"model": "dot"}))

    return run


@pytest.mark.parametrize(
    "edit",
    [
        ("", ""),
        ("losses(self, batch):", 'losses(self, batch: int):\n        "Why."'),
        ("(Model):", '(Model):\n    "A model."\n\n    # new'),
        ("helper(batch) + 1", "(\nhelper(batch)\n+ 1)"),
        ("of the softmax", "in answering"),
    ],
)
def test_a_notebooks_model_keeps_its_stamp(notebook, edit):
    assert notebook(*edit) == notebook()


@pytest.mark.parametrize(
    "edit",
    [
        ("+ 1", "+ 2"),
        ("by=2", "by=3"),
        ("y * by", "y + by"),
        ("batch, 3", "batch, 4"),
        ('"span"', '"frame"'),
        ("arange(2000)", "arange(2000); SCALE[1000] = 0"),
    ],
)
def test_an_edit_to_a_notebooks_model_changes_it(notebook, edit):
    assert notebook(*edit) != notebook()


def test_a_notebooks_model_counts_what_it_imports(notebook):
    notebook()
    assert changes("mhst.ranking", model="dot")
    assert not changes("apgn", model="dot")
