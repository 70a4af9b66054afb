"""Has a tensor of 32 MiB on a stand-in for PyTorch. Each line of input then runs twenty steps that keep 1 MiB each."""

from __future__ import annotations

import ctypes
import itertools
import sys
import types
from typing import Any

from fake_torch import allocator

MIB = 1 << 20
allocator.reserve(256 * MIB)
allocator.address.restype = ctypes.c_uint64
allocator.tensor(0, 32 * MIB)
offsets, kept = itertools.count(40), [32 * MIB]


def snapshot() -> dict[str, Any]:
    def block(size: int, state: str = "active_allocated") -> dict[str, Any]:
        return {"size": size, "requested_size": size, "state": state}

    blocks = [block(32 * MIB), block(8 * MIB, "inactive"), *map(block, kept[1:])]
    segment = {"device": 0, "address": allocator.address(), "total_size": 256 * MIB, "stream": 0, "blocks": blocks}
    return {"segments": [segment], "allocator_settings": {"PYTORCH_CUDA_ALLOC_CONF": "max_split_size_mb:512"}}


torch: Any = types.ModuleType("torch")
torch.cuda = types.SimpleNamespace(is_initialized=lambda: True, memory=types.SimpleNamespace(_snapshot=snapshot))
sys.modules["torch"] = torch


def train() -> None:
    for _ in range(20):
        allocator.tensor(32 * MIB, 4 * MIB)
        allocator.tensor(next(offsets) * MIB, MIB)
        kept.append(MIB)
        allocator.tensor(32 * MIB, -4 * MIB)


if __name__ == "__main__":
    PR_SET_PTRACER = 0x59616D61
    ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_long(-1))  # for Yama
    print("ok", flush=True)
    for _line in sys.stdin:
        train()
        print("ok", flush=True)
