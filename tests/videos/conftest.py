"""A real browser, a JupyterLab of our own, and a folder to search."""

import json
import os
import secrets
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import pytest
from colours import see_colours, write_colours
from playwright.sync_api import expect, sync_playwright
from support import BIN, CHROMIUM

from tsl_nb.videos.toys import toy_model

expect.set_options(timeout=90_000)


@pytest.fixture(scope="session")
def colour_model(tmp_path_factory):
    """Its own weights keep its features apart from other models' in the cache."""
    return toy_model(tmp_path_factory.mktemp("colours"), seed=77)


@pytest.fixture
def colours(colour_model, monkeypatch):
    """An extractor that knows colours."""
    see_colours(monkeypatch)
    return colour_model


@pytest.fixture
def footage(tmp_path):
    """Red comes seven times in one film, and green once in another."""
    folder = tmp_path / "footage"
    visits = [("black", 4), ("red", 3)] * 7
    write_colours(folder / "visits.mp4", *visits, ("black", 2))
    acts = ("blue", 5), ("green", 4), ("blue", 3)
    write_colours(folder / "day 2/garden.mp4", *acts)
    return folder


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def new_page(browser):
    def new_page():
        page = browser.new_page(viewport={"width": 1100, "height": 1300})
        page.set_default_timeout(90_000)
        return page

    return new_page


@pytest.fixture
def page(new_page, tmp_path):
    page = new_page()
    yield page
    page.screenshot(path=tmp_path / "screenshot.png")
    assert page.evaluate("window.ran") is None
    page.close()


class Server(NamedTuple):
    root: Path  # the folder that it serves
    address: str  # with `{}` for a notebook


@pytest.fixture(scope="module")
def jupyterlab(tmp_path_factory, cache):
    root, token = tmp_path_factory.mktemp("lab"), secrets.token_hex()
    home = root / ".jupyter"
    names = ["JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR"]
    env = (
        os.environ | dict.fromkeys(names, str(home)) | {"JUPYTER_TOKEN": token}
    )
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--LabApp.expose_app_in_browser=True",
        "--LabApp.news_url=None",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    server = subprocess.Popen(
        [BIN / "jupyter-lab", *options], cwd=root, env=env
    )
    try:
        while not any(f.read_text() for f in home.glob("jpserver-*.json")):
            assert server.poll() is None
            time.sleep(0.2)
        url = json.loads(next(home.glob("jpserver-*.json")).read_text())["url"]
        yield Server(root, url + "lab/tree/{}?token=" + token)
    finally:
        server.terminate()
        server.wait()
