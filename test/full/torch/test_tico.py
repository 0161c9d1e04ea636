"""Tiny networks of well-known architectures, exported by TICO and compared with PyTorch."""

import pytest
import tico
import torch
import transformers
from torchvision.models.resnet import BasicBlock, Bottleneck, ResNet

from modelgraph.check import assert_close

SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 48,
}


class FirstOutput(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, *inputs):
        return self.model(*inputs)[0]


def resnet(block):
    return ResNet(block, [1, 1, 1, 1], num_classes=10), [torch.randn(2, 3, 48, 40)]


def vit():
    config = transformers.ViTConfig(image_size=32, patch_size=8, **SIZES)
    return FirstOutput(transformers.ViTForImageClassification(config)), [torch.randn(2, 3, 32, 32)]


def tokens():
    mask = torch.ones(2, 7, dtype=torch.int64)
    mask[1, 5:] = 0
    return [torch.randint(64, (2, 7)), mask]


def bert():
    config = transformers.BertConfig(vocab_size=64, max_position_embeddings=16, **SIZES)
    return FirstOutput(transformers.BertModel(config)), tokens()


def llama():
    config = transformers.LlamaConfig(
        vocab_size=64, num_key_value_heads=2, use_cache=False, **SIZES
    )
    return FirstOutput(transformers.LlamaForCausalLM(config)), tokens()


NETWORKS = {
    "resnet-basic": lambda: resnet(BasicBlock),
    "resnet-bottleneck": lambda: resnet(Bottleneck),
    "vit": vit,
    "bert": bert,
    "llama": llama,
}


@pytest.mark.parametrize("name", NETWORKS)
def test_export(tools, tmp_path, name):
    torch.manual_seed(0)
    module, inputs = NETWORKS[name]()
    path = tmp_path / "model.circle"
    with torch.no_grad():
        expected = module.eval()(*inputs).numpy()
        tico.convert(module, tuple(inputs)).save(path)
    assert_close(tools.convert_and_run(path, [value.numpy() for value in inputs]), [expected])
