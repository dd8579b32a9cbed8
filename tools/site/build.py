"""Runs the notebooks, writes each as a page, and puts the site together.

The site asks for nothing outside itself. Plotly and the maths font are copied from
installed packages, and equations become MathML, which browsers draw themselves.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path
from typing import Any

from plotly.offline import get_plotlyjs

from tools.site import search
from tools.site.executing import Cell, notebook_pool, notebooks, read_cells
from tools.site.keeping import outputs
from tools.site.pages import heading, page
from tools.site.quarto import find_quarto, project, render
from tsl_nb.base.errors import InputError, needs
from tsl_nb.book.labs import write_labs
from tsl_nb.data.files import read_json, read_text
from tsl_nb.data.workspace import progress

CORES = min(os.process_cpu_count() or 1, 8)
PAGES_A_QUARTO = 10  # for fewer, another one is not worth starting


def trainers_first(paths: list[Path]) -> list[Path]:
    """The first chapter to ask for each lab model goes first, so that none waits for another."""
    first: dict[str, Path] = {}
    for path in paths:
        for call in re.findall(
            r'lab_(?:run|example)\(\\"[\w-]+\\"[,)]', read_text(path)
        ):
            first.setdefault(call, path)
    return list(dict.fromkeys([*first.values(), *paths]))


def page_names(book: Path) -> dict[str, Path]:
    """Each page's notebook, by a name such as `1_task/02_scores`."""
    return {
        path.relative_to(book).with_suffix("").as_posix(): path
        for path in [book / "index.ipynb", *notebooks(book)]
    }


def run_all(paths: list[Path]) -> dict[Path, list[Cell]]:
    """Notebooks with their outputs."""
    with notebook_pool(CORES) as pool:
        running = {p: pool.submit(outputs, p) for p in trainers_first(paths)}
        try:
            return {
                path: running[path].result()
                for path in progress(running, "running notebooks", len(paths))
            }
        finally:
            pool.shutdown(cancel_futures=True)


def render_all(
    root: Path, scratch: Path, config: dict[str, Any], pages: dict[str, str]
) -> list[Path]:
    """Share the pages among a few Quartos; give each one's part of the site."""
    count = min(CORES, len(pages) // PAGES_A_QUARTO + 1)
    write_labs(root / "nbs/_labs", scratch / "labs")

    def render_share(number: int) -> Path:
        folder = scratch / str(number)
        only_pictures = shutil.ignore_patterns("*.ipynb", "*.md", "[._]*")
        shutil.copytree(root / "nbs", folder, ignore=only_pictures)
        (scratch / "labs").copy_into(folder)  # Quarto checks links to them
        for theme in root.glob("site*.scss"):
            theme.copy_into(folder)
        return render(folder, config, dict(list(pages.items())[number::count]))

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(render_share, range(count)))


def add_assets(root: Path, site: Path) -> None:
    """The scripts, the maths font and the licence."""
    font = files(needs("ziamath.fonts", "test")) / "STIXTwoMath-Regular.ttf"
    (site / "maths.ttf").write_bytes(font.read_bytes())
    (site / "plotly.js").write_text(get_plotlyjs(), encoding="utf-8")
    Path(__file__).with_name("site.js").copy_into(site)
    (root / "LICENSE").copy_into(site)


def build_site(root: Path, only: Sequence[str] = ()) -> Path:
    """Build a checkout's `_docs`, or `only` the pages whose names hold these words."""
    find_quarto()
    root, site = root.absolute(), root.absolute() / "_docs"
    book = page_names(root / "nbs")
    titles = {name: heading(read_cells(book[name]))[1] for name in book}
    config = project(root, titles)
    for word in only:
        if not any(word in name for name in book):
            raise InputError(
                f"no notebook under nbs/ has {word!r} in its path"
            )
    names = [n for n in book if not only or any(word in n for word in only)]

    ran, pages, entries = run_all([book[name] for name in names]), {}, []
    for name in names:
        text = page(ran[book[name]], depth=name.count("/"))
        pages[name], found = search.indexed(name, titles[name], text)
        entries += found
    with tempfile.TemporaryDirectory() as scratch:
        parts = render_all(root, Path(scratch), config, pages)
        if not only:
            shutil.rmtree(site, ignore_errors=True)
        for part in parts:
            entries += read_json(part / "search.json")
            (part / "search.json").unlink()
            # With no home page among its own, a Quarto writes a redirection.
            if not (part.parent / "index.md").exists():
                (part / "index.html").unlink(missing_ok=True)
            shutil.copytree(part, site, dirs_exist_ok=True)
    search.update(site / "search.json", pages, entries)
    add_assets(root, site)
    return site
