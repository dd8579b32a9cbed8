import pytest

from tsl_nb.data.syntax import Definition, Library

FILES = {
    "model.py": '''
import torch.nn.functional as F
from .parts import RATE, first as used, second

class Settings(Base):
    width: int = Field(4, description="of the model")

@dataclass
class Model(Settings):
    """A model."""
    depth: int = 2

    def forward(self, x: int) -> int:
        from tsl_nb import late
        if not x:
            raise ValueError("no x")
        say("going forward")
        y = used(x) * RATE["a"] + second(x)  # the core
        return F.relu(y) + late.shift()

def unused():
    return 1
''',
    "parts.py": """
import torch
from .starred import *
RATE = {"a": 1}
RATE["a"] += 2
torch.manual_seed(0)

def first(x):
    return x + 3 + OFFSET

def second(x):
    return x + 4

def third(x):
    return x + 5
""",
    "late.py": "def shift():\n    return 6\n",
    "starred.py": "OFFSET = 8",
    "__init__.py": "",
}


@pytest.fixture
def stamp(tmp_path):
    def after(*edits, stop_at=()):
        for old, _ in edits:
            assert old in "".join(FILES.values())
        for name, text in FILES.items():
            for edit in edits:
                text = text.replace(*edit)
            (tmp_path / name).write_text(text)
        roots = [Definition("tsl_nb.model", "Model")]
        return Library(tmp_path).stamp(roots, stop_at)

    return after


@pytest.mark.parametrize(
    "edit",
    [
        ("# the core", "# another comment"),
        ('"""A model."""', ""),
        ("x: int) -> int", "x) -> float"),
        ("y = used", "y: float = used"),
        ("depth: int", "depth: float"),
        ("x + 3", "(x\n  +3)"),
        ('description="of the model"', 'description="how wide"'),
        ('"no x"', 'f"{x} is wrong"'),
        ('say("going forward")', ""),
        ("return 1", "return 7"),
        ("x + 5", "x + 7"),
        ("from .parts import", "from tsl_nb.parts import third,"),
    ],
    ids=lambda edit: edit[0],
)
def test_an_edit_that_changes_no_result_keeps_the_stamp(stamp, edit):
    assert stamp(edit) == stamp()


def test_a_definition_may_move_to_another_module(stamp):
    second = "def second(x):\n    return x + 4\n"
    moved = [
        (second, ""),
        (", second", ""),
        ("def unused", second + "def unused"),
    ]
    assert stamp(*moved) == stamp()


@pytest.mark.parametrize(
    "edit",
    [
        ("x + 3", "x + 7"),
        ("Field(4", "Field(7"),
        ("depth: int = 2", "depth = 2"),
        ("+= 2", "+= 7"),
        ("manual_seed(0)", "manual_seed(7)"),
        ("return 6", "return 7"),
        ("torch.nn.functional as", "torch as"),
        ("first as used, second", "second as used, first as second"),
        ("if not x", "if x"),
        ("OFFSET = 8", "OFFSET = 7"),
    ],
    ids=lambda edit: edit[0],
)
def test_an_edit_that_can_change_a_result_changes_it(stamp, edit):
    assert stamp(edit) != stamp()


def test_it_stops_at_a_name_or_a_module(stamp):
    stop_at = {"first", "tsl_nb.late"}
    edits = ("x + 3", "x + 7"), ("return 6", "return 7")
    assert stamp(*edits, stop_at=stop_at) == stamp(stop_at=stop_at)
