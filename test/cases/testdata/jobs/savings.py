"""Jobs in float32, each of which takes as its change any of the remedies that come with an estimate."""

import torch
from job import CHANGE, llama, run, tokens, update
from torch.nn.functional import cross_entropy
from torch.utils.checkpoint import checkpoint


def loss_of(head, hidden, labels):
    return cross_entropy(head(hidden), labels, reduction="sum")


def training():
    model = llama(12, dtype=torch.float32)
    if CHANGE == "checkpointing":
        model.gradient_checkpointing_enable()
    optimizer = (torch.optim.Adafactor if CHANGE == "adafactor" else torch.optim.AdamW)(model.parameters())
    for _ in range(3):
        text = tokens(6, 1024)
        with torch.autocast("cuda", torch.bfloat16, enabled=CHANGE == "autocast"):
            hidden, labels = model.model(text, use_cache=False).last_hidden_state.flatten(0, 1), text.flatten()
            if CHANGE == "chunks":
                parts = zip(hidden.chunk(16), labels.chunk(16))
                loss = sum(checkpoint(loss_of, model.lm_head, *part, use_reentrant=False) for part in parts)
            else:
                loss = loss_of(model.lm_head, hidden, labels)
        update(optimizer, loss / len(labels))


def generation():
    model = llama(12, dtype=torch.bfloat16 if CHANGE == "half" else torch.float32)
    model.generate(tokens(32, 512), max_new_tokens=4, min_new_tokens=4, pad_token_id=0)


run(globals())
