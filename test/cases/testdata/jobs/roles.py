"""Jobs that count their own weights, gradients, optimizer state and KV cache, and set a mark wherever they do."""

import os
import tempfile

import torch
from job import counts, llama, perceptron, run, tokens, trainer_for
from torch import distributed, nn
from torch.optim.optimizer import register_optimizer_step_post_hook


def size(tensors):
    local = [getattr(t, "_local_tensor", t) for t in tensors if torch.is_tensor(t)]
    return sum(t.numel() * t.element_size() for t in local if t.is_cuda)


def count(mark, model, optimizer=None, cache=None):
    torch.cuda.nvtx.mark(mark)
    counts[mark] = {
        "weights": size([*model.parameters(), *model.buffers()]),
        "gradients": size(p.grad for p in model.parameters()),
        "optimizer": size(v for state in optimizer.state.values() for v in state.values()) if optimizer else 0,
        "kv_cache": size(t for layer in cache.layers for t in (layer.keys, layer.values)) if cache else 0,
    }


def count_updates(model):
    """Counts after each of the optimizer's steps, while the gradients still exist."""
    register_optimizer_step_post_hook(lambda optimizer, *_: count(f"update {len(counts)}", model, optimizer))


def train(model, optimizer, loss_of_batch, passes=1, **clearing):
    count_updates(model)
    for _ in range(3):
        for _ in range(passes):
            loss_of_batch().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad(**clearing)


def language_loss(model, batch=4):
    text = tokens(batch, 512)
    return model(text, labels=text, use_cache=False).loss


def regression_loss(model):
    """Its activations are the same size as the weights."""
    return model(torch.randn(2048, 2048, device="cuda")).square().mean()


def autocast():
    model = llama(2).float()
    optimizer = torch.optim.AdamW(model.parameters())
    halfway = model.model.layers[1].input_layernorm.weight
    halfway.register_post_accumulate_grad_hook(lambda _: count(f"backward {len(counts)}", model, optimizer))
    train(model, optimizer, torch.autocast("cuda", torch.bfloat16)(lambda: language_loss(model)))


def accumulated():
    model = llama(2)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    train(model, optimizer, lambda: language_loss(model), passes=2, set_to_none=False)


def momentum():
    import timm

    model = timm.create_model("resnet18").cuda()
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9, foreach=False)
    train(model, optimizer, lambda: model(torch.randn(32, 3, 128, 128).cuda()).square().mean())


def checkpointed():
    model = llama(4)
    count_updates(model)
    trainer_for(model, 4, 512, max_steps=3, gradient_checkpointing=True, gradient_accumulation_steps=2).train()


def adapters():
    from peft import LoraConfig, get_peft_model

    model = get_peft_model(llama(2), LoraConfig(r=64, target_modules="all-linear", task_type="CAUSAL_LM"))
    count_updates(model)
    trainer_for(model, 2, 256, max_steps=3, optim="adafactor").train()


def lightning_module():
    import lightning

    class Regressor(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layers = perceptron(*[2048] * 4).cpu()

        def training_step(self, batch):
            return self.layers(batch).square().mean()

        def configure_optimizers(self):
            return torch.optim.RMSprop(self.parameters())

    model = Regressor()
    count_updates(model)
    quiet = {"logger": False, "enable_progress_bar": False, "enable_checkpointing": False}
    lightning.Trainer(max_epochs=1, precision="16-mixed", devices=1, **quiet).fit(model, torch.randn(4, 512, 2048))


def fused_kernels():
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(512, 8, batch_first=True), 2).cuda()
    compiled = torch.compile(model)
    batch = (32, 256, 512)
    train(model, torch.optim.AdamW(model.parameters()), lambda: compiled(torch.randn(batch, device="cuda")).mean())


def join_group():
    """Without torchrun, this is rank 0 of two, and its collectives move no data."""
    if "RANK" in os.environ:
        distributed.init_process_group("gloo")
    else:
        from torch.testing._internal.distributed.fake_pg import FakeStore

        distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=2)


def buckets(**options):
    distributed.init_process_group("gloo", store=distributed.HashStore(), rank=0, world_size=1)
    model = nn.parallel.DistributedDataParallel(perceptron(*[2048] * 6), **options)
    train(model, torch.optim.AdamW(model.parameters()), lambda: regression_loss(model))


def bucket_views():
    buckets(gradient_as_bucket_view=True)


def sharded():
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

    join_group()
    model, mesh = llama(3).float(), init_device_mesh("cuda", (2,))
    for module in [*model.model.layers, model]:
        fully_shard(module, mesh=mesh, mp_policy=MixedPrecisionPolicy(torch.bfloat16, torch.float32))
    train(model, torch.optim.AdamW(model.parameters()), lambda: language_loss(model))


def flat_shards():
    from torch.distributed.fsdp import FullyShardedDataParallel
    from torch.distributed.fsdp.wrap import ModuleWrapPolicy

    join_group()
    model = llama(3)
    model = FullyShardedDataParallel(model, auto_wrap_policy=ModuleWrapPolicy({type(model.model.layers[0])}))
    train(model, torch.optim.AdamW(model.parameters()), lambda: language_loss(model))


def pretrained(**options):
    from transformers import AutoModelForCausalLM

    with tempfile.TemporaryDirectory() as directory:
        llama(2).save_pretrained(directory)
        model = AutoModelForCausalLM.from_pretrained(directory, device_map="cuda")
    limits = {"max_new_tokens": 8, "min_new_tokens": 8, "pad_token_id": 0, "return_dict_in_generate": True}
    count("generated", model, cache=model.generate(tokens(32, 512), **limits, **options).past_key_values)


def static_cache():
    pretrained(cache_implementation="static", disable_compile=True)


run(globals())
