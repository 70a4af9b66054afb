"""Training, as it is commonly written."""

import os
import random

import torch
from job import CHANGE, FIX, llama, perceptron, run, tokens, trainer_for, update
from torch.nn.functional import cross_entropy


def gpt2(steps=4, kept=None):
    from transformers import GPT2Config, GPT2LMHeadModel

    model = GPT2LMHeadModel(GPT2Config(n_layer=6)).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(steps):
        text = tokens(2, 512)
        result = model(text, labels=text)
        update(optimizer, result.loss)
        if kept is not None:
            kept.append(result.logits.detach())


def gpt2_keeps_logits():
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
    torch.use_deterministic_algorithms(True)  # so that two runs' losses can be compared
    gpt2(10, [])


def convnet():
    import timm
    import timm.utils

    torch.backends.cudnn.benchmark = True
    model = timm.create_model("resnet18", num_classes=10).cuda()
    average = timm.utils.ModelEmaV3(model)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
    images, labels = torch.randn(200, 3, 96, 96), torch.randint(10, (200,))
    for _ in range(2):
        model.train()
        for x, y in zip(images.split(32), labels.split(32)):
            with torch.autocast("cuda", torch.bfloat16):
                loss = cross_entropy(model(x.cuda()), y.cuda())
            update(optimizer, loss)
            average.update(model)
        model.eval()
        with torch.no_grad():
            for x in images.split(32):
                model(x.cuda()).argmax(1).cpu()


def compiled():
    model = perceptron(1024, 4096, 4096, 1024)
    optimizer = torch.optim.AdamW(model.parameters())
    graphed = torch.compile(model, mode="reduce-overhead")
    for _ in range(30):
        update(optimizer, graphed(torch.randn(4096, 1024, device="cuda")).square().mean())


def lightning():
    import lightning
    import torchmetrics
    from torch.utils.data import DataLoader, TensorDataset

    class Classifier(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layers = perceptron(256, 2048, 2048, 4)
            self.area = torchmetrics.AUROC("multiclass", num_classes=4)

        def training_step(self, batch):
            loss = cross_entropy(self.layers(batch[0]), batch[1])
            self.log("loss", loss, on_epoch=True)
            return loss

        def validation_step(self, batch):
            self.area.update(self.layers(batch[0]).float(), batch[1])
            self.log("area", self.area)

        def configure_optimizers(self):
            return torch.optim.AdamW(self.parameters())

    data = DataLoader(TensorDataset(torch.randn(2560, 256), torch.randint(4, (2560,))), batch_size=256)
    quiet = {"logger": False, "enable_progress_bar": False, "enable_checkpointing": False}
    lightning.Trainer(max_epochs=3, precision="bf16-mixed", devices=1, **quiet).fit(Classifier(), data, data)


def lora():
    from peft import LoraConfig, get_peft_model

    model = get_peft_model(llama(2), LoraConfig(target_modules=["q_proj", "v_proj"], task_type="CAUSAL_LM"))
    options = {"max_steps": 8, "gradient_accumulation_steps": 2, "eval_strategy": "steps", "eval_steps": 4}
    trainer_for(model, 2, 256, **options).train()


def large_batch():
    options = {"checkpointing": {"gradient_checkpointing": True}, "adafactor": {"optim": "adafactor"}}.get(CHANGE, {})
    trainer_for(llama(12), 4 if FIX else 8, 1024, max_steps=3, **options).train()


def gathered_logits():
    options = {"max_steps": 2, "eval_accumulation_steps": 1 if FIX else None}
    trainer = trainer_for(llama(2), 2, 512, lambda _: {}, examples=32, **options)
    trainer.train()
    trainer.evaluate()


def varying_lengths():
    model = llama(4)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5)
    lengths = random.Random(0)
    for _ in range(20):
        text = tokens(8, lengths.randint(256, 2048))
        update(optimizer, model(text, labels=text, use_cache=False).loss)


run(globals())
