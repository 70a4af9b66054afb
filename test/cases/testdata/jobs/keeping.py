"""One small training loop, and the ways in which people keep its tensors."""

import collections
import gc

import torch
from job import FIX, perceptron, run, update
from torch.nn.functional import cross_entropy

model = perceptron(1024, 2048, 2048, 10)
optimizer = torch.optim.AdamW(model.parameters())


def examples():
    return torch.randn(2048, 1024, device="cuda"), torch.randint(10, (2048,), device="cuda")


def step():
    x, y = examples()
    loss = cross_entropy(model(x), y)
    update(optimizer, loss)
    return loss


def running_sum():
    total = 0
    for _ in range(60):
        total += step()


def losses():
    history = []
    for _ in range(100):
        history.append(step().detach())


def hooked():
    outputs, where = [], "cpu" if FIX else "cuda"
    model[1].register_forward_hook(lambda _module, _inputs, output: outputs.append(output.detach().to(where)))
    for _ in range(40):
        step()


def bounded():
    recent = collections.deque(maxlen=20)
    for _ in range(60):
        step()
        recent.append(examples()[0])


def concatenated():
    seen = torch.empty(0, 1024, device="cuda")
    for _ in range(40):
        step()
        seen = torch.cat([seen, examples()[0]])


def check_batch():
    x, _ = examples()
    raise ValueError(f"can't use a batch of {len(x)}")


def kept_errors():
    errors = []
    for _ in range(40):
        step()
        try:
            check_batch()
        except ValueError as error:
            errors.append(error)


def scored_with_gradients():
    for _ in range(2):
        for _ in range(30):
            step()
        with torch.set_grad_enabled(not FIX):
            total = 0
            for _ in range(20):
                x, y = examples()
                total += cross_entropy(model(x), y)
        del total


class Sample:
    def __init__(self, features):
        self.features = features
        self.owner = None if FIX else self


def cyclic():
    gc.set_threshold(100)
    for _ in range(300):
        step()
        with torch.no_grad():
            Sample(model[0](examples()[0]))


run(globals())
