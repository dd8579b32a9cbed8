"""Replaying work on a GPU, in place of asking for it again.

A training step is a thousand small kernels, and Python takes longer to start each
than the GPU takes to run it. A CUDA graph records them once, and starts them all
with one call. It is bound to the shapes and addresses of its tensors, so each
combination of shapes gets a graph, and inputs are copied to where it reads them.
"""

from collections.abc import Callable, Hashable

import torch
from torch import Tensor

type Named = dict[str, Tensor]
type Work = Callable[[Named], Named]

MAX_GRAPHS = 128


class Graphs:
    """Does work on the current CUDA device; from a graph, if it has done it before.

    The work may not wait for the device or read the CPU's memory. Whatever it
    takes from Python must be in its `key`.
    """

    def __init__(self) -> None:
        self.stream = torch.cuda.Stream()  # the default one cannot record
        # They never run at once, so all graphs share their scratch memory.
        self.pool = torch.cuda.graph_pool_handle()
        self.inputs: dict[Hashable, Tensor] = {}
        self.met: set[Hashable] = set()
        self.graphs: dict[Hashable, tuple[torch.cuda.CUDAGraph, Named]] = {}

    def __call__(self, work: Work, inputs: Named, key: Hashable) -> Named:
        caller = torch.cuda.current_stream()
        self.stream.wait_stream(caller)
        with torch.cuda.stream(self.stream):
            results = self.run(work, inputs, key)
        caller.wait_stream(self.stream)
        return results

    def run(self, work: Work, inputs: Named, key: Hashable) -> Named:
        key = key, *((name, x.shape) for name, x in inputs.items())
        if key not in self.graphs and (
            # The first time makes what must outlive a graph, such as Adam's state.
            key not in self.met or len(self.graphs) == MAX_GRAPHS
        ):
            self.met.add(key)
            return work(inputs)
        fixed = {name: self.fixed(name, x) for name, x in inputs.items()}
        if key not in self.graphs:
            graph = torch.cuda.CUDAGraph()
            graph.capture_begin(self.pool, capture_error_mode="thread_local")
            try:
                self.graphs[key] = graph, work(fixed)
            finally:
                graph.capture_end()
        graph, results = self.graphs[key]
        graph.replay()
        return {name: x.clone() for name, x in results.items()}

    def fixed(self, name: str, x: Tensor) -> Tensor:
        """A copy of `x`, always at the same address."""
        if (name, x.shape) not in self.inputs:
            self.inputs[name, x.shape] = torch.empty_like(x)
        return self.inputs[name, x.shape].copy_(x)
