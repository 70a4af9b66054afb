"""Makes tensors in bursts. Prints the clock's readings before and after each, by its size."""

import json
import sys
import time

from fake_torch import allocator

allocator.reserve(16 << 20)
times: dict[int, list[int]] = {}
for size in range(1, 4000):
    before = time.monotonic_ns()
    allocator.tensor(size * 4096, size)
    times[size] = [before, time.monotonic_ns()]
    if size % 100 == 0:
        time.sleep(size / 1e6)
json.dump(times, sys.stdout)
