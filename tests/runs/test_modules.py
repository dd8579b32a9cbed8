"""A user's own model, in the user's own file."""

import json
import shutil
import sys

import pytest
import torch
from support import TINY, edit_json, options, tsl

from tsl_nb import InputError, Localizer, train
from tsl_nb.runs import modules
from tsl_nb.runs.folders import open_run, read_settings
from tsl_nb.runs.modules import load_modules
from tsl_nb.runs.settings import configure
from tsl_nb.runs.stamps import code_stamp
from tsl_nb.tables.run import run_table
from tsl_nb.training.register import MODELS

DOT = '''
"""A model."""
from pathlib import Path

import torch
import torch.nn.functional as F

from tsl_nb import register
from tsl_nb.apgn.proposals import even_over
from tsl_nb.encoders.interface import Model, ModelSettings, Ranked
from tsl_nb.encoders.sentence import SentenceEncoder
from tsl_nb.encoders.video import VideoEncoder
from tsl_nb.mhst.ranking import all_spans, excess_mass

Path("ran").touch()

class DotSettings(ModelSettings):
    spread: float = 2  # a name that the recipe has too
    sizes: tuple[int, ...] = (1, 2)

@register("dot", DotSettings)
class Dot(Model):
    label = "span"

    def __init__(self, s, inputs):
        super().__init__()
        self.video = VideoEncoder(s, inputs.feature_width)
        self.sentence = SentenceEncoder(s, inputs)
        self.unsaved = s.spread * torch.rand(s.width)

    def forward(self, batch):
        from parts import product

        key = self.sentence(batch.words).whole * self.unsaved
        return product(self.video(batch.clips)[batch.video], key)

    def losses(self, batch):
        target = even_over(batch.span, batch.clips.shape[1])
        return {"clips": F.cross_entropy(self(batch), target)}

    def rank(self, batch):
        spans = all_spans(logits := self(batch))
        scores = excess_mass(logits, spans)
        return Ranked.of(spans.float(), scores, scores.isfinite())

if __name__ == "__main__":
    print(1)
'''
PARTS = "def product(x, key):\n    return (x * key[:, None]).sum(2) / 4\n"
TABLE = '[[rows]]\nname = "Dot"\nsettings = { model = "dot", sizes = [3] }\n'


def forget():
    """As in a new process."""
    MODELS.clear()
    MODELS.update(modules.BUILT_IN)
    modules.LOADED.clear()


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def file(tmp_path, monkeypatch):
    (folder := tmp_path / "my models").mkdir()
    (folder / "parts.py").write_text(PARTS)
    (folder / "dot.py").write_text(DOT)
    (tmp_path / "t.toml").write_text(TABLE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield folder / "dot.py"
    forget()


def stamp(module):
    load_modules(module)
    return code_stamp(configure({"model": "dot"}))


def test_it_trains_and_answers_only_when_named(file, dataset, tmp_path, capfd):
    given = options(TINY | {"dataset": dataset, "sizes": "[3, 4]"})
    assert "dot, test" in tsl(
        "train", "--module", file, "--run-dir=run", *given
    )
    config = open_run("run").config
    assert (config.spread, config.sizes, config.crop) == (2, (3, 4), 0.3)

    forget()
    (tmp_path / "ran").unlink()
    for name in ("dot.py", "parts.py"):
        shutil.copy(file.with_name(name), "run")
    ask = "run", dataset / "test.json", "--features", dataset / "features"
    with pytest.raises(SystemExit, match=r"runs no code.*--module FILE\.py"):
        tsl("predict", *ask)
    assert read_settings(tmp_path / "run")["sizes"] == [3, 4]
    assert not (tmp_path / "ran").exists()

    def best(text):
        lines = map(json.loads, text.splitlines())
        return torch.tensor([x["pred_relevant_windows"][0] for x in lines])

    torch.testing.assert_close(
        best(tsl("predict", *ask, "--module", file)),
        best((tmp_path / "run/predictions.jsonl").read_text()),
    )
    assert "edited" not in capfd.readouterr().err
    edit(file, "s.spread *", "s.spread +")
    Localizer.load("run", module=file)
    assert "has been edited since" in capfd.readouterr().err
    edit(file, "self.video", "self.film")
    with pytest.raises(InputError, match=r"does not fit dot .*Missing key"):
        Localizer.load("run", module=file)


@pytest.mark.parametrize("key", ["model", "module"])
def test_a_run_cannot_name_code(file, folder, tmp_path, key):
    named = {key: str(file)}
    edit_json(folder / "config.json", lambda c: c["settings"].update(named))
    with pytest.raises(InputError, match=r"config\.json"):
        Localizer.load(folder)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "text",
    [
        'module = "my models/dot.py"\n' + TABLE,
        'settings = { module = "my models/dot.py" }\n' + TABLE,
        TABLE.replace("sizes = [3]", 'module = "my models/dot.py"'),
        TABLE.replace('"dot"', '"my models/dot.py"'),
        TABLE,
    ],
)
def test_a_table_cannot_name_code(file, tmp_path, text):
    (tmp_path / "t.toml").write_text(text)
    with pytest.raises(InputError, match=r"--module FILE\.py"):
        run_table("t.toml", dry_run=True)
    assert not (tmp_path / "ran").exists()


def test_an_edit_changes_the_stamp_and_a_comment_does_not(file):
    stamps = [stamp(file)]
    edit(file, '"""A model."""', '"""Mine."""\n# new\n')
    edit(file, "print(1)", "print(2)")
    assert stamp(file) == stamps[0]
    edit(file, "= 2  #", "= 3  #")
    stamps.append(stamp(file))
    assert configure({"model": "dot"}).spread == 3
    edit(file.with_name("parts.py"), "/ 4", "/ 5")
    assert len({*stamps, stamp(file)}) == 3


def test_a_package_is_the_same_by_name_and_by_path(file, tmp_path):
    edit(file, "from parts", "from .parts")
    package = file.parent.rename(tmp_path / "lab_models")
    (package / "__init__.py").touch()
    assert stamp("lab_models.dot") == stamp(package / "dot.py")
    assert MODELS["dot"][1].__module__ == "lab_models.dot"


def test_a_file_replaces_no_module_of_its_name(file):
    usual = sys.modules["random"]
    assert load_modules(file.rename(file.with_name("random.py"))) == ["dot"]
    assert sys.modules["random"] is usual


def test_a_line_in_the_register_serves_too(file):
    edit(file, '@register("dot", DotSettings)\n', "")
    with file.open("a") as text:
        text.write(
            "from tsl_nb.running.config import MODELS, config_of\n"
            'MODELS["dot"] = config_of(DotSettings), Dot\n'
        )
    assert "\nsizes " in tsl("settings", "--module", file)


def test_a_subclass_gets_its_parents_recipes(file):
    file.write_text(
        "from tsl_nb import register\n"
        "from tsl_nb.apgn.model import APGN, ApgnSettings\n"
        '@register("mine", ApgnSettings)\nclass Mine(APGN): pass'
    )
    load_modules(file)
    for preset in ("compact", "paper"):
        ours, theirs = (
            configure({"model": name, "preset": preset}).model_dump()
            for name in ("mine", "apgn")
        )
        assert ours == theirs | {"model": "mine"}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            "class Dot(Model):",
            "class Dot(Model)",
            r"dot\.py, line 22: expected",
        ),
        ('Path("ran")', "Pth()", r"dot\.py, line 15: NameError"),
        ('"dot"', '"apgn"', "apgn is taken"),
        ('"dot"', '"../dot"', "a model's name"),
        ("def rank", "def rnak", "lacks rank"),
        ('label = "span"', "", "needs label"),
        ("spread: float", "seeds: float", "no setting may be called seeds"),
        ("spread: float = 2", "spread: float", "spread needs a value"),
        ('@register("dot", DotSettings)', "", "registers no model"),
        (
            "    print(1)",
            "    pass\nimport tsl_nb\ntsl_nb.train()",
            "__main__",
        ),
    ],
)
def test_a_mistake_in_a_module_is_named(file, old, new, cause):
    edit(file, old, new)
    with pytest.raises(InputError, match=cause):
        train(module=file)


def test_two_modules_cannot_share_a_name(file):
    other = file.copy(file.with_name("other.py"))
    with pytest.raises(InputError, match="both register dot"):
        load_modules([file, other])


def test_a_notebooks_model_is_refused_where_other_processes_need_it(file):
    exec(DOT, {"__name__": "cell"})
    with pytest.raises(InputError, match=r"Put it in a \.py file"):
        train(model="dot", processes=2)
    with pytest.raises(InputError, match=r"Put it in a \.py file"):
        run_table("t.toml")


@pytest.mark.slow
def test_it_joins_a_table_in_two_processes(file, dataset, tmp_path):
    given = TINY | {"dataset": dataset, "processes": 2, "seeds": 1}
    outcome = run_table("t.toml", module=file, **given)
    assert outcome.values("Dot", "mIoU") and not outcome.failures
    (report,) = tmp_path.glob("runs/tables/runs/*.ipynb")
    assert str(tmp_path) not in report.read_text()
    given["dry_run"] = True
    assert run_table("t.toml", module=file, **given).endswith("train: 0")
    edit(file.with_name("parts.py"), "/ 4", "/ 5")
    assert run_table("t.toml", module=file, **given).endswith("train: 1")
