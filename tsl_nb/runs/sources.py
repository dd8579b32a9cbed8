"""The files behind a user's own model, found and read without running them.

They are the module that registers the model and, at any depth, the user's other
modules that it imports. What is installed is a dependency, and is not followed.
"""

import ast
import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from tsl_nb.base.errors import InputError
from tsl_nb.data.cache import digest
from tsl_nb.data.files import opened
from tsl_nb.data.syntax import PACKAGE, imports

INSTALLED = [sysconfig.get_path(n) for n in ("stdlib", "purelib", "platlib")]


def is_installed(path: Path) -> bool:
    return any(map(path.is_relative_to, INSTALLED))


def file_of(place: Path) -> Path | None:
    """The source of the package or the module at `place`, if there is one."""
    files = place / "__init__.py", place.with_name(f"{place.name}.py")
    return next((file for file in files if file.is_file()), None)


def root_of(name: str) -> Path | None:
    """The folder from which Python would import a top-level name."""
    with suppress(ImportError, ValueError):
        if spec := find_spec(name):
            places = spec.submodule_search_locations
            if place := next(iter(places or ()), spec.origin):
                return Path(place).absolute().parent
    return None


class Home(NamedTuple):
    """Where a module is."""

    root: Path  # the folder that it is imported from
    name: str  # dotted
    file: Path

    @property
    def is_loose(self) -> bool:
        """Whether it is a file on its own, in no package."""
        return self.file.parent == self.root

    @property
    def address(self) -> str:
        """How to name it to another process."""
        return str(self.file) if at_file(self.file) == self else self.name


def at_file(file: Path) -> Home:
    """A file as a module; of its package, if it lies in one."""
    file = Path(os.path.normpath(file.absolute()))
    parts = [] if file.stem == "__init__" else [file.stem]
    root = file.parent
    while (root / "__init__.py").is_file() and root.name:
        root, parts = root.parent, [root.name, *parts]
    return Home(root, ".".join(parts), file)


def find_home(module: str | os.PathLike[str]) -> Home:
    """The module that a user means, by a path or by an importable name."""
    text = os.fspath(module)
    parts = text.split(".")
    if parts[-1].lower() != "py" and all(map(str.isidentifier, parts)):
        for root in (root_of(parts[0]), Path.cwd()):
            if root and (file := file_of(root.joinpath(*parts))):
                return Home(root, text, file)
        raise InputError(f"module {text}: no such module here or installed")
    path = Path(text).expanduser()
    path = path / "__init__.py" if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"module {path}: no such file")
    if path.suffix.lower() != ".py":
        raise InputError(f"module {path}: is not a .py file")
    return at_file(path)


class Code(ast.NodeTransformer):
    """Drops docstrings, and what runs only when the file is a script."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        is_script = ast.unparse(node.test) == "__name__ == '__main__'"
        if is_script and "register" not in ast.unparse(node):
            return node.orelse
        return self.generic_visit(node)


def read_code(file: Path) -> ast.Module:
    with opened(file) as source:
        try:
            return Code().visit(ast.parse(source.read(), file))
        except SyntaxError as error:
            line = f", line {error.lineno}" if error.lineno else ""
            raise InputError(f"{file}{line}: {error.msg}") from None


@dataclass(frozen=True)
class Source:
    """A user's module, as it was on disk at one time."""

    home: Home
    files: frozenset[tuple[str, Path]]  # it and its helpers, by module name
    borrowed: frozenset[str]  # the dotted names that they take from tsl_nb
    stamp: str  # of their code, wherever it lies and however it is laid out

    @property
    def name(self) -> str:
        """What it is imported as. A file called `random.py` replaces nothing."""
        return f"_tsl_{self.stamp}" if self.home.is_loose else self.home.name

    def holds(self, other: Source) -> bool:
        """Whether this module is the other, or imports it."""
        return any(file == other.home.file for _, file in self.files)


def with_parents(dotted: str) -> Iterator[str]:
    """`a`, `a.b` and `a.b.c`."""
    return accumulate(dotted.split("."), "{}.{}".format)


def own_file(dotted: str, home: Home) -> Path | None:
    """The file of one of the user's modules; nothing for a dependency's."""
    top, *rest = dotted.split(".")
    if top in sys.stdlib_module_names or top == PACKAGE.name:
        return None
    for root in (home.root, root_of(top)):
        if root and (file := file_of(root.joinpath(top, *rest))):
            is_near = top == home.name.partition(".")[0]
            return file if is_near or not is_installed(file) else None
    return None


def read_source(home: Home) -> Source:
    """A module's files, as they are now."""
    waiting, trees = [(home.name, home.file)], {}
    borrowed: set[str] = set()
    while waiting:
        if (each := waiting.pop()) in trees:
            continue
        name, file = each
        tree = trees[each] = read_code(file)
        package = name if file.stem == "__init__" else name.rpartition(".")[0]
        try:
            found = imports(tree, package)
        except ImportError:
            raise InputError(
                f"{file}: has a relative import that leads out of any package"
            ) from None
        for dotted in {package}.union(*found.values()) - {""}:
            if dotted.partition(".")[0] == PACKAGE.name:
                borrowed.add(dotted)
            for part in with_parents(dotted):
                if helper := own_file(part, home):
                    waiting.append((part, helper))
    stamp = digest(sorted({ast.dump(tree) for tree in trees.values()}))
    return Source(home, frozenset(trees), frozenset(borrowed), stamp)
