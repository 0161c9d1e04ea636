"""Exported programs convert to what PyTorch eager and the ExecuTorch runtime compute."""

import copy

import onnx
import pytest
import torch
from executorch.backends.vulkan.partitioner.vulkan_partitioner import VulkanPartitioner
from executorch.backends.vulkan.quantizer import vulkan_quantizer
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.quantizer import xnnpack_quantizer
from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower
from executorch.exir.passes import MemoryPlanningPass
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass
from executorch.runtime import Runtime
from torch import nn, randn
from torch._higher_order_ops.map import map as map_rows
from torch._higher_order_ops.scan import scan
from torch.export import Dim, export
from torch.nn import functional
from torch.utils._pytree import tree_leaves
from torchao.quantization import (
    Int8DynamicActivationIntxWeightConfig,
    IntxWeightOnlyConfig,
    PerAxis,
    PerGroup,
    quantize_,
)
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

from modelgraph.check import FLOAT, QUANTIZED, Tolerance, assert_close, run_onnx

PARTITIONERS = {"portable": None, "xnnpack": XnnpackPartitioner, "vulkan": VulkanPartitioner}


class Module(nn.Module):
    """Calls function(self, *inputs), with the keyword arguments as submodules or buffers."""

    def __init__(self, function, **members):
        super().__init__()
        self.function = function
        for name, member in members.items():
            (self.register_buffer if torch.is_tensor(member) else self.add_module)(name, member)

    def forward(self, *inputs):
        return self.function(self, *inputs)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def lower(tools, module, inputs, backend, *, dynamic=None, options=None, **config):
    exported = export(module, inputs, dynamic_shapes=dynamic)
    partitioner = PARTITIONERS[backend]
    edge = to_edge_transform_and_lower(
        exported, partitioner=[partitioner(**options or {})] if partitioner else None
    )
    program = edge.to_executorch(ExecutorchBackendConfig(**config))
    path = tools.scratch / "model.pte"
    path.write_bytes(program.buffer)
    program.write_tensor_data_to_file(str(tools.scratch))
    assert backend == "portable" or "delegate @" in tools.text(path)
    return path


def arrays(results):
    return [result.detach().numpy() for result in tree_leaves(results)]


def check(tools, module, inputs, backend, *, feeds=None, tolerance=FLOAT, runs=True, **options):
    """Returns the program's text. The runtime has no Vulkan device, nor a way to name data."""
    reference = copy.deepcopy(module)
    path = lower(tools, module, inputs, backend, **options)
    for feed in feeds or [inputs]:
        actual = tools.convert_and_run(path, arrays(feed))
        assert_close(actual, arrays(reference(*feed)), tolerance)
        if runs and backend != "vulkan":
            method = Runtime.get().load_program(path).load_method("forward")
            assert_close(actual, arrays(method.execute(list(feed))), tolerance)
    return tools.text(path)


def convolutional():
    def forward(m, x):
        x = m.depthwise(m.norm(m.first(x)).relu())
        x = functional.max_pool2d(x + functional.relu6(m.pointwise(x)), 2, 2, ceil_mode=True)
        return m.head(functional.avg_pool2d(m.up(x), 2, 2).mean((2, 3), keepdim=True).flatten(1))

    return Module(
        forward,
        first=nn.Conv2d(3, 8, 3, stride=(2, 1), padding=1),
        norm=nn.BatchNorm2d(8),
        depthwise=nn.Conv2d(8, 8, 3, padding=2, dilation=2, groups=8),
        pointwise=nn.Conv2d(8, 8, 1),
        up=nn.ConvTranspose2d(8, 4, 3, stride=2, output_padding=1),
        head=nn.Linear(4, 5),
    ).eval()


def attention(*, is_causal):
    def forward(m, ids):
        x = m.norm(m.embedding(ids))
        query, key, value = m.projection(x).unflatten(-1, (3, 2, 8)).permute(2, 0, 3, 1, 4)
        if is_causal:
            y = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        else:
            y = (query @ key.transpose(2, 3)).softmax(-1) @ value
        return m.head(functional.gelu(m.rms(x + y.transpose(1, 2).flatten(2)))).softmax(-1)

    return Module(
        forward,
        embedding=nn.Embedding(20, 16),
        norm=nn.LayerNorm(16),
        rms=nn.RMSNorm(16),
        projection=nn.Linear(16, 48),
        head=nn.Linear(16, 6),
    ).eval()


def perceptron():
    layers = nn.Sequential(nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 8))
    return Module(lambda m, x: m.layers(x), layers=layers).eval()


def tokens(length):
    return (torch.randint(20, (1, length)),)


@pytest.mark.parametrize("backend", PARTITIONERS)
def test_convolutional(tools, backend):
    check(tools, convolutional(), (randn(2, 3, 9, 11),), backend)


@pytest.mark.parametrize("backend", PARTITIONERS)
def test_dynamic_attention(tools, backend):
    dynamic = (({1: Dim("length", min=2, max=12)},),)
    # The Vulkan exporter cannot store the infinities of a mask.
    module = attention(is_causal=backend != "vulkan")
    check(tools, module, tokens(5), backend, dynamic=dynamic, feeds=[tokens(3), tokens(12)])


@pytest.mark.parametrize("backend", PARTITIONERS)
def test_dynamic_images(tools, backend):
    module = Module(
        lambda m, x: functional.max_pool2d(m.conv(x).relu(), 2, 2).flatten(2),
        conv=nn.Conv2d(3, 4, 3, padding=1),
    )
    dynamic = (({0: Dim("batch", max=4), 3: 2 * Dim("half", min=2, max=8)},),)
    feeds = [(randn(1, 3, 6, 4),), (randn(3, 3, 6, 16),)]
    check(tools, module, (randn(2, 3, 6, 8),), backend, dynamic=dynamic, feeds=feeds)


def many_operators(_, x, y):
    unary = (torch.abs, torch.cos, torch.sin, torch.exp, torch.neg, torch.sigmoid, torch.tanh)
    activations = (functional.elu, functional.hardswish, functional.hardsigmoid, functional.gelu)
    return (
        *(function(x) for function in (*unary, *activations, torch.floor, torch.ceil, torch.round)),
        *(function(x.abs() + 1) for function in (torch.sqrt, torch.rsqrt, torch.log, torch.log10)),
        *(x - y, x * 2, x / (y * y + 1), x**2, torch.minimum(x, y), torch.maximum(x, y)),
        *(torch.div(x, y, rounding_mode="floor"), torch.where(x > y, x, y), (x < 0) & (y >= 0)),
        *(x.amax(3, keepdim=True), x.amin(1), x.sum((1, 2)), x.argmax(-1), x.var(2)),
        *(x[:, 1:3], x[:, :, 2], x.flip(1), x.repeat(1, 2, 1, 1), y.expand(2, 4, 5, 6) + x[:1]),
        *(
            torch.cat([x, x * x, y.expand_as(x)], 1),
            *x.split([1, 3], 1),
            x.transpose(1, 3) @ x[0, :, :2, 0],
        ),
        *(x.log_softmax(1), functional.leaky_relu(x, 0.2), functional.pixel_shuffle(x, 2)),
        *(functional.pad(x, (1, 2, 0, 1), value=3.0), functional.group_norm(x, 2)),
        *(
            functional.interpolate(x, (7, 9), mode="bilinear"),
            functional.interpolate(x, scale_factor=2),
        ),
        *(x + torch.arange(6), x + torch.full_like(x, 2), x.index_select(1, torch.tensor([3, 0]))),
    )


@pytest.mark.parametrize("backend", ["xnnpack", "vulkan"])
def test_operators_in_delegates(tools, backend):
    check(tools, Module(many_operators), (randn(1, 4, 5, 6), randn(5, 6)), backend)


@pytest.mark.parametrize("factors", [(0.29, 1.5), (0.7, 0.58), (1.005, 2.0)])
def test_upsampled_sizes(tools, factors):
    """Sizes are truncated in double precision, and an axis that keeps its size is copied."""
    module = nn.Upsample(scale_factor=factors, mode="bilinear")
    check(tools, module, (randn(1, 1, 100, 50),), "portable")


def test_xnnpack_upsamples_by_sizes(tools):
    """The exporter drops the factor, so where a size is rounded the program is not its module."""
    module, x = nn.Upsample(scale_factor=1.5, mode="bilinear"), randn(1, 2, 5, 7)
    path = lower(tools, module, (x,), "xnnpack")
    (native,) = Runtime.get().load_program(path).load_method("forward").execute([x])
    assert not torch.allclose(native, module(x), atol=0.01)
    assert_close(tools.convert_and_run(path, arrays(x)), arrays(native))


def test_grouped_transposed_convolution(tools):
    module = nn.ConvTranspose2d(4, 6, (3, 2), stride=2, padding=(1, 0), groups=2)
    assert "XNNConvTranspose2d" in check(tools, module, (randn(1, 4, 5, 3),), "xnnpack")


@pytest.mark.parametrize("backend", ["portable", "xnnpack"])
def test_channels_last(tools, backend):
    module = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU())
    if backend == "portable":
        module = module.to(memory_format=torch.channels_last)
    inputs = (randn(2, 3, 5, 6).to(memory_format=torch.channels_last),)
    assert "dim_order = [0, 2, 3, 1]" in check(tools, module, inputs, backend)


def quantize(module, inputs, quantizer):
    prepared = prepare_pt2e(export(module, inputs).module(), quantizer)
    prepared(*inputs)
    return convert_pt2e(prepared)


def int8_quantizer(**options):
    config = xnnpack_quantizer.get_symmetric_quantization_config(**options)
    return xnnpack_quantizer.XNNPACKQuantizer().set_global(config)


@pytest.mark.parametrize("backend", PARTITIONERS)
def test_static_int8(tools, backend):
    import executorch.kernels.quantized  # noqa: F401

    def forward(m, x):
        x = m.depthwise(m.first(x).relu())
        return m.head((x + m.pointwise(x)).flatten(1))

    module = Module(
        forward,
        first=nn.Conv2d(3, 8, (3, 2), stride=2),
        depthwise=nn.Conv2d(8, 8, 3, padding=1, groups=8),
        pointwise=nn.Conv2d(8, 8, 1),
        head=nn.Linear(72, 6),
    )
    inputs = (randn(1, 3, 7, 6),)
    module = quantize(module, inputs, int8_quantizer(is_per_channel=True))
    check(tools, module, inputs, backend, tolerance=QUANTIZED)


def test_dynamic_int8(tools):
    inputs = (randn(2, 3, 64),)
    module = quantize(perceptron(), inputs, int8_quantizer(is_per_channel=True, is_dynamic=True))
    assert "num_nonbatch_dims" in check(tools, module, inputs, "xnnpack", tolerance=QUANTIZED)


@pytest.mark.parametrize("bits", [4, 8])
def test_vulkan_weight_only(tools, bits):
    inputs = (randn(3, 64),)
    config = vulkan_quantizer.get_symmetric_quantization_config(is_dynamic=False, weight_bits=bits)
    module = nn.Linear(64, 8, bias=False)
    module = quantize(module, inputs, vulkan_quantizer.VulkanQuantizer().set_global(config))
    check(tools, module, inputs, "vulkan", tolerance=QUANTIZED)


@pytest.mark.parametrize(
    ("backend", "scheme"),
    [("xnnpack", "groups"), ("xnnpack", "rows"), ("vulkan", "groups"), ("vulkan", "weights")],
)
def test_int4(tools, backend, scheme):
    module = perceptron()
    granularity = PerAxis(0) if scheme == "rows" else PerGroup(32)
    quantize_(
        module,
        IntxWeightOnlyConfig(weight_dtype=torch.int4, granularity=granularity)
        if scheme == "weights"
        else Int8DynamicActivationIntxWeightConfig(
            weight_dtype=torch.int4, weight_granularity=granularity
        ),
    )
    check(tools, module, (randn(2, 3, 64),), backend, tolerance=QUANTIZED)


def test_vulkan_int4_embedding(tools):
    module = Module(lambda m, ids: m.table(ids) * 2, table=nn.Embedding(20, 64))
    config = IntxWeightOnlyConfig(weight_dtype=torch.int4, granularity=PerGroup(32))
    quantize_(module, config, lambda layer, _: isinstance(layer, nn.Embedding))
    assert "embedding_q4gsw" in check(tools, module, tokens(5), "vulkan")


def test_vulkan_fused_attention(tools):
    """The exporter fuses these only in whole language models, so they are called directly."""

    def forward(_, query, key, cosines, sines):
        query, key = torch.ops.et_vk.apply_rotary_emb(query, key, cosines, sines)
        return torch.ops.et_vk.sdpa(query, key, key * 2)

    inputs = (randn(1, 3, 2, 8), randn(1, 3, 2, 8), randn(3, 4), randn(3, 4))
    text = check(tools, Module(forward), inputs, "vulkan")
    assert "apply_rotary_emb" in text and "et_vk.sdpa" in text


@pytest.mark.parametrize("width", [4, 8])
def test_vulkan_rotary_variants(tools, width):
    def forward(_, query, key, cosines, sines, pairs):
        halved = torch.ops.et_vk.apply_rotary_emb_hf(query, key, cosines, sines, 2)
        return halved, torch.ops.et_vk.apply_rotary_emb_interleaved(query.flatten(2), pairs)

    tables = (randn(6, width), randn(6, width), randn(1, 3, 8, 2))
    text = check(tools, Module(forward), (randn(1, 3, 2, 8), randn(1, 3, 1, 8), *tables), "vulkan")
    assert "apply_rotary_emb_hf" in text and "apply_rotary_emb_interleaved" in text


def test_half_precision(tools):
    close = Tolerance(relative=5e-3)
    check(tools, perceptron().half(), (randn(2, 64).half(),), "xnnpack", tolerance=close)
    options = {"compile_options": {"force_fp16": True}}
    check(tools, perceptron(), (randn(2, 64),), "vulkan", tolerance=close, options=options)


@pytest.mark.parametrize("backend", ["portable", "xnnpack"])
def test_conditional(tools, backend):
    def forward(m, x):
        def inner(x):
            return torch.cond(x[0, 0] > 0, lambda v: v.sin(), lambda v: v * 3, (x,))

        return torch.cond(x.sum() > 0, inner, lambda v: (v @ v.T @ v).relu(), (m.linear(x),))

    feeds = [(sign * randn(2, 4).abs(),) for sign in (1, -1)]
    module = Module(forward, linear=nn.Linear(4, 4))
    assert "executorch.cond" in check(tools, module, feeds[0], backend, feeds=feeds)


def test_nested_map_and_scan(tools):
    def step(carry, row):
        carry = (carry * 0.5 + row).tanh()
        return carry, carry * 2

    def forward(_, x, y):
        mapped = map_rows(lambda rows, y: map_rows(lambda row, y: row.cos() + y, rows, y), x, y)
        return mapped, scan(step, y, x[0])

    text = check(tools, Module(forward), (randn(2, 4, 3), randn(3)), "portable")
    assert text.count("executorch.loop") == 3


def test_state_over_several_calls(tools):
    def forward(m, position, x):
        m.cache[:, position] = x
        m.calls.add_(1)
        return m.cache.view(-1).sum() * m.calls

    module = Module(forward, cache=torch.ones(2, 4), calls=torch.ones(1))
    calls = [(torch.tensor([n]), randn(2, 1)) for n in (2, 0, 3)]
    passes = [InitializedMutableBufferPass(["cache", "calls"])]
    options = {"passes": passes, "emit_mutable_buffer_names": True}
    path = lower(tools, copy.deepcopy(module), calls[0], "portable", **options)
    assert tools.lint(path) == []
    converted = tools.convert(path, "--expose-state")
    names = [value.name for value in onnx.load(converted).graph.input[2:]]
    state = arrays([getattr(module, name).clone() for name in names])
    for call in calls:
        result, *state = run_onnx(converted, arrays(call) + state)
        assert_close([result], arrays(module(*call)))


def test_buffer_that_the_application_supplies(tools):
    module = Module(lambda m, x: m.total.add_(x) * 2, total=torch.zeros(3))
    planning = MemoryPlanningPass(alloc_mutable_buffers=False)
    options = {"memory_planning_pass": planning, "emit_mutable_buffer_names": True}
    check(tools, module, (randn(3),), "portable", runs=False, **options)
    assert tools.lint(tools.scratch / "model.pte") == []


def test_external_constants(tools):
    check(tools, perceptron(), (randn(2, 64),), "portable", runs=False, external_constants=True)
    assert list(tools.scratch.glob("*.ptd"))


def test_overlapping_conditionals_are_reported_where_the_runtime_is_wrong(tools):
    def forward(_, flag, x):
        first = torch.cond(flag, lambda v: v + 1, lambda v: v - 1, (x,))
        return first + torch.cond(flag, lambda v: v * 2, lambda v: v * 3, (x,))

    module, inputs = Module(forward), (torch.tensor(True), randn(4))
    path = lower(tools, module, inputs, "portable")
    (native,) = Runtime.get().load_program(path).load_method("forward").execute(list(inputs))
    is_reported = "memory-overlap" in [finding["rule"] for finding in tools.lint(path)]
    assert is_reported != torch.allclose(native, module(*inputs))
    assert_close(run_onnx(tools.convert(path), arrays(inputs)), arrays(module(*inputs)))
