"""Jobs for the stand-ins of JAX and CuPy, run as "arrays.py NAME"."""

import ctypes
import sys
from ctypes import byref, c_uint64, c_void_p

MIB, GIB = 1 << 20, 1 << 30
cuda = ctypes.CDLL("libcuda.so.1")
cuda.cuInit(0)
context = c_void_p()
cuda.cuDevicePrimaryCtxRetain(byref(context), 0)
cuda.cuCtxSetCurrent(context)

sys.path.insert(0, ".")
from cupy.cuda import memory

plugin = ctypes.CDLL("./xla_cuda_plugin.so")
for name in "GetPjrtApi", "jax_put", "jax_call", "jax_peak":
    getattr(plugin, name).restype = c_uint64
api = c_uint64(plugin.GetPjrtApi())


class Array:
    def __init__(self, handle):
        self.handle = c_uint64(handle)
        if not handle:
            sys.exit(1)

    def __del__(self):
        if self.handle:
            plugin.jax_drop(api, self.handle)


def put(size):
    return Array(plugin.jax_put(api, c_uint64(size)))


def jit(output, temporary, donates=False, fails_late=False):
    function = (c_uint64 * 4)(output, temporary, donates, fails_late)
    return lambda x: Array(plugin.jax_call(api, function, x.handle))


def jax_leak(keeps=True):
    weights, step, score, kept = put(64 * MIB + 4), jit(64 * MIB, 200 * MIB, True), jit(16 * MIB, 0), []
    for _ in range(40):
        weights = step(weights)
        kept = [*kept[: 99 * keeps], score(weights)]
    print(plugin.jax_peak())


def jax_healthy():
    jax_leak(False)


def jax_full():
    jit(2 * GIB, GIB)(put(4 * GIB))


def jax_fails_late():
    first, second = jit(2 * GIB, GIB, fails_late=True), jit(GIB, 0, fails_late=True)
    second(first(put(4 * GIB)))
    print(plugin.jax_peak())
    sys.exit(1)


def cupy_retried_healthy():
    for gib in 50, 40, 51, 41, 52:
        memory.take(gib * GIB)


def cupy_leak():
    kept = []
    for _ in range(40):
        work = memory.take(32 * MIB)
        del work
        kept.append(memory.take(8 * MIB))


def cupy_healthy():
    block = None
    for _ in range(40):
        block = memory.take(8 * MIB)
    return block


def starved():
    return put(MIB), memory.take(70 * GIB), memory.take(5 * GIB)


globals()[sys.argv[1]]()
