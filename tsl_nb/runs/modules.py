"""A user's own models, from the user's own modules.

A module is code, so only a person may name one: on the command line, or in a
call. It is no setting. That keeps it out of run folders and table files, which
name a model by a word, and can make nothing run.
"""

import importlib
import inspect
import os
import re
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from tsl_nb.base.errors import InputError
from tsl_nb.encoders.interface import InputSettings, Model
from tsl_nb.runs.sources import (
    Home,
    Source,
    at_file,
    find_home,
    read_source,
    with_parents,
)
from tsl_nb.training.register import MODELS, Config, config_of

type Module = str | os.PathLike[str]
type Modules = Module | Sequence[Module] | None
type Entry = tuple[type[Config], type[Model]]

BUILT_IN = {
    name: entry
    for name, entry in MODELS.items()
    if entry[1].__module__.startswith("tsl_nb.")
}
# Options of `train` and of tables, which would hide a setting of their name.
RESERVED = {"module", "run_dir", "table", "seeds", "jobs", "dry_run"}
RESERVED |= {"cluster", "slurm"}

SOURCES: dict[Entry, Source] = {}  # of the models that have a file
LOADED: dict[Source, dict[str, Entry]] = {}  # what each module registered
LOCK = threading.RLock()  # a table's jobs are threads
RUNNING: list[Home] = []  # the module that is being imported


def check_model(name: str, settings: type, model: type) -> None:
    """Stop unless a model can be trained under this name."""
    if not (isinstance(name, str) and re.fullmatch(r"\w[\w+-]{0,59}", name)):
        raise InputError(
            f"a model's name has up to 60 letters, digits, _, + and -, "
            f"unlike {name!r:.70}"
        )
    if name.lower() in (*BUILT_IN, "none"):
        raise InputError(f"the name {name} is taken. Choose another")
    if not (inspect.isclass(settings) and issubclass(settings, InputSettings)):
        raise InputError(f"{name}: its settings must extend ModelSettings")
    if not (inspect.isclass(model) and issubclass(model, Model)):
        raise InputError(f"{name}: its class must extend Model")
    if lacking := sorted(model.__abstractmethods__):
        raise InputError(f"{name}: its class lacks {' and '.join(lacking)}")
    label = getattr(model, "label", None)
    decides = sum("learns_from" in vars(c) for c in model.__mro__) > 1
    if label not in ("span", "frame", "video") and not decides:
        raise InputError(
            f'{name}: its class needs label = "span", "frame" or "video"'
        )
    if taken := sorted(RESERVED & settings.model_fields.keys()):
        raise InputError(f"{name}: no setting may be called {taken[0]}")


def register[Class: type[Model]](
    name: str, settings: type[InputSettings]
) -> Callable[[Class], Class]:
    """Make the decorated class the model `name`, with these `settings`."""
    caller = sys._getframe(1).f_globals

    def add(model: Class) -> Class:
        check_model(name, settings, model)
        entry = MODELS[name] = config_of(settings), model
        file = Path(caller.get("__file__") or "")
        if file.suffix == ".py" and file.is_file() and not RUNNING:
            is_inner = "." in caller["__name__"]
            home = find_home(caller["__name__"]) if is_inner else at_file(file)
            SOURCES[entry] = read_source(home)
        return model

    return add


def failure(error: Exception, source: Source) -> InputError:
    """An error in a user's module, with the last line of theirs that ran."""
    files, place = {str(file) for _, file in source.files}, source.home.address
    for frame in traceback.extract_tb(error.__traceback__):
        if frame.filename in files:
            place = f"{frame.filename}, line {frame.lineno}"
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return InputError(f"{place}: {kind}{error}")


@contextmanager
def importing(source: Source) -> Iterator[None]:
    """Inside it, a module's files are found first, and read afresh."""
    for name, file in source.files:
        if not (source.home.is_loose and file == source.home.file):
            for each in with_parents(name):
                sys.modules.pop(each, None)
    root, usual = str(source.home.root), sys.dont_write_bytecode
    # Cached bytecode can miss an edit that is made within the second.
    sys.dont_write_bytecode = True
    sys.path.insert(0, root)
    importlib.invalidate_caches()
    RUNNING.append(source.home)
    try:
        yield
    finally:
        RUNNING.clear()
        sys.dont_write_bytecode = usual
        sys.path.remove(root)
        if root not in sys.path:  # for imports inside functions
            sys.path.append(root)


def execute(source: Source) -> None:
    file = source.home.file
    with importing(source):
        if source.home.is_loose:
            module = sys.modules[source.name] = ModuleType(source.name)
            module.__file__ = str(file)
            exec(compile(file.read_bytes(), file, "exec"), vars(module))
        else:
            importlib.import_module(source.name)


def models_in(source: Source) -> dict[str, Entry]:
    """Run a module, and give the models that it registers."""
    before = dict(MODELS)
    try:
        execute(source)
        found = {k: v for k, v in MODELS.items() if before.get(k) is not v}
        for name, entry in found.items():
            check_model(name, *entry)
    except Exception as error:
        raise failure(error, source) from error
    finally:
        MODELS.clear()
        MODELS.update(before)
    if not found:
        raise InputError(
            f"{source.home.address}: registers no model. Put "
            '@register("NAME", SETTINGS) above its class'
        )
    SOURCES.update(dict.fromkeys(found.values(), source))
    return found


def load_modules(modules: Modules) -> list[str]:
    """Register the models of the user's modules, and give their names.

    A module runs again only if it, or one that it imports, has been edited.
    """
    named = modules if isinstance(modules, list | tuple) else [modules]
    found: dict[str, Entry] = {}
    with LOCK:
        if RUNNING:
            raise InputError(
                "this would run whenever the module is loaded. Put it under "
                'if __name__ == "__main__":'
            )
        for module in (each for each in named if each is not None):
            if not isinstance(module, str | os.PathLike):
                raise InputError(
                    f"module needs a file or a name, not {module}"
                )
            source = read_source(find_home(module))
            if source not in LOADED:
                LOADED[source] = models_in(source)
            for name, entry in LOADED[source].items():
                other = SOURCES[found.setdefault(name, entry)]
                if other.holds(source):  # of two, the one that is imported
                    found[name] = entry
                elif not source.holds(other):
                    raise InputError(
                        f"{other.home.address} and {source.home.address} both "
                        f"register {name}. Rename one of the models"
                    )
        MODELS.update(found)
    return list(found)


def source_of(model: str) -> Source | None:
    """The module of a user's model; nothing for ours, or for a notebook's."""
    return SOURCES.get(MODELS[model]) if model in MODELS else None


def main_model(names: list[str]) -> str:
    """The one of a module's models that is meant when none is named."""
    entries = {name: MODELS[name] for name in names}
    own = [k for k, v in entries.items() if v[1].__module__ == SOURCES[v].name]
    if len(some := own or names) > 1:
        raise InputError(f"say which model to take: {' or '.join(some)}")
    return some[0]


def is_edited(model: str) -> bool:
    """Whether a model's module has changed on disk since it was loaded."""
    source = source_of(model)
    return (
        source is not None and read_source(source.home).stamp != source.stamp
    )


def module_for_others(model: str) -> str | None:
    """What another process must load to know a model; nothing for one of ours."""
    if model in BUILT_IN:
        return None
    if not (source := source_of(model)):
        raise InputError(
            f"other processes do not know the model {model}. Put it in a .py "
            "file, and name that with module"
        )
    if is_edited(model):
        raise InputError(
            f"{source.home.address} has changed since it was loaded. Start "
            "again, and name it with module"
        )
    return source.home.address


def family_of(model: str) -> str:
    """The built-in model that this one extends, if any; else its own name."""
    for kind in MODELS[model][1].__mro__:
        for name, entry in BUILT_IN.items():
            if entry[1] is kind:
                return name
    return model


def own_defaults(model: str) -> set[str]:
    """The settings that the user's own classes declare."""
    return {
        name
        for kind in MODELS[model][0].__mro__
        if not kind.__module__.startswith(("tsl_nb.", "pydantic"))
        for name in inspect.get_annotations(kind)
    }
