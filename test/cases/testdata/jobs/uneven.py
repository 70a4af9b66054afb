"""DDP under torchrun, on one GPU. Rank 0 keeps 16 MiB a step."""

import torch
from job import perceptron, update
from torch import distributed

distributed.init_process_group("gloo")
model, samples = torch.nn.parallel.DistributedDataParallel(perceptron(1024, 2048, 1024)), []
optimizer = torch.optim.AdamW(model.parameters())


def step():
    result = model(torch.randn(4096, 1024, device="cuda"))
    update(optimizer, result.square().mean())
    if distributed.get_rank() == 0:
        samples.append(result.detach())


for _ in range(40):
    step()
distributed.destroy_process_group()
