"""Keeps the tests away from the user's cache, and gives them small data."""

import os
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")  # pytest runs two processes
os.environ.setdefault("TSL_DEVICE", "cpu")  # only a CPU repeats exactly

import pytest
from hypothesis import settings
from support import TINY, write_dataset

from tools.site.executing import notebook_pool
from tsl_nb import train

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None
)
settings.load_profile("seeded")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Start each worker's half on a chapter that trains one of the lab models.

    The other chapters go last, so that none of them waits for a model.
    """
    items.sort(key=lambda item: "test_notebook_runs" in item.name)
    for half, chapter in enumerate(["04_scenes", "14_relevance"]):
        for item in [i for i in items if i.name.endswith(f"[{chapter}]")]:
            place = half * (len(items) // 2)
            items.insert(place, items.pop(items.index(item)))


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory, worker_id):
    """One cache for all workers, so that each lab model is trained once."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "cache"
    folder = Path(os.environ.get("TSL_TEST_CACHE", folder))
    os.environ["TSL_CACHE"] = str(folder)
    os.environ["XDG_STATE_HOME"] = str(folder.with_name("state"))
    return folder


@pytest.fixture(scope="session")
def pool(cache):
    """A process in which to run notebooks."""
    with notebook_pool(1) as pool:
        yield pool


@pytest.fixture
def dataset(tmp_path):
    return write_dataset(tmp_path / "data")


@pytest.fixture(scope="session")
def trained(tmp_path_factory, cache):
    """A finished run and its data set. Tests must not change either."""
    root = tmp_path_factory.mktemp("trained")
    data = write_dataset(root / "data")
    return train(root / "run", dataset=data, **TINY), data
