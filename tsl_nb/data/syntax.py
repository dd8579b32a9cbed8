"""Names for what pieces of the library do, whatever way they are written.

Saved work stays good for as long as the code that made it does the same. So
we start from a few functions or classes, follow the global names that they
use through the library's imports, and hash the syntax tree of each definition
that we reach. Whatever is only for people is taken out first. The order of
the definitions, and the modules that hold them, play no part.
"""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, NamedTuple

from tsl_nb.data.cache import digest

PACKAGE = Path(__file__).parents[1]

# The name of a module's statements that define nothing, such as a bare call.
# They may change anything, so they go with each of its definitions.
LOOSE = ""

MESSAGES = {"say", "findings.add"}  # calls that only tell the user something


class Definition(NamedTuple):
    """A name at the top level of one of the library's modules."""

    module: str
    name: str


class Essence(ast.NodeTransformer):
    """Drops docstrings, annotations, descriptions, messages and imports."""

    has_fields = False  # whether an annotation here makes a field

    def visit_Expr(self, node: ast.Expr) -> Any:
        match node.value:
            case ast.Constant():
                return None
            case ast.Call(func):
                called = ast.unparse(func).split(".")
                if {called[-1], ".".join(called[-2:])} & MESSAGES:
                    return None
        return self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> Any:
        match node.exc:
            case ast.Call(func):
                return ast.Raise(func)
        return node

    def visit_Assert(self, node: ast.Assert) -> Any:
        return ast.Assert(node.test)

    def visit_Call(self, node: ast.Call) -> Any:
        match node.func:
            case ast.Name("Field") | ast.Attribute(attr="Field"):
                node.keywords = [
                    each for each in node.keywords if each.arg != "description"
                ]
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> Any:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        node.returns, node.type_params = None, []
        return Essence().generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> Any:
        inside, node.type_params = Essence(), []
        marks = map(ast.unparse, [*node.decorator_list, *node.bases])
        inside.has_fields = any(
            "dataclass" in mark or "NamedTuple" in mark for mark in marks
        )
        return inside.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        if self.has_fields:
            node.annotation = ast.Constant(None)
            return self.generic_visit(node)
        return node.value and self.visit(ast.Assign([node.target], node.value))

    def visit_If(self, node: ast.If) -> Any:
        match node:
            case ast.If(ast.Name("TYPE_CHECKING"), orelse=[]):
                return None
        return self.generic_visit(node)

    def drop(self, node: ast.AST) -> None:
        return None

    visit_Import = visit_ImportFrom = visit_Pass = drop


def names_changed(node: ast.AST) -> Iterator[str]:
    """The names that a top-level statement binds, or whose values it alters."""
    match node:
        case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Name(name):
            yield name
        case ast.Assign(parts) | ast.Tuple(parts):
            for part in parts:
                yield from names_changed(part)
        case (
            ast.AnnAssign(part)
            | ast.AugAssign(part)
            | ast.TypeAlias(part)
            | ast.Subscript(part)
            | ast.Attribute(part)
            | ast.Expr(ast.Call(ast.Attribute(part)))
        ):
            yield from names_changed(part)


def statements(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Statements at any depth. Quicker than a walk through expressions too."""
    for node in nodes:
        yield node
        for block in ("body", "orelse", "finalbody", "handlers", "cases"):
            yield from statements(getattr(node, block, ()))


def imports(tree: ast.Module, package: str) -> dict[str, list[str]]:
    """The dotted names that a module's imports stand for, in functions too."""
    found = defaultdict(list)
    for node in statements(tree.body):
        if isinstance(node, ast.ImportFrom):
            relative = "." * node.level + (node.module or "")
            for alias in node.names:
                full = f"{resolve_name(relative, package)}.{alias.name}"
                found[alias.asname or alias.name].append(full)
        elif isinstance(node, ast.Import):
            for alias in node.names:
                bound = alias.asname or alias.name.partition(".")[0]
                found[bound].append(alias.name)
    return dict(found)


class Module:
    """One source file: what it imports, and the statements behind each name."""

    def __init__(self, path: Path, package: str) -> None:
        tree = ast.parse(path.read_bytes(), path)
        self.imports = imports(tree, package)
        self.defines: dict[str, list[ast.stmt]] = {LOOSE: []}
        for node in tree.body:
            own = [n for n in names_changed(node) if n not in self.imports]
            for name in own or [LOOSE]:
                self.defines.setdefault(name, []).append(node)
        self.defines.pop("__all__", None)


class Library:
    """The source files under `folder`, each read when it is first needed."""

    def __init__(self, folder: Path = PACKAGE) -> None:
        self.folder = folder
        self.module = cache(self._module)
        self.essence = cache(self._essence)

    def _module(self, name: str) -> Module | None:
        top, *rest = name.split(".")
        path = self.folder.joinpath(*rest)
        if top != PACKAGE.name:
            return None
        if (path / "__init__.py").is_file():
            return Module(path / "__init__.py", name)
        # The folder's own spelling, where a disk takes `Model` for `model`.
        for file in path.parent.glob(f"{path.name}.py", case_sensitive=True):
            return Module(file, name.rpartition(".")[0])
        return None

    def resolve(self, module: str, name: str) -> Iterator[Definition | str]:
        """What a global name means: definitions, or other packages' names."""
        if not (source := self.module(module)):
            return
        if name in source.defines:
            yield Definition(module, name)
        for dotted in source.imports.get("*", ()):
            yield from self.resolve(dotted.removesuffix(".*"), name)
        for dotted in source.imports.get(name, ()):
            home, _, inner = dotted.rpartition(".")
            if whole := self.module(dotted):
                yield from (Definition(dotted, n) for n in whole.defines)
            elif self.module(home):
                yield from self.resolve(home, inner)
            else:
                yield dotted

    def _essence(self, of: Definition) -> tuple[str, set[str]]:
        """The hash of a definition's tree, and the names in it."""
        source = self.module(of.module)
        assert source
        tree = Essence().visit(ast.Module(list(source.defines[of.name])))
        nodes = ast.walk(tree)
        names = {node.id for node in nodes if isinstance(node, ast.Name)}
        return digest(ast.dump(tree)) if tree.body else "", names

    def stamp(
        self, roots: Iterable[Definition], stop_at: Collection[str] = ()
    ) -> str:
        """A name for `roots` and all that they use.

        Modules and definitions whose names are in `stop_at` are left out,
        with whatever only they use.
        """
        waiting, seen, parts = list(roots), set(), set()
        while waiting:
            if (each := waiting.pop()) in seen:
                continue
            seen.add(each)
            tree, names = self.essence(each)
            waiting.append(Definition(each.module, LOOSE))
            meanings = set()  # an import can change one, and leave every tree
            for name in names:
                for meant in self.resolve(each.module, name):
                    if isinstance(meant, str):
                        meanings.add((name, meant))
                    elif not any(part in stop_at for part in meant):
                        meanings.add((name, self.essence(meant)[0]))
                        waiting.append(meant)
            parts.add(digest(tree, sorted(meanings)))
        return digest(sorted(parts))

    def find(self, thing: Any) -> Definition | None:
        """Where the library defines a function or a class, if it does."""
        source = self.module(thing.__module__ or "")
        name = thing.__qualname__.partition(".")[0]
        if source and name in source.defines:
            return Definition(thing.__module__, name)
        return None


# A process goes on running the code that it imported, so it reads a file once.
LOADED = Library()

# These decide where results are kept and what the user is told, not what the
# results are.
PLUMBING = frozenset(
    {
        "tsl_nb.base.errors",
        "tsl_nb.data.cache",
        "tsl_nb.data.files",
        "tsl_nb.data.places",
        "tsl_nb.data.syntax",
        "tsl_nb.data.workspace",
    }
)


def code_digest(*things: Any) -> str:
    """A name for some of the library's functions or classes, and all they use."""
    return stamp_of(*filter(None, map(LOADED.find, things)))


@cache
def stamp_of(*roots: Definition) -> str:
    return LOADED.stamp(roots, PLUMBING)
