"""Seeded random networks with odd sizes, for --target c."""

import random

import torch
from torch import nn
from torch.nn import functional

from tests.support.programs import Function, forward

_ACTIVATIONS = [nn.ReLU, nn.ReLU, nn.ReLU6, nn.Hardswish, nn.SiLU, nn.GELU, nn.Tanh, nn.LeakyReLU]
_CHANNELS = [1, 2, 3, 5, 7, 8, 12, 13, 16, 19, 24, 36]


class Step(nn.Module):
    def __init__(self, function, *parts):
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(parts)

    def forward(self, x):
        return self.function(x, *self.parts)


def _batch_norm(channels, rank):
    layer = [nn.BatchNorm1d, nn.BatchNorm2d][rank - 1](channels)
    for values in (layer.weight, layer.bias, layer.running_mean):
        nn.init.normal_(values, 0.3, 0.6)
    nn.init.uniform_(layer.running_var, 0.3, 1.5)
    return layer


def _convolution(rng, channels, rank, keeps_shape=False, is_transposed=False):
    def sizes(*options):
        return tuple(rng.choice(options) for _ in range(rank))

    groups = rng.choice([1, 1, channels, *(n for n in (2, 3, 4) if channels % n == 0)])
    outputs = (
        channels if keeps_shape else groups * rng.choice([1, 1, 2, 3] if groups > 1 else _CHANNELS)
    )
    kernel, dilation = sizes(1, 3, 5) if keeps_shape else sizes(1, 2, 3, 4), sizes(1, 1, 2, 3)
    kernel = (1,) * rank if rng.random() < 0.3 else kernel
    options = {"groups": groups, "dilation": dilation, "bias": rng.random() < 0.6}
    if keeps_shape:
        options["padding"] = tuple(k // 2 * d for k, d in zip(kernel, dilation, strict=True))
    elif rng.random() < 0.7:
        options |= {"stride": sizes(1, 1, 2, 3), "padding": sizes(0, 0, 1, 2)}
    kinds = [nn.ConvTranspose1d, nn.ConvTranspose2d] if is_transposed else [nn.Conv1d, nn.Conv2d]
    layers = [kinds[rank - 1](channels, outputs, kernel, **options)]
    layers += [_batch_norm(outputs, rank)] * (rng.random() < 0.6)
    return nn.Sequential(*layers, *[rng.choice(_ACTIVATIONS)()] * (rng.random() < 0.7))


def _step(rng, x):
    channels, rank = x.shape[1], x.dim() - 2

    def same():
        return _convolution(rng, channels, rank, keeps_shape=True)

    pools = [[nn.MaxPool1d, nn.AvgPool1d], [nn.MaxPool2d, nn.AvgPool2d]][rank - 1]
    spatial = list(range(2, x.dim()))
    options = [
        *[lambda: _convolution(rng, channels, rank)] * 7,
        lambda: _convolution(rng, channels, rank, is_transposed=True),
        lambda: Step(lambda x, f: x + f(x), same()),
        lambda: Step(lambda x, f, g: (g(f(x)) + x).relu(), same(), same()),
        lambda: Step(lambda x, f, g: f(x) * g(x).sigmoid(), same(), same()),
        lambda: Step(lambda x, f: torch.cat([f(x), x], 1), same()),
        lambda: Step(lambda x, f: x * f(x.mean(spatial, keepdim=True)).sigmoid(), same()),
        lambda: rng.choice(pools)(
            rng.choice([2, 3]), rng.choice([1, 2]), rng.choice([0, 1]), ceil_mode=rng.random() < 0.5
        ),
        lambda: Step(lambda x: functional.pad(x, [1, 2] * rank, value=0.5)),
        lambda: Step(lambda x: functional.pad(x, [1, 0] * rank, "replicate")),
        lambda: Step(lambda x: x[:, channels // 3 :, ..., 1:]),
        lambda: Step(lambda x: x.transpose(-1, -2)),
        lambda: Step(lambda x: x.softmax(1) - x),
        lambda: nn.GroupNorm(1 if channels % 2 else 2, channels, eps=0.01),
        lambda: nn.Sequential(
            nn.LayerNorm(x.shape[-1], eps=0.01), nn.Linear(x.shape[-1], rng.randint(3, 19))
        ),
        lambda: _batch_norm(channels, rank),
        lambda: nn.Upsample(scale_factor=1.5, mode="bilinear" if rank == 2 else "none"),
    ]
    return rng.choice(options)()


@torch.no_grad()
def random_network(seed):
    rng, rank = random.Random(seed), 1 if seed % 4 == 3 else 2
    shape = [
        rng.choice([1, 1, 2]),
        rng.choice(_CHANNELS),
        *(rng.randint(5, 17) for _ in range(rank)),
    ]
    given = x = torch.randn(shape)
    layers = []
    while len(layers) < 8:
        layer = _step(rng, x).eval()
        try:
            result = layer(x)
        except (
            RuntimeError,
            NotImplementedError,
        ):  # Such as a kernel that is larger than the image.
            continue
        if 4 < result.numel() < 20_000:
            layers, x = [*layers, layer], result
    if rng.random() < 0.5:
        layers += [nn.Flatten(), nn.Linear(x[0].numel(), rng.choice(_CHANNELS))]
    return forward(nn.Sequential(*layers), [given])


def random_chains(seed):
    """Elementwise chains, movement and state on 4 by 4 tensors, for the passes to fuse."""
    weight, order = torch.randn(4, 4) / 2, torch.tensor([2, 0, 3, 3])
    steps = [
        lambda a, b, k: a + b * k,
        lambda a, b, k: (a * b).tanh() - a,
        lambda a, b, k: a.relu() - k,
        lambda a, b, k: torch.where(a > b + k, a, b.t()),
        lambda a, b, k: a @ weight + b,
        lambda a, b, k: (a @ b).sin(),
        lambda a, b, k: a.t(),
        lambda a, b, k: a.flip(0) + a,
        lambda a, b, k: a.reshape(2, 2, 4).permute(2, 0, 1).reshape(4, 4),
        lambda a, b, k: torch.cat([a[1:] * 2, b[:1].neg()]),
        lambda a, b, k: torch.stack([a[:, ::2], b[:, 2:]], 2).flatten(1),
        lambda a, b, k: a[1].expand(4, 4) * b.amax(1, keepdim=True),
        lambda a, b, k: a.softmax(0) + a,
        lambda a, b, k: functional.layer_norm(a, [4], eps=0.1) + b,
        lambda a, b, k: a[order].cumsum(1) / 2,
        lambda a, b, k: a.index_put([order[:2]], b[2:]),
        lambda a, b, k: functional.pad(a[1:-1], [0, 0, 2, 0], value=k),
        lambda a, b, k: (((a > k).to(torch.uint8) - 2) * 3 + (b < k)).float() / 128,
        lambda a, b, k: a - torch.full_like(b, k).roll(1, 1),
    ]

    def model(*values, first, second):
        values, rng = [*values, first.clone(), second.clone()], random.Random(seed)
        for _ in range(30):
            a, b = rng.choice(values[-2:]), rng.choice(values if rng.random() < 0.4 else values[:4])
            values.append(rng.choice(steps)(a, b, rng.uniform(-1, 1)))
            if rng.random() < 0.1:
                rng.choice([first, second]).copy_(values[-1])
        return tuple(each.contiguous() for each in (*rng.sample(values[4:-1], 3), values[-1]))

    module = Function(model, first=torch.zeros(4, 4), second=torch.zeros(4, 4))
    return forward(module, *([torch.randn(4, 4), torch.randn(4, 4)] for _ in range(3)))
