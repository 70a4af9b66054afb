"""Writes a snapshot of about 200 MB, shaped as PyTorch writes a long training loop's: "snapshot.py FILE"."""

import pickle
import sys

MIB = 1 << 20
LAYERS, STEPS, BASE = 40, 6000, 1 << 46


def frame(filename: str, name: str, line: int) -> dict[str, object]:
    return {"line": line, "name": name, "filename": filename}


# Frames are shared, and each entry has a list of its own.
native = [frame("??", f"at::_ops::operator_{n}::call(at::Tensor const&)", 0) for n in range(110)]
layers = [frame("/app/model.py", "forward", n) for n in range(LAYERS)]
outer = [
    frame("/env/site-packages/torch/nn/modules/module.py", "_call_impl", 1784),
    frame("/app/train.py", "<module>", 9),
]
history: list[dict[str, object]] = []


def log(action: str, layer: int, size: int) -> None:
    frames = [*native, layers[layer], *outer]
    history.append(
        {
            "action": action,
            "addr": BASE + layer * 4 * MIB,
            "size": size,
            "stream": 0,
            "time_us": 2 * 10**15 + len(history),
            "frames": frames,
        }
    )


log("segment_alloc", 0, LAYERS * 4 * MIB)
for _ in range(STEPS):
    for layer in range(LAYERS):
        log("alloc", layer, 4 * MIB)
    for layer in range(LAYERS):
        log("free_requested", layer, 4 * MIB)
        log("free_completed", layer, 4 * MIB)
size = LAYERS * 4 * MIB
segment = {
    "device": 0,
    "address": BASE,
    "total_size": size,
    "stream": 0,
    "blocks": [{"size": size, "state": "inactive"}],
}
with open(sys.argv[1], "wb") as file:
    pickle.dump({"segments": [segment], "device_traces": [history]}, file)
