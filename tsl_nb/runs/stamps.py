"""A name for the code that trains a run, and for no other code.

A run is decided by its final settings, its data and its code. The first two
are compared by value, so the code that works them out (recipes, readers,
checks) is no part of the stamp. What remains is the training path and the
run's own model. `data.syntax` names the library's share of it. A user's module
counts whole. A model from a notebook has no source file, so its live objects
are read instead.
"""

import dis
import inspect
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel

from tsl_nb.data.cache import digest
from tsl_nb.data.syntax import LOADED, PACKAGE, PLUMBING, Definition, Library
from tsl_nb.runs.modules import source_of
from tsl_nb.runs.sources import is_installed
from tsl_nb.training.register import MODELS, Config

TRAIN = Definition("tsl_nb.runs.train", "train")

NOT_TRAINING = PLUMBING | {
    "MODELS",  # every model; the run's own is added by name
    "measure",  # these give the final settings
    "tsl_nb.runs.settings",
    "tsl_nb.runs.validation",
    "tsl_nb.runs.modules",
    "tsl_nb.training.recipes",
    "checked_dataset",  # these give the data, or refuse it
    "tsl_nb.data.annotations",
    "check_features",
    "tsl_nb.runs.leaks",
    "note_recipe",
    "tsl_nb.runs.discretion",  # these word errors, and name paths
    "tsl_nb.runs.locations",
    "tsl_nb.runs.migrations",
    "tsl_nb.runs.stamps",
    "tsl_nb.runs.seen",  # these only note what happens
    "tsl_nb.runs.watching",
}

# It uses MHST's tree, but has a say in a run's answers only if `trust` < 1.
UNTRAINED_SEARCH = "ask_both"


def instructions(code: CodeType) -> list[Any]:
    """Bytecode without what follows from its layout or its docstring."""
    padding = ("NOP", "NOT_TAKEN", "EXTENDED_ARG")
    steps = [i for i in dis.get_instructions(code) if i.opname not in padding]

    def argument(step: dis.Instruction) -> Any:
        if step.jump_target is not None:
            return sum(other.offset < step.jump_target for other in steps)
        if isinstance(step.argval, CodeType):
            return instructions(step.argval)
        if isinstance(step.argval, frozenset):  # its order varies by process
            return sorted(map(repr, step.argval))
        return step.argval

    return [(step.opname, argument(step)) for step in steps]


def names_in(code: CodeType) -> Iterator[str]:
    """The globals and attributes that a function and its inner ones name."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)


class Reader:
    """Describes live objects, and notes the library's definitions among them."""

    def __init__(self, library: Library, home: str) -> None:
        self.library = library
        self.home = home.partition(".")[0]  # the model's own package
        self.roots: set[Definition] = set()
        self.open: list[int] = []  # the objects being described, by id

    def is_own(self, module: str) -> bool:
        """Whether a module is ours or the user's, and not a dependency."""
        if module.partition(".")[0] in (self.home, PACKAGE.name, "__main__"):
            return True
        if module.partition(".")[0] in sys.stdlib_module_names:
            return False
        file = getattr(sys.modules.get(module), "__file__", None) or ""
        return not is_installed(Path(file))

    def describe(self, thing: Any) -> Any:
        """Plain values that are equal for objects that do the same."""
        if id(thing) in self.open:
            return "itself", self.open.index(id(thing))
        self.open.append(id(thing))
        try:
            return self.contents(thing)
        finally:
            self.open.pop()

    def contents(self, thing: Any) -> Any:
        if callable(thing):
            thing = inspect.unwrap(thing, stop=inspect.isfunction)
        match thing:
            case type() | FunctionType():
                return self.definition(thing)
            case ModuleType():
                return thing.__name__
            case classmethod():
                return self.describe(thing.__func__)
            case property():
                return self.describe([thing.fget, thing.fset])
            case Mapping():
                return self.describe(list(thing.items()))
            case list() | tuple():
                return [self.describe(item) for item in thing]
            case set() | frozenset():
                return sorted(repr(self.describe(item)) for item in thing)
            case (
                torch.Tensor() | np.ndarray()
            ):  # printing would cut them short
                return digest(thing.tolist())
        text = re.sub(r" at 0x\w+", "", repr(thing))
        if self.is_own(type(thing).__module__):
            state = getattr(thing, "__dict__", {})
            return text, self.describe([type(thing), state])
        return text

    def definition(self, thing: type | FunctionType) -> Any:
        if found := self.library.find(thing):
            self.roots.add(found)
        elif self.is_own(thing.__module__ or ""):
            if isinstance(thing, type):
                return self.describe([thing.__bases__, members(thing)])
            return self.function(thing)
        # A decorator from a dependency may wrap the user's function.
        inner = getattr(thing, "__wrapped__", None)
        return thing.__qualname__, inner and self.describe(inner)

    def function(self, thing: FunctionType) -> Any:
        names = sorted(set(names_in(thing.__code__)))
        spaces = [thing.__globals__]
        for name in names:  # `helpers.f()` names both `helpers` and `f`
            module = thing.__globals__.get(name)
            if isinstance(module, ModuleType) and self.is_own(module.__name__):
                spaces.append(vars(module))
        used = [{n: space[n] for n in names if n in space} for space in spaces]
        closure = [cell.cell_contents for cell in thing.__closure__ or ()]
        defaults = thing.__defaults__, thing.__kwdefaults__
        return (
            instructions(thing.__code__),
            self.describe([used, closure, defaults]),
        )


def members(kind: type) -> dict[str, Any]:
    """A class's methods and values, less what Python and pydantic add."""
    found = {
        name: value
        for name, value in vars(kind).items()
        if not name.startswith(("__", "_abc_"))
        or (inspect.isfunction(value) and "annotate" not in name)
    }
    if issubclass(kind, BaseModel):
        found |= {name: f.default for name, f in kind.model_fields.items()}
    return dict(sorted(found.items()))


def definitions(dotted: str, library: Library) -> list[Definition]:
    """What a user's import takes from the library, less what is not training."""
    dotted = dotted.removesuffix(".*")
    if whole := library.module(dotted):
        meant: list[Any] = [Definition(dotted, n) for n in whole.defines]
    else:
        home, _, name = dotted.rpartition(".")
        meant = list(library.resolve(home, name))
    found = (each for each in meant if isinstance(each, Definition))
    return [each for each in found if NOT_TRAINING.isdisjoint(each)]


def model_stamp(name: str, library: Library) -> tuple[Any, str]:
    """Names for a model's own code, and for what it takes from the library."""
    settings, model = MODELS[name]
    if source := source_of(name):
        roots = [d for x in source.borrowed for d in definitions(x, library)]
        roots += filter(None, map(library.find, model.__mro__))
        return source.stamp, library.stamp(roots, NOT_TRAINING)
    reader = Reader(library, model.__module__)
    described = reader.describe([settings, model])
    return described, library.stamp(reader.roots, PLUMBING)


def code_stamp(config: Config, library: Library = LOADED) -> str:
    """A name for the code that decides the weights and scores of a run."""
    stop_at = NOT_TRAINING | (
        {UNTRAINED_SEARCH} if config.trust == 1 else set()
    )
    return digest(
        *model_stamp(config.model, library), library.stamp([TRAIN], stop_at)
    )
