"""What the jobs share. A job is a function, run as "FILE NAME [CHANGE]". The change "fix" is gpumem's first remedy."""

import json
import sys
import tempfile

import torch

MIB, GIB = 1 << 20, 1 << 30
CHANGE = "".join(sys.argv[2:])
FIX = CHANGE == "fix"
VOCABULARY = 32000
# The job's own counts of its tensors' bytes, by the name of the mark that it set as it counted them.
counts = {}
losses = []
torch.manual_seed(0)


def run(jobs):
    """Runs the named job, and prints PyTorch's own figures even if it fails."""
    try:
        jobs[sys.argv[1]]()
    finally:
        own = {"tensor_peak_bytes": torch.cuda.max_memory_allocated(), "roles": counts, "losses": losses[-5:]}
        print(json.dumps({**own, "reserved_peak_bytes": torch.cuda.max_memory_reserved()}), flush=True)


def block(size):
    return torch.empty(size, dtype=torch.uint8, device="cuda")


def tokens(batch, length):
    return torch.randint(3, VOCABULARY, (batch, length), device="cuda")


def llama(layers, width=1024, dtype=torch.bfloat16):
    from transformers import AutoModelForCausalLM, LlamaConfig

    config = LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=width,
        intermediate_size=width * 11 // 4,
        num_hidden_layers=layers,
        num_attention_heads=16,
        max_position_embeddings=4096,
    )
    with torch.device("cuda"):
        return AutoModelForCausalLM.from_config(config, dtype=dtype)


def trainer_for(model, batch, length, metrics=None, examples=8, **options):
    from transformers import Trainer, TrainingArguments

    model.config.use_cache = False
    rows = [{"input_ids": row, "labels": row} for row in torch.randint(VOCABULARY, (256, length))]
    sizes = {"per_device_train_batch_size": batch, "per_device_eval_batch_size": batch}
    quiet = {"save_strategy": "no", "report_to": [], "disable_tqdm": True}
    arguments = TrainingArguments(tempfile.mkdtemp(), bf16=True, **sizes, **quiet, **options)
    return Trainer(model, arguments, train_dataset=rows, eval_dataset=rows[:examples], compute_metrics=metrics)


def perceptron(*widths):
    layers = []
    for inputs, outputs in zip(widths, widths[1:]):
        layers += [torch.nn.Linear(inputs, outputs), torch.nn.ReLU()]
    return torch.nn.Sequential(*layers[:-1]).cuda()


def update(optimizer, loss):
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    losses.append(loss.item())
