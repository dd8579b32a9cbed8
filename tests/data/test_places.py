"""Stored paths lead back to their files, and tell nobody who the user is."""

from pathlib import Path

import pytest
from support import posix

from tsl_nb.data.places import is_place, located, portable, without_places


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A machine on which Zelda has a home and a scratch disk."""
    for folder in ("home/zelda/project", "scratch/zelda/my data"):
        (tmp_path / folder).mkdir(parents=True)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home/zelda"))
    monkeypatch.setenv("LOGNAME", "zelda")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.chdir(tmp_path / "home/zelda/project")
    return tmp_path


@pytest.mark.parametrize(
    ("path", "base", "start", "end"),
    [
        ("home/zelda/p/data", "home/zelda/p/runs/a", "../../data", ""),
        ("home/zelda/p/shapes", "home/zelda/p", "./shapes", ""),
        ("home/zelda/p/..data", "home/zelda/p", "./..data", ""),
        ("home/zelda/p", "home/zelda/p", ".", ""),
        ("home/zelda/data", "scratch/zelda/run", "~/data", ""),
        ("home/zelda", "scratch/zelda/run", "~/.", ""),
        ("scratch/zelda/data", "home/zelda/run", "@", "/data"),
        ("scratch/zelda", "home/zelda/run", "@", "/user"),
        ("scratch/Zelda_2/data", "home/zelda/run", "@", "/data"),
        ("home/link/data", "scratch/zelda/run", "@", "/data"),
        ("/elsewhere/a/data", "home/zelda/run", "@", "/data"),
    ],
)
def test_a_name_leads_back_and_names_nobody(root, path, base, start, end):
    name = portable(root / path, root / base)
    assert name.startswith(start) and name.endswith(end) and is_place(name)
    assert not any(x in name.lower() for x in ("zelda", "link", "elsewhere"))
    assert located(name, root / base) == root / path


@posix
def test_a_link_in_the_project_is_named_and_not_its_target(root):
    Path("data").symlink_to(root / "scratch/zelda/my data")
    assert portable("data/x", Path("runs/a")) == "../../data/x"


@posix
def test_a_run_behind_a_link_still_finds_its_data(root):
    Path("runs").symlink_to(root / "scratch/zelda")
    name = portable("data", Path("runs/a"))
    assert located(name, Path("runs/a")) == Path.cwd() / "data"


def test_old_and_foreign_names_stay(root):
    assert located("/old/data", root) == Path("/old/data")
    assert located("@0123abcd/data", root) == Path("@0123abcd/data")
    assert not any(map(is_place, ["shapes", "google/siglip", "c3d"]))


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("{}/home/zelda/project/a.csv, line 2: bad", "a.csv, line 2: bad"),
        ("in {}/home/zelda/b/run.", "in ../b/run."),
        ("({}/scratch/zelda/my data/a.csv; b)", "(.../a.csv; b)"),
        ("'{}/scratch/zelda' and/or 3/4", "'.../user' and/or 3/4"),
        ("from ../../../scratch/zelda/absent/x", "from .../x"),
        ("see https://a.org/b, 1 / 2", "see https://a.org/b, 1 / 2"),
        ("~nobody-here/x ~absent/x /a\0b", "~nobody-here/x ... ..."),
    ],
)
def test_paths_in_messages(root, message, expected):
    assert without_places(message.format(root)) == expected
    assert without_places(expected) == expected
