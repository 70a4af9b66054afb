"""Jobs that take a size as their change, for "gpumem fit --vary"."""

import os

import torch
from job import CHANGE, llama, run, tokens, trainer_for, update

SIZE, STEPS = int(CHANGE), int(os.environ.get("STEPS", "200"))


def llama_batch():
    trainer_for(llama(8), SIZE, 512, max_steps=STEPS).train()


def llama_length():
    trainer_for(llama(8), 4, SIZE, max_steps=STEPS).train()


def gpt2():
    from transformers import GPT2Config, GPT2LMHeadModel

    model = GPT2LMHeadModel(GPT2Config()).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(STEPS):
        text = tokens(SIZE, 512)
        update(optimizer, model(text, labels=text).loss)


def resnet():
    import timm

    model = timm.create_model("resnet50").cuda()
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
    for _ in range(STEPS):
        update(optimizer, model(torch.randn(SIZE, 3, 224, 224, device="cuda")).square().mean())


def generation():
    llama(8).generate(tokens(SIZE, 256), max_new_tokens=32, min_new_tokens=32, pad_token_id=0)


run(globals())
