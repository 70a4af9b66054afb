"""A loop whose hook can keep 16 MiB a step. It answers each line of input, which names a function, with a number."""

import ctypes
import select
import statistics
import sys
import time

import torch
from job import losses, perceptron, update
from torch.nn.functional import cross_entropy

model, outputs = perceptron(1024, 2048, 2048, 10), []
optimizer = torch.optim.AdamW(model.parameters())


def step():
    start = time.perf_counter()
    x, y = torch.randn(2048, 1024, device="cuda"), torch.randint(10, (2048,), device="cuda")
    update(optimizer, cross_entropy(model(x), y))
    return time.perf_counter() - start


def speed():
    return statistics.median(step() for _ in range(300))


def longest_pause():
    """Keeps busy until the next line, and changes nothing."""
    x, longest, last = torch.ones(2048, 1024, device="cuda"), 0, time.perf_counter()
    while not select.select([sys.stdin], [], [], 0)[0]:
        (x + 1).sum().item()
        longest, last = max(longest, time.perf_counter() - last), time.perf_counter()
    return longest


def leak():
    with model[1].register_forward_hook(lambda _module, _inputs, output: outputs.append(output.detach())):
        for _ in range(200):
            step()
    return losses[-1]


def leak_in_block():
    import gpumem

    with gpumem.trace() as run:
        leak()
    return run.report["findings"][0]["bytes_per_iteration"]


PR_SET_PTRACER = 0x59616D61
ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_long(-1))  # for Yama
for line in sys.stdin:
    print(globals()[line.strip()](), flush=True)
