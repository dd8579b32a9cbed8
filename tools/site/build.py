"""Runs every notebook, writes each as a page, and hands the pages to Quarto.

The pages go into a temporary folder, with the students' labs and one copy of
plotly. Equations become MathML, which browsers draw themselves, so the site asks
for nothing outside itself. `_quarto.yml` has the sidebar.
"""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from plotly.offline import get_plotlyjs

from tools.site.executing import execute, notebook_pool, notebooks
from tools.site.pages import page, raw
from tsl_nb.base.errors import InputError
from tsl_nb.book.labs import write_labs
from tsl_nb.data.files import read_text
from tsl_nb.data.workspace import progress


def find_quarto() -> list[str]:
    """The command that runs Quarto: the variable QUARTO, or else `quarto`."""
    command = shlex.split(os.environ.get("QUARTO") or "quarto")
    if not shutil.which(command[0]):
        raise InputError(
            "the site needs Quarto. Get it from quarto.org/docs/get-started or from "
            "conda-forge, and put it on the PATH or name its command in QUARTO"
        )
    return command


def trainers_first(paths: list[Path]) -> list[Path]:
    """The first chapter to ask for each lab model goes first, so that none waits for another."""
    first: dict[str, Path] = {}
    for path in paths:
        for call in re.findall(
            r'lab_(?:run|example)\(\\"[\w-]+\\"[,)]', read_text(path)
        ):
            first.setdefault(call, path)
    return list(dict.fromkeys([*first.values(), *paths]))


def stage(root: Path, folder: Path) -> None:
    """Fill `folder` with all that Quarto needs."""
    book = root / "nbs"
    paths = [book / "index.ipynb", *notebooks(book)]
    with notebook_pool(min(os.cpu_count() or 1, 8)) as pool:
        running = {
            path: pool.submit(execute, path) for path in trainers_first(paths)
        }
        try:
            for path in progress(running, "running notebooks", len(paths)):
                text = page(running[path].result(), paths.index(path))
                name = path.relative_to(book).with_suffix(".md")
                if 'class="plot"' in text:
                    up = "../" * (len(name.parts) - 1)
                    scripts = (
                        f'<script defer src="{up}{s}.js"></script>'
                        for s in ("plotly", "draw")
                    )
                    text += "\n" + raw("".join(scripts))
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).write_text(text, encoding="utf-8")
        finally:
            pool.shutdown(cancel_futures=True)
    (folder / "plotly.js").write_text(get_plotlyjs(), encoding="utf-8")
    Path(__file__).with_name("draw.js").copy_into(folder)
    for file in ("_quarto.yml", "site.scss", "LICENSE"):
        (root / file).copy_into(folder)


def build_site(root: Path) -> Path:
    """Build the site of a checkout into its `_docs`."""
    quarto, root = find_quarto(), root.absolute()
    with tempfile.TemporaryDirectory() as temporary:
        stage(root, folder := Path(temporary))
        write_labs(root / "nbs/_labs", folder / "labs")
        render(quarto, folder)
        shutil.rmtree(root / "_docs", ignore_errors=True)
        (folder / "_docs").move_into(root)
    return root / "_docs"


def render(quarto: list[str], folder: Path) -> None:
    """Run Quarto. A warning, such as an equation that it cannot read, is a failure."""
    done = subprocess.run(
        [*quarto, "render"], cwd=folder, capture_output=True, text=True
    )
    if done.returncode or "WARN" in done.stderr:
        said = [
            line
            for line in done.stderr.splitlines()
            if not re.search(r"\[ *\d+/\d+\]", line)
        ]
        raise InputError(f"Quarto: {' '.join(said)}")
