"""For each line of input, prints the mean of ten reference training steps, in nanoseconds.

With the argument "history", PyTorch's own memory recorder is on.
"""

import os
import statistics
import sys
import time

import torch

if "history" in sys.argv:
    torch.cuda.memory._record_memory_history(max_entries=100_000)

layer = torch.nn.TransformerEncoderLayer(512, 8, 2048, batch_first=True)
model = torch.nn.TransformerEncoder(layer, 6).cuda()
optimizer = torch.optim.AdamW(model.parameters())
batch = torch.randn(8, 128, 512, device="cuda")


def step() -> int:
    start = time.perf_counter_ns()
    model(batch).square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()
    torch.cuda.synchronize()
    return time.perf_counter_ns() - start


def pin_both_threads() -> None:
    """Keeps this thread and autograd's on one core, where a step is faster and half as noisy."""
    core = {max(os.sched_getaffinity(0))}
    leaf = torch.ones(1, device="cuda", requires_grad=True)
    leaf.register_hook(lambda _: os.sched_setaffinity(0, core))
    leaf.sum().backward()
    os.sched_setaffinity(0, core)


for _ in range(5):
    step()
pin_both_threads()
for _request in sys.stdin:
    # Two steps pay for the wait: cold caches, and the reading that a tracer takes after a pause.
    times = [step() for _ in range(12)]
    print(statistics.mean(times[2:]), flush=True)
