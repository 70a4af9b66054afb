"""Runs cells in a real Jupyter kernel, and writes what each one showed to the file that is named."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

from jupyter_client.manager import start_new_kernel

CELLS = [
    "%load_ext gpumem\nfrom training import MIB, allocator, offsets",
    "def keep():\n    allocator.tensor(next(offsets) * MIB, 2 * MIB)",
    "%%gpumem\nfor _ in range(20):\n    allocator.tensor(next(offsets) * MIB, MIB)\n    keep()\n6 * 7",
    "%%gpumem -o kept.gpumem\nallocator.refuse(1 << 30)\nraise MemoryError('full')",
]

results = []
manager, client = start_new_kernel()
try:
    for cell in CELLS:
        shown: list[Any] = []
        reply = client.execute_interactive(cell, output_hook=shown.append, timeout=120)
        outputs = [message["content"]["data"] for message in shown if "data" in message["content"]]
        results.append({"status": reply["content"]["status"], "outputs": outputs})
finally:
    client.stop_channels()
    manager.shutdown_kernel(now=True)
Path(sys.argv[1]).write_text(json.dumps(results))
