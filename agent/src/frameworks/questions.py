"""What "gpumem attach" asks of the program's Python. questions.c runs it, on a thread of its own."""

from __future__ import annotations

import _thread
import atexit
import gc
import sys
from collections.abc import Callable, Iterator
from typing import Any

SMALL_PAGE, LARGE_PAGE = 2 << 20, 20 << 20


def segment_lines(segment: dict[str, Any]) -> Iterator[str]:
    address, total, stream = segment["address"], segment["total_size"], segment["stream"]
    first, second = segment.get("segment_pool_id", (0, 0))
    place = f"{segment['device']} {stream} {first << 32 | second}"
    if segment.get("is_expandable"):  # it is given back a page at a time
        page = LARGE_PAGE if segment["segment_type"] == "large" and total % LARGE_PAGE == 0 else SMALL_PAGE
        yield from (f"P {at} {page} {place} 0" for at in range(address, address + total, page))
    else:
        yield f"S {address} {total} {place} 0"
    for block in segment["blocks"]:
        if block["state"] == "active_allocated":
            yield f"T {address} {block['size']} {place} {block['requested_size']}"
        address += block["size"]


def tensors() -> Iterator[str]:
    """Each line is a letter, and then an address, bytes, a device, a stream, a pool and the bytes requested."""
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        snapshot = torch.cuda.memory._snapshot()
        settings = snapshot.get("allocator_settings", {}).get("PYTORCH_CUDA_ALLOC_CONF")
        if settings is not None:
            yield f"A {settings}"
        for segment in snapshot["segments"]:
            yield from segment_lines(segment)


def cells() -> Iterator[str]:
    module = sys.modules.get("IPython.core.interactiveshell")
    shell = module.InteractiveShell._instance if module else None
    if shell:
        yield from (f"{number} {file}" for file, number in list(shell.compile._filename_map.items()))


def answer(question: Callable[[], Iterator[str]]) -> bytes:
    """An interpreter that ended meanwhile would stop this thread inside PyTorch, which aborts. So its exit waits."""
    busy, collecting = _thread.allocate_lock(), gc.isenabled()
    wait = busy.acquire
    with busy:
        atexit.register(wait, True, 2.0)
        gc.disable()  # a collection would run the program's finalizers here
        try:
            return "".join(line.replace("\n", " ") + "\n" for line in question()).encode(errors="replace")
        finally:
            if collecting:
                gc.enable()
            atexit.unregister(wait)
