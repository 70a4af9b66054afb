"""Fine-tunes a Llama of 1.1 billion weights on random text. With 16 sequences a batch, it runs out of 80 GB."""

import sys
import tempfile

import torch
from transformers import AutoModelForCausalLM, LlamaConfig, Trainer, TrainingArguments

batch = int(sys.argv[1]) if len(sys.argv) > 1 else 16
shape = {"hidden_size": 2048, "intermediate_size": 5632, "num_hidden_layers": 22, "num_key_value_heads": 4}
with torch.device("cuda"):
    model = AutoModelForCausalLM.from_config(LlamaConfig(**shape, use_cache=False), dtype=torch.bfloat16)

rows = [{"input_ids": row, "labels": row} for row in torch.randint(32000, (256, 2048))]
quiet = {"save_strategy": "no", "report_to": [], "disable_tqdm": True}
arguments = TrainingArguments(tempfile.mkdtemp(), per_device_train_batch_size=batch, max_steps=4, bf16=True, **quiet)
Trainer(model, arguments, train_dataset=rows).train()
