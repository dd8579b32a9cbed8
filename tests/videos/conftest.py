"""A real browser, and a JupyterLab of our own."""

import json
import os
import secrets
import subprocess
import time

import pytest
from playwright.sync_api import expect, sync_playwright
from support import BIN, CHROMIUM

expect.set_options(timeout=90_000)


@pytest.fixture
def page(tmp_path):
    if not CHROMIUM:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": 1100, "height": 1300})
        page.set_default_timeout(90_000)
        yield page
        page.screenshot(path=tmp_path / "screenshot.png")
        assert page.evaluate("window.ran") is None
        browser.close()


@pytest.fixture
def lab(tmp_path):
    """The address of a JupyterLab of our own, with `{}` for a notebook."""
    home, token = tmp_path / ".jupyter", secrets.token_hex()
    names = ["JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR"]
    env = (
        os.environ | dict.fromkeys(names, str(home)) | {"JUPYTER_TOKEN": token}
    )
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--LabApp.news_url=None",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    server = subprocess.Popen(
        [BIN / "jupyter-lab", *options], cwd=tmp_path, env=env
    )
    try:
        while not any(f.read_text() for f in home.glob("jpserver-*.json")):
            assert server.poll() is None
            time.sleep(0.2)
        url = json.loads(next(home.glob("jpserver-*.json")).read_text())["url"]
        yield url + "lab/tree/{}?token=" + token
    finally:
        server.terminate()
        server.wait()
