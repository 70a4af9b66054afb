"""Runs a job and writes PyTorch's snapshot as it ends: "snapshot.py OUTPUT FILE NAME"."""

import runpy
import sys

import torch

output, sys.argv = sys.argv[1], sys.argv[2:]
torch.cuda.memory._record_memory_history()
try:
    runpy.run_path(sys.argv[0], run_name="__main__")
finally:
    torch.cuda.memory._dump_snapshot(output)
    with open(output + ".txt", "w") as figures:
        print(torch.cuda.memory_allocated(), torch.cuda.memory_reserved(), file=figures)
