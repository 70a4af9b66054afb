"""Keeps tensors in many ways, on a stand-in for torch. Prints what a survey must not have changed."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import json
import sys
import types
import weakref
from collections import deque
from typing import Any, Callable, ClassVar

from fake_torch import allocator

allocator.reserve(64 << 20)
allocator.address.restype = ctypes.c_uint64
own_code_runs: list[str] = []


class Tensor:
    """Each of these is a slot, which has a descriptor as a real tensor's attributes do."""

    __slots__ = ("__weakref__", "dtype", "grad", "grad_fn", "is_cuda", "is_leaf", "offset", "requires_grad", "shape")
    used = 0

    def __init__(self, size: int, grad_fn: object = None) -> None:
        self.offset, self.shape, self.dtype, self.grad, self.grad_fn = (
            Tensor.used,
            (size,),
            "torch.uint8",
            None,
            grad_fn,
        )
        self.is_cuda, self.is_leaf, self.requires_grad = True, not grad_fn, bool(grad_fn)
        Tensor.used += size
        allocator.tensor(self.offset, size)

    def data_ptr(self) -> int:
        return int(allocator.address()) + self.offset

    def numel(self) -> int:
        return self.shape[0]

    def element_size(self) -> int:
        return 1

    def storage_offset(self) -> int:
        return 0

    def _is_view(self) -> bool:
        return False


torch: Any = types.ModuleType("torch")
torch.Tensor, torch._C = Tensor, types.SimpleNamespace(TensorBase=Tensor, DisableTorchFunction=contextlib.nullcontext)
sys.modules["torch"] = torch


def spy(name: str) -> Callable[..., int]:
    def note(*_: object) -> int:
        own_code_runs.append(name)
        return 0

    return note


class Meter:
    """A survey that used any of these methods would be running the program's code."""

    __getattr__, __repr__, __eq__, __len__, __iter__ = (spy(name) for name in "abcde")  # type: ignore[assignment]
    __class__ = property(spy("class"))
    shelf: ClassVar[list[Tensor]] = []

    def __init__(self) -> None:
        self.history: dict[str, list[Tensor]] = {"logits": []}


class Sample:
    def __init__(self) -> None:
        self.features, self.owner = Tensor(1003), self


def hooked() -> types.SimpleNamespace:
    outputs: list[Tensor] = []
    return types.SimpleNamespace(_forward_hooks={0: lambda: outputs.append(Tensor(1002))})


def fail() -> None:
    batch = Tensor(1004)
    raise ValueError(batch.shape)


def train() -> None:
    meter, layer, errors, recent = Meter(), hooked(), [], deque[Tensor]()
    node = types.SimpleNamespace(next_functions=[(types.SimpleNamespace(next_functions=[]), 0)])
    total, brief = Tensor(1005, node), Tensor(1)
    json.decoder.__dict__["kept"] = []
    dataset, replay_buffers = [[{"ids": [row]} for row in range(100)] for _ in range(2000)], {"seen": Tensor(1009)}
    for _ in range(15):
        meter.history["logits"].append(Tensor(1001))
        layer._forward_hooks[0]()
        Sample()
        recent.append(Tensor(1006))
        json.decoder.__dict__["kept"].append(Tensor(1007))
        Meter.shelf.append(Tensor(1008))
        try:
            fail()
        except ValueError as error:
            errors.append(error)
    watch = weakref.ref(brief)
    del brief
    print(watch() is None, total.is_cuda and len(dataset) > len(replay_buffers), own_code_runs, gc.isenabled())


gc.set_threshold(1 << 30)
train()
