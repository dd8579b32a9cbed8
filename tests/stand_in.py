"""A stand-in for a GPU, on a machine that has none.

    with StandIn("cuda") as gpu:
        step = Stepper(model.to(gpu.device), config)
        with gpu.counting() as tally:
            step(batch.to(gpu.device), 1e-3)
    print(tally.operations.most_common(), tally.waits.total())

Every tensor really lives on the CPU, so values and gradients are real. We note
which storages are meant to be on the device, and answer `.device` and `.is_cpu`
to match, so that the code takes the branches that it would take there. A call
that the device would refuse raises `Refused`. None of this says anything about
real kernels, their speed, or several GPUs.

It rests on torch's two documented hooks, a function mode and a dispatch mode, and
leaves nothing behind, so it works on any build and beside other tests.
"""

import re
import sys
import weakref
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from inspect import isfunction
from pathlib import Path
from unittest.mock import patch

import torch
from cuda_autocast import RECURRENT, Refused, autocast_type, cast
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode, redispatch_function
from torch.utils._python_dispatch import TorchDispatchMode

import tsl_nb

PACKAGE = Path(tsl_nb.__file__).parent
CPU = torch.device("cpu")
INDEXING = {"__getitem__", "__setitem__"}
# Calls that may take tensors from both sides, since they compute nothing.
NEUTRAL = {"__set__", "copy_", "_has_compatible_shallow_copy_type"}
# Kernels whose answer, or the size of it, the host must know before it goes on.
WAITING = re.compile(
    r"_local_scalar_dense|item|is_nonzero|equal|nonzero(_numpy)?|argwhere"
    r"|masked_select|bincount|_?unique.*"
)


@dataclass
class Tally:
    """Counts by the line of tsl_nb that caused them.

    An operation is one of torch's kernels, other than a view or an allocation. A
    wait is a read by the host, or an upload that blocks. The whole of a backward
    pass goes to the line that started it, and there a GRU or an LSTM counts as the
    CPU's many steps.
    """

    operations: Counter = field(default_factory=Counter)
    waits: Counter = field(default_factory=Counter)


def caller():
    """The innermost line of tsl_nb that is running."""
    frame, package = sys._getframe(), str(PACKAGE)
    while frame and not frame.f_code.co_filename.startswith(package):
        frame = frame.f_back
    if frame is None:
        return "elsewhere"
    return f"{frame.f_code.co_filename[len(package) + 1 :]}:{frame.f_lineno}"


def tensors_in(value):
    if isinstance(value, Tensor):
        return [value]
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (list, tuple)):
        return [x for part in value for x in tensors_in(part)]
    return []


class Kernels(TorchDispatchMode):
    """Sees every kernel, the backward ones too: places its results, and counts."""

    def __init__(self, gpu):
        super().__init__()
        self.gpu = gpu

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        gpu, name = self.gpu, func.overloadpacket.__name__
        with torch._C.DisableTorchFunction():
            result = func(*args, **kwargs or {})
            if not gpu.working:
                return result
            given = {x.untyped_storage() for x in tensors_in((args, kwargs))}
            made = tensors_in(result)
            new = [x for x in made if x.untyped_storage() not in given]
            gpu.place(new)
            if gpu.fused:
                return result
            is_in_place = name.endswith("_") or "out" in (kwargs or {})
            if (new or is_in_place) and "empty" not in name:
                gpu.tally.operations[caller()] += 1
            if self.waits(func, name, args, kwargs or {}):
                gpu.wait()
        return result

    def waits(self, func, name, args, kwargs):
        if WAITING.fullmatch(name):
            return self.gpu.holds(args[0])
        if name == "repeat_interleave":
            by_tensor = "Tensor" in func.__name__
            return by_tensor and kwargs.get("output_size") is None
        if name in ("index", "index_put", "index_put_", "_index_put_impl_"):
            is_fill = name != "index" and args[2].ndim == 0
            masks = [x for x in tensors_in(args[1]) if x.dtype == torch.bool]
            return bool(masks) and not is_fill
        return False


class StandIn(TorchFunctionMode):
    """While entered, torch seems to have one device of this kind: cuda or mps."""

    def __init__(self, kind="cuda"):
        super().__init__()
        self.device, self.tally = torch.device(kind, 0), Tally()
        self.storages, self.flat = weakref.WeakSet(), weakref.WeakSet()
        self.entered = set()
        self.working = False  # inside a call that runs on the device
        self.fused = False  # inside one that is a single kernel there

    def __enter__(self):
        kind, self.stack = self.device.type, ExitStack()
        for change in [
            patch.multiple(
                torch.cuda,
                is_available=lambda: kind == "cuda",
                is_bf16_supported=lambda *_, **__: True,
                mem_get_info=lambda *_: (2**33, 2**33),
                manual_seed=lambda _: None,
                manual_seed_all=lambda _: None,
                synchronize=lambda *_: self.wait(),
            ),
            patch.multiple(
                torch.mps,
                is_available=lambda: kind == "mps",
                manual_seed=lambda _: None,
            ),
            patch.object(
                torch.accelerator, "current_accelerator", lambda **_: None
            ),
            patch.object(
                nn.RNNBase, "flatten_parameters", lambda rnn: self.flatten(rnn)
            ),
            self.whole(torch.optim.AdamW, "step"),
            self.whole(nn.utils, "clip_grad_norm_"),
            Kernels(self),
        ]:
            self.stack.enter_context(change)
        return super().__enter__()

    def __exit__(self, *error):
        super().__exit__(*error)
        self.stack.close()

    @contextmanager
    def counting(self):
        """A new `Tally`, of what happens inside the block."""
        self.tally = Tally()
        try:
            yield self.tally
        finally:
            self.tally = Tally()

    def wait(self):
        self.tally.waits[caller()] += 1

    def holds(self, x):
        return x.untyped_storage() in self.storages

    def place(self, tensors):
        if self.device.type == "mps" and any(
            x.dtype == torch.float64 for x in tensors
        ):
            raise Refused("mps has no float64")
        self.storages.update(x.untyped_storage() for x in tensors)

    def flatten(self, rnn):
        self.flat.update(x.untyped_storage() for x in rnn.parameters())

    @contextmanager
    def state(self, working, fused=False):
        before = self.working, self.fused
        self.working, self.fused = working, fused
        try:
            yield
        finally:
            self.working, self.fused = before

    def whole(self, owner, name):
        """Run a function of torch's as one call on the device, unchecked.

        These group their tensors by device in C++, which sees the truth.
        """
        original = getattr(owner, name)

        def call(*args, **kwargs):
            with torch._C.DisableTorchFunction(), self.state(True):
                return original(*args, **kwargs)

        call.hooked = True  # or an optimiser would wrap it, for good
        return patch.object(owner, name, call)

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name, kwargs = func.__name__, kwargs or {}
        tensors = tensors_in((args, kwargs))
        on_device = any(map(self.holds, tensors))
        if name == "__get__" and on_device:
            return self.attribute(func, *args)
        if name in ("to", "cpu", "cuda", "type_as"):
            return self.move(name, *args, **kwargs)
        if name == "pin_memory" and self.device.type == "cuda":
            return args[0]
        if str(kwargs.get("device")) not in ("None", "meta"):
            return self.create(func, args, kwargs)
        if not on_device:
            with self.state(False):
                return func(*args, **kwargs)
        if name in ("numpy", "__array__"):
            raise Refused(f"a tensor on {self.device} cannot become an array")
        if name == "__deepcopy__":
            with self.state(True):
                return args[0].clone()
        if name in ("tolist", "__repr__", "__format__"):
            self.wait()
        elif name == "new_tensor":
            return self.create(func, args, kwargs | {"device": self.device})
        elif isfunction(func) and func not in self.entered:
            return self.look_inside(func, types, args, kwargs)
        self.check_devices(name, args, tensors)
        with self.state(True, fused=name in RECURRENT):
            return self.compute(func, tensors, args, kwargs)

    def look_inside(self, func, types, args, kwargs):
        """Follow one of torch's Python functions into the calls that it makes."""
        TorchFunctionMode.__enter__(self)
        self.entered.add(func)  # its twin in C++ comes under the same name
        try:
            with self.state(True):
                return redispatch_function(func, types, args, kwargs)
        finally:
            self.entered.remove(func)
            TorchFunctionMode.__exit__(self, None, None, None)

    def attribute(self, getter, x):
        kind = self.device.type
        lies = {"device": self.device, "is_cpu": False, f"is_{kind}": True}
        with self.state(True):
            return lies.get(getter.__self__.__name__, getter(x))

    def is_device(self, target):
        kind = torch.device(target).type
        if kind not in ("cpu", self.device.type):
            raise Refused(f"there is no {kind} device")
        return kind != "cpu"

    def move(self, name, x, *args, **kwargs):
        """`x.to(...)` and its relatives."""
        there, dtype = self.holds(x), x.dtype
        asked = [name] * (name in ("cpu", "cuda"))
        for part in (*asked, *args, kwargs.get("device"), kwargs.get("dtype")):
            if isinstance(part, Tensor):
                there, dtype = self.holds(part), part.dtype
            elif isinstance(part, torch.dtype):
                dtype = part
            elif isinstance(part, (str, torch.device)):
                there = self.is_device(part)
        crosses = there != self.holds(x)
        is_async = kwargs.get("non_blocking") or any(a is True for a in args)
        if crosses and not (there and is_async):
            self.wait()
        with self.state(there):
            return x.to(dtype, copy=crosses or kwargs.get("copy", False))

    def create(self, func, args, kwargs):
        """A function that is told where to put its result."""
        there = self.is_device(kwargs["device"])
        if func.__name__ in ("tensor", "as_tensor", "asarray", "new_tensor"):
            with self.state(False):
                made = func(*args, **kwargs | {"device": CPU})
            return self.move("to", made, kwargs["device"])
        with self.state(there):
            return func(*args, **kwargs | {"device": CPU})

    def check_devices(self, name, args, tensors):
        """Some of `tensors` are on the device. Only a scalar may join them."""
        strays = [x for x in tensors if not self.holds(x)]
        if name in INDEXING and self.holds(args[0]):
            index = args[1] if isinstance(args[1], tuple) else args[1:2]
            lists = [
                i for i in index if type(i).__name__ in ("list", "ndarray")
            ]
            if lists or any(x.ndim for x in strays):
                self.wait()  # they are uploaded first
        elif name in NEUTRAL:
            if strays and name == "copy_":
                self.wait()
        elif any(x.ndim for x in strays) or (
            re.fullmatch(r"[a-z].*_|__i.*__", name)
            and any(x is args[0] for x in strays)
        ):
            raise Refused(f"{name}: found tensors on {self.device} and on cpu")

    def compute(self, func, tensors, args, kwargs):
        name = func.__name__
        if name in RECURRENT:
            self.tally.operations[caller()] += 1
            weights = next(x for x in args if isinstance(x, list))
            if any(x.untyped_storage() not in self.flat for x in weights):
                raise Refused(f"{name}: call flatten_parameters on a copy")
        dtype = None
        if torch.is_autocast_enabled("cuda") and kwargs.get("out") is None:
            dtype = autocast_type(name, tensors)
        if dtype == torch.float16:  # not every CPU has such a kernel
            return cast(func(*cast(args, torch.float32), **kwargs), dtype)
        if dtype is not None:
            args, kwargs = cast((args, kwargs), dtype)
        return func(*args, **kwargs)
