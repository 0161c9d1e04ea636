"""Tiny networks of well-known architectures, exported to ONNX with dynamic axes."""

from dataclasses import dataclass

import torch
import transformers
from torchvision.models.resnet import BasicBlock, ResNet


@dataclass
class Network:
    module: torch.nn.Module
    # For each input, a function from a size factor to an example, and the names of dynamic axes.
    inputs: dict

    def feeds(self, factor):
        return {name: make(factor).numpy() for name, (make, _) in self.inputs.items()}

    def export(self, path, dynamo):
        examples = tuple(make(2) for make, _ in self.inputs.values())
        axes = {name: dynamic for name, (_, dynamic) in self.inputs.items()}
        if dynamo:
            options = {"dynamic_shapes": tuple(axes.values()), "verbose": False}
        else:
            options = {"dynamic_axes": axes, "opset_version": 17}
        torch.onnx.export(
            self.module.eval(), examples, path, input_names=list(axes), dynamo=dynamo, **options
        )


class Gpt2(torch.nn.Module):
    def __init__(self):
        super().__init__()
        config = transformers.GPT2Config(
            vocab_size=64, n_positions=64, n_embd=16, n_layer=2, n_head=2, use_cache=False
        )
        self.model = transformers.GPT2LMHeadModel(config)

    def forward(self, ids, mask):
        return self.model(input_ids=ids, attention_mask=mask).logits


class Whisper(torch.nn.Module):
    def __init__(self):
        super().__init__()
        stacks = {
            f"{stack}_{key}": size
            for stack in ("encoder", "decoder")
            for key, size in {"layers": 2, "attention_heads": 2, "ffn_dim": 32}.items()
        }
        tokens = {f"{kind}_token_id": 1 for kind in ("pad", "bos", "eos", "decoder_start")}
        config = transformers.WhisperConfig(
            vocab_size=64,
            num_mel_bins=8,
            d_model=16,
            max_source_positions=10,
            max_target_positions=64,
            use_cache=False,
            **stacks,
            **tokens,
        )
        self.model = transformers.WhisperForConditionalGeneration(config)

    def forward(self, features, ids):
        mask = torch.ones_like(ids)
        return self.model(features, decoder_input_ids=ids, decoder_attention_mask=mask).logits


def network(name):
    torch.manual_seed(0)
    tokens = (lambda n: torch.ones(n, 3 * n + 1, dtype=torch.int64), {0: "batch", 1: "sequence"})
    if name == "gpt2":
        return Network(Gpt2(), {"ids": tokens, "mask": tokens})
    if name == "whisper":
        features = (lambda n: torch.randn(n, 8, 20), {0: "batch"})
        return Network(Whisper(), {"features": features, "ids": tokens})
    image = (
        lambda n: torch.randn(n, 3, 33 * n, 31 * n + 9),
        {0: "batch", 2: "height", 3: "width"},
    )
    return Network(ResNet(BasicBlock, [1, 1, 1, 1], num_classes=10), {"image": image})
