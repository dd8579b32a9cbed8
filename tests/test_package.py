"""The wheel, installed and used far from the checkout."""

import json
import os
import shutil
import zipfile

import pytest
from support import ROOT, TINY, options, shell

from tsl_nb.videos.toys import toy_model, toy_video

pytestmark = pytest.mark.slow


def pip(*arguments):
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    done = shell("python", "-m", "pip", *arguments, *offline)
    assert done.returncode == 0, done.stderr


def files_of(package):
    every = (p for p in package.rglob("*") if "__pycache__" not in p.parts)
    return {
        p.relative_to(package.parent).as_posix() for p in every if p.is_file()
    }


def test_the_wheel_searches_a_video_and_trains_a_table(dataset, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    source.mkdir()
    for name in ("tsl_nb", "tools", "pyproject.toml", "README.md", "LICENSE"):
        (ROOT / name).copy_into(source)
    pip("wheel", "--wheel-dir", tmp_path, source)
    shutil.rmtree(source)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        held = {
            name for name in archive.namelist() if ".dist-info/" not in name
        }
    assert held == files_of(ROOT / "tsl_nb")  # pages and scripts too; no tools
    pip("install", "--target", site, wheel)

    def installed(*arguments):
        env = os.environ | {"PYTHONPATH": str(site)}
        done = shell("python", *arguments, cwd=tmp_path, env=env)
        assert done.returncode == 0, done.stderr
        return done.stdout

    where = installed("-c", "import tsl_nb; print(tsl_nb.__file__)")
    assert where.startswith(str(site))

    toy_video(tmp_path / "film.mp4")
    how = ["--extractor", toy_model(tmp_path / "model"), "--html", "a.html"]
    line = installed(
        site / "bin/tsl", "locate", "film.mp4", "the bar", "--json", *how
    )
    assert json.loads(line)["vid"] == "film"
    assert "<video" in (tmp_path / "a.html").read_text("utf-8")

    (tmp_path / "mine.toml").write_text('[[rows]]\nname = "only"')
    given = options(TINY | {"dataset": dataset, "seeds": 1})
    assert "sentence only" in installed(
        site / "bin/tsl", "table", "mine.toml", *given
    )
    assert len(list(tmp_path.glob("runs/tables/runs/*/metrics.json"))) == 1
