"""Time and memory of a piece of work."""

import statistics
import time
import weakref
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

Work = Callable[[], object]


def median_seconds(works: Mapping[str, Work], repeats: int) -> dict[str, float]:
    """The works take turns, so a drifting machine slows them alike. The first turn warms up."""
    times: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(repeats + 1):
        for name, work in works.items():
            start = time.perf_counter()
            work()
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(found[1:]) for name, found in times.items()}


class _LiveTensors(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.live: dict[int, int] = {}
        self.peak = 0

    def __torch_dispatch__(
        self, function: Any, _types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        output = function(*args, **(kwargs or {}))
        given, made = (
            {
                id(s := x.untyped_storage()): s
                for x in tree_leaves(tree)
                if torch.is_tensor(x) and not x.is_mkldnn
            }
            for tree in ((args, kwargs), output)
        )
        for key in made.keys() - given.keys() - self.live.keys():
            self.live[key] = made[key].nbytes()
            weakref.finalize(made[key], self.live.pop, key)
        self.peak = max(self.peak, sum(self.live.values()))
        return output


def peak_megabytes(work: Work) -> float:
    """The most memory held at once by the tensors that the work makes, so without the weights."""
    with _LiveTensors() as tensors:
        work()
    return round(tensors.peak / 1e6, 1)
