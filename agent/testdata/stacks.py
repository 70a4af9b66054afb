"""Makes tensors and buffers from many sorts of frame. Prints Python's own stack for each, by its size."""

from __future__ import annotations

import ctypes
import itertools
import json
import sys
import threading
from collections.abc import Iterator
from types import FrameType
from typing import Any

from fake_torch import allocator, context, cuda

MAX_FRAMES = 128
sizes = itertools.count(1)
stacks: dict[int, list[dict[str, Any]]] = {}


def noted() -> int:
    size = next(sizes)
    stacks[size] = []
    frame: FrameType | None = sys._getframe(1)
    while frame and len(stacks[size]) < MAX_FRAMES:
        code = frame.f_code
        scope = ["", *getattr(code, "co_qualname", "").split(".")][-2].replace("<locals>", "")
        stacks[size].append(
            {"File": code.co_filename, "Function": code.co_name, "Line": frame.f_lineno, "Class": scope}
        )
        frame = frame.f_back
    return size


def take() -> int:
    allocator.tensor((size := noted()) * 4096, size)
    cuda.cuMemAlloc_v2(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(noted()))
    return 0


class Layer:
    in_class_body = take()

    def __init__(self) -> None:
        take()

    @property
    def größe(self) -> int:
        return take()


def generator() -> Iterator[int]:
    yield take()
    yield take()


def delegate() -> Iterator[int]:
    yield from generator()


def 递归(depth: int) -> int:
    return 递归(depth - 1) if depth else take()


def work() -> None:
    cuda.cuCtxSetCurrent(context)
    for _ in range(12):  # enough for the interpreter to specialize the calls
        assert Layer().größe == 0
    sorted([take() for _ in delegate()], key=lambda _: take())
    for depth in 20, 200, 201:
        递归(depth)
    try:
        raise KeyError
    except KeyError:
        take()


allocator.reserve(16 << 20)
threads = [threading.Thread(target=work) for _ in range(4)]
for thread in threads:
    thread.start()
work()
for thread in threads:
    thread.join()
# Each code object is freed, and the next may take its address. Each width of string is among the names.
for line, name in enumerate(["plain", "café", "模型", "🐍"] * 5):
    exec(compile("\n" * line + "take()", name + ".py", "exec"))  # noqa: S102
json.dump(stacks, sys.stdout)
