"""Loops in JAX and CuPy, run as "arrays.py jax|cupy leak|healthy STEPS". Each prints its framework's own peak.

With 0 steps, it prints the mean of a hundred in nanoseconds, for each line of input.
"""

import itertools
import json
import sys
import time

LEAK, STEPS = sys.argv[2] == "leak", int(sys.argv[3])
NUMBERS = range(STEPS) if STEPS else itertools.count()
kept = []


def in_jax():
    import jax
    import jax.numpy as jnp

    def loss(weights, x):
        hidden = jax.nn.gelu(x @ weights[0])
        return jnp.square(jax.nn.gelu(hidden @ weights[1])).mean(), hidden

    @jax.jit
    def update(weights, x):
        (value, hidden), gradients = jax.value_and_grad(loss, has_aux=True)(weights, x)
        return [w - 0.01 * g for w, g in zip(weights, gradients)], value, hidden

    weights, x = [jnp.full((1024, 1024), 0.001), jnp.full((1024, 4096), 0.001)], jnp.ones((4096, 1024))
    for _ in NUMBERS:
        weights, value, hidden = update(weights, x)
        kept.append(hidden if LEAK else None)
        float(value)
        yield lambda: jax.devices()[0].memory_stats()["peak_bytes_in_use"]


def in_cupy():
    import cupy

    class Peak(cupy.cuda.MemoryHook):
        used = 0

        def malloc_postprocess(self, **_):
            Peak.used = max(Peak.used, cupy.get_default_memory_pool().used_bytes())

    def step():
        image = cupy.random.random((2048, 2048), dtype=cupy.float32)
        spectrum = cupy.abs(cupy.fft.fft2(image))
        kept.append(spectrum[:1] if LEAK else float(spectrum.max()))

    for number in NUMBERS:
        if number in (0, STEPS - 1):  # the hook is slow, and the peak is in one of these
            with Peak():
                step()
        else:
            step()
        yield lambda: Peak.used


def run(count):
    return list(itertools.islice(steps, count))[-1]


steps = {"jax": in_jax, "cupy": in_cupy}[sys.argv[1]]()
if STEPS:
    print(json.dumps({"tensor_peak_bytes": run(STEPS)()}))
else:
    run(10)
    for _request in sys.stdin:
        run(20)  # these pay for the wait
        start = time.perf_counter_ns()
        run(100)
        print((time.perf_counter_ns() - start) / 100, flush=True)
