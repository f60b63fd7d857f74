"""One ExecuTorch program of each kind, with the calls that a test makes of it.

An export takes seconds, so it is cached by the text of the function that describes it.
"""

import inspect
import math
import random
import re
import shutil
import struct
from importlib.metadata import version
from typing import NamedTuple

import torch
from executorch.exir import EdgeCompileConfig, ExecutorchBackendConfig, to_edge_transform_and_lower
from executorch.exir.passes import MemoryPlanningPass
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass
from torch import nn
from torch.export import Dim

from tests.support import exported  # noqa: F401 (It speeds up exports.)
from tests.support.environment import ROOT
from tests.support.toolchain import cached

OWN_KERNELS = ROOT / "tests" / "compiled" / "direct" / "kernels.yaml"
LIBRARY = torch.library.Library("direct", "DEF")
SCHEMAS = [
    *re.findall(r"func: direct::(.*)", OWN_KERNELS.read_text()),
    "pick.out(Tensor x, Tensor indices, float k, *, Tensor(a!) out) -> Tensor(a!)",
]
for schema in SCHEMAS:
    LIBRARY.define(schema)
    name = LIBRARY.define(schema.replace(".out", "").partition(", *,")[0] + ") -> Tensor")
    # Only their shapes matter here.
    result = (lambda x, *_: x.new_zeros(1).long()) if name == "digest" else lambda x, *_: x.clone()
    LIBRARY.impl(name, result, "CompositeExplicitAutograd")


class Case(NamedTuple):
    methods: dict  # Each is a module, or a function of tensors.
    runs: list  # A method's name and its inputs. Its first run is its example.
    dynamic: tuple | None = None
    config: dict = {}
    lowering: dict = {}


def forward(method, *inputs, **options):
    return Case({"forward": method}, [("forward", each) for each in inputs], **options)


class Function(nn.Module):
    def __init__(self, function, **buffers):
        super().__init__()
        self.function = function
        for name, value in buffers.items():
            self.register_buffer(name, value)

    def forward(self, *inputs):
        return self.function(*inputs, **dict(self.named_buffers()))


def export(case, path):
    graphs = {}
    for name, method in case.methods.items():
        example = next(inputs for each, inputs in case.runs if each == name)
        is_plain = isinstance(method, nn.Module) and not isinstance(method, Function)
        module = method if isinstance(method, nn.Module) else Function(method)
        shapes = case.dynamic and (case.dynamic if is_plain else (case.dynamic,))
        graphs[name] = torch.export.export(module.eval(), tuple(example), dynamic_shapes=shapes)
    config = EdgeCompileConfig(_check_ir_validity=False)
    edge = to_edge_transform_and_lower(graphs, compile_config=config, **case.lowering)
    path.write_bytes(edge.to_executorch(ExecutorchBackendConfig(**case.config)).buffer)
    return path


def saved(describe, folder, *arguments):
    """The path of a case's program, and the case."""
    torch.manual_seed(0)
    case = describe(*arguments)
    sources = [inspect.getsource(each) for each in (describe, export, Function, forward)]
    key = (sources, arguments, OWN_KERNELS.read_text(), version("torch"), version("executorch"))
    name = "_".join(map(str, [describe.__name__, *arguments]))
    made = cached(key, ".pte", lambda path: export(case, path))
    return shutil.copyfile(made, folder / f"{name}.pte"), case


def damaged(rng, data):
    """Changes small numbers, which are the indices, sizes and offsets."""
    data = bytearray(data)
    words = [
        i for i in range(32, len(data) - 3, 4) if 0 < struct.unpack_from("I", data, i)[0] < 300
    ]
    for at in rng.sample(words, rng.randint(1, 2)):
        (old,) = struct.unpack_from("i", data, at)
        new = rng.choice([old + 1, old - 1, old + 16, old * 2, rng.randrange(20), -1])
        struct.pack_into("i", data, at, new)
    return bytes(data)


def several(*shapes):
    return [[torch.randn(shape) for shape in shapes] for _ in range(2)]


def resnet():
    class Block(nn.Module):
        def __init__(self, inputs, outputs, stride):
            super().__init__()
            self.body = nn.Sequential(
                *(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)),
                *(nn.ReLU(), nn.Conv2d(outputs, outputs, 3, 1, 1), nn.BatchNorm2d(outputs)),
            )
            self.skip = nn.Conv2d(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

        def forward(self, x):
            return (self.body(x) + self.skip(x)).relu()

    stem = nn.Conv2d(3, 16, 7, 2, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(3, 2, 1)
    widths = [(16, 16, 1), (16, 32, 2)]
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, 10)
    network = nn.Sequential(*stem, *(Block(*each) for each in widths), *head)
    return forward(network, *several((1, 3, 32, 32)))


def transformer():
    return forward(nn.TransformerEncoderLayer(8, 2, 16, activation="gelu"), *several((5, 2, 8)))


def methods():
    (x, y), _ = several((2, 3), (2, 3))
    constants = {"get_size": 7, "get_scale": -0.5, "is_on": True, "get_name": 'a "b"\n'}
    constants |= {"get_table": [torch.arange(3), 4], "get_ids": [1, 2], "mixed": [1, 0.5, "a"]}
    constants |= {"weight_bytes": -(2**63), "limit": math.inf}
    return Case(
        {"encode": nn.Linear(3, 2), "mix_up": lambda x, k, y, n: (x * k, y - x, x, k, None)},
        [("encode", [x]), ("mix_up", [x, 3, y, None]), *((name, []) for name in constants)],
        lowering={"constant_methods": constants},
    )


def arguments():
    def model(x, y):
        digest = torch.ops.direct.digest
        odd = [0.1, -0.0, 5e-324, math.inf, -math.inf, 1e22]
        ends = [2**63 - 1, -(2**63), 0]
        text = 'a"\\\n??/é'
        first, second = x.split([1, 3], dim=1)
        values, indices = torch.cat([second, first, x], 1).max(1)
        return (
            digest(x, y, [x, y, x], [None, y], 2.0, 1, ends, [], odd, [True, False], 1.5, 2**40,
                   True, text, "", torch.half),
            digest(y, None, [], [], True, None, [], None, [], [], None, None, False, "",
                   None, None),
            *(values, indices, x[:, indices % 4], x.clamp(max=0.5), x.to(torch.float64)),
            *(torch.div(x, y, rounding_mode="floor"), x.masked_fill(y > 0, -math.inf)),
            torch.cat([x[:0], y]),
        )  # fmt: skip

    return forward(model, *several((3, 4), (3, 4)))


def specialised():
    scale = torch.ops.direct.scale
    inputs = [torch.randn(2, 3), torch.randn(2, 3).double()]
    return forward(lambda x, y: (scale(x, 2.0), scale(y, 3.0)), inputs)


def in_python():
    inputs = [torch.randn(3), torch.tensor([2, 0, 0])]
    return forward(lambda x, indices: torch.ops.direct.pick(x.sin(), indices, 1.5), inputs)


def views():
    def model(x, table):
        return (x.view(4, 6).sin().view(2, 12) + table.view(2, 12)).view(-1).cos()

    return forward(Function(model, table=torch.randn(24)), *several((2, 3, 4)))


def state():
    def model(x, index, total, cache):
        total.add_(x)
        cache.index_put_([index], total[None])
        return cache.sum(0) * total

    module = Function(model, total=torch.randn(3), cache=torch.randn(4, 3))
    runs = [[torch.randn(3), torch.tensor([row])] for row in (0, 2, 2, 3)]
    config = {"passes": [InitializedMutableBufferPass(["total", "cache"])]}
    return forward(module, *runs, config={**config, "run_reinplace_pass": True})


def shared_state():
    total = torch.zeros(3)
    put = Function(lambda x, total: total.add_(x) + 1, total=total)
    get = Function(lambda x, total: total * x, total=total)
    peek = Function(lambda x, total: total, total=total)  # It has no instruction.
    runs = [(name, [torch.randn(3)]) for name in ("put", "get", "put", "peek", "put", "get")]
    planning = MemoryPlanningPass(share_mutable_buffers=True)
    return Case(
        {"put": put, "get": get, "peek": peek}, runs, config={"memory_planning_pass": planning}
    )


def channels_last():
    network = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU()).to(memory_format=torch.channels_last)
    runs = [[x.to(memory_format=torch.channels_last)] for (x,) in several((2, 3, 5, 6))]
    return forward(network, *runs)


def channels_last_views():
    def model(x):
        y = x.relu()
        return (
            y.flatten(2).sum(1),
            y.view(2, 3, 2, 2, 5).amax(2),
            y.flatten(1) * 2,
            y.unsqueeze(0) + 1,
            x.flatten(2).contiguous(),
        )

    return forward(model, [torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last)])


def made_contiguous():
    x = torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last)
    return forward(lambda x: x.relu().contiguous().flatten(2).sum(1), [x])


def unplanned():
    def model(x, y):
        return x.view(6).sin(), x + y

    planning = MemoryPlanningPass(alloc_graph_input=False, alloc_graph_output=False)
    return forward(model, *several((2, 3), (2, 3)), config={"memory_planning_pass": planning})


def dynamic():
    def model(x):
        n = x.shape[0]
        rows = x.view(n * 2, -1).sin()
        sums = [n + 1, 20 - n, n // 3, n % 3, torch.sym_max(n, 5), torch.sym_min(n, 5)]
        halves = [math.ceil(n / 2), math.trunc(n / -2), round(n / 2)]
        numbers = [torch.full((1,), number) for number in (*sums, *halves, n / 4)]
        return rows, rows[: n + 1].sum(0), torch.arange(n) * n, *numbers, n

    runs = [[torch.randn(n, 4)] for n in (5, 9, 2, 7, 9)]
    return forward(model, *runs, dynamic=({0: Dim("n", min=2, max=9)},))


def dynamic_unplanned():
    def model(x):
        return x.view(-1).sin(), x * 2

    planning = MemoryPlanningPass(alloc_graph_input=False, alloc_graph_output=False)
    runs = [[torch.randn(n, 4)] for n in (5, 9, 2, 7)]
    shapes = ({0: Dim("n", min=2, max=9)},)
    return forward(model, *runs, dynamic=shapes, config={"memory_planning_pass": planning})


def item():
    def model(x, count):
        n = count.item()
        torch._check(n >= 1)
        torch._check(n <= 4)
        return x.narrow(0, 0, n).sin()

    return forward(model, *([torch.randn(4, 2), torch.tensor(n)] for n in (3, 1, 4)))


def cond():
    def model(x, y):
        def inner(x):
            return torch.cond(y.sum() > 0, lambda x: x.sin(), lambda x: x * y, [x]), x + 1

        first, second = torch.cond(x.sum() > 0, inner, lambda x: (x.cos(), x - 1), [x])
        return first * 2, second

    signs = [(1, 1), (1, -1), (-1, 1), (1, 1)]
    return forward(model, *([a * torch.rand(2, 3), b * torch.rand(2, 3)] for a, b in signs))


def cond_results():
    """The exporter's plan is wrong for this: it reuses the memory of the first result."""

    def model(x):
        first = torch.cond(x.sum() > 0, torch.sin, torch.cos, [x])
        second = torch.cond(x.max() > 0.5, torch.exp, torch.tanh, [x])
        return first.view(6).exp(), first + second

    return forward(model, *([scale * torch.ones(2, 3)] for scale in (1, -1, 0.2)))


def put_in_place():
    """The exporter's plan is wrong for this: it frees the tensor that is changed in place."""

    def model(x, index):
        first, base = (x * 2).index_put((index,), x[:1].clone()) + x.cos().sin(), x.exp()
        return first, base.view(8, 2).index_put((index,), torch.ones(1, 2)), base

    return forward(
        model, [torch.randn(4, 4), torch.tensor([1])], config={"run_reinplace_pass": True}
    )


def viewed_carry(removes_views):
    """The exporter's plan is wrong for this, unless it keeps the view as a copy."""
    from torch._higher_order_ops import scan

    def model(x, start):
        return scan(lambda carry, row: (carry + row, carry.view(4) * 2), start, x)[1]

    return forward(model, *several((3, 2, 2), (2, 2)), config={"remove_view_copy": removes_views})


def cond_on_size():
    def model(x):
        return torch.cond(x.shape[0] > 4, lambda x: x.sin(), lambda x: x.cos(), [x]) + 1

    runs = [[torch.randn(n, 2)] for n in (5, 3, 8, 4)]
    return forward(model, *runs, dynamic=({0: Dim("n", min=2, max=8)},))


def loops():
    from torch._higher_order_ops import map as map_rows
    from torch._higher_order_ops import scan

    def model(x, y):
        total, steps = scan(lambda carry, row: (carry + row, carry * row), y, x)
        return map_rows(lambda row, y: row.sin() + y, x, y), total, steps

    return forward(model, *several((4, 3), (3,)))


def temporary():
    return forward(lambda x: (*x.topk(3), torch.ops.direct.reverse(x)), *several((2, 50)))


def delegated():
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner

    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.second = nn.Linear(8, 16), nn.Linear(16, 4)

        def forward(self, x):
            return self.second(self.first(x).relu().cumsum(1))

    runs = [[torch.randn(n, 8)] for n in (3, 6, 2)]
    shapes = ({0: Dim("n", min=2, max=6)},)
    return forward(Model(), *runs, dynamic=shapes, lowering={"partitioner": [XnnpackPartitioner()]})


def delegated_outputs():
    """A delegate has several outputs, and the exporter puts one where a dead input was."""
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner

    def model(x):
        y = x.cumsum(0).cumsum(1).relu()
        return y.sigmoid().cumsum(0), (y + y).cumsum(0), y * y

    return forward(model, *several((4, 4)), lowering={"partitioner": [XnnpackPartitioner()]})


def random_graph(seed):
    """Each step takes earlier results of shape [n, 4], and gives another. Odd seeds vary n."""
    weight = torch.randn(4, 4)
    steps = [
        lambda a, b, k: a + b * k,
        lambda a, b, k: torch.where(a > b, a, b - k),
        lambda a, b, k: (a @ weight).tanh(),
        lambda a, b, k: a.softmax(-1),
        lambda a, b, k: torch.cat([a, b], 1)[:, 1:5],
        lambda a, b, k: a.reshape(-1, 2).flip(1).reshape(-1, 4),
        lambda a, b, k: a.t().cumsum(0).t().contiguous(),
        lambda a, b, k: a - b.mean(0, keepdim=True),
        lambda a, b, k: a.topk(4)[0],
        lambda a, b, k: (a * 9).to(torch.int32).to(torch.float32) / 8,
        lambda a, b, k: torch.cat(a.split([3, 1], 1)[::-1], 1),
        lambda a, b, k: a.clamp(min=-abs(k)) * a.shape[0],
        lambda a, b, k: torch.cond(b.sum() > k, torch.sin, torch.cos, [a]),
    ]

    def model(*values):
        values, choices = list(values), random.Random(seed)
        for _ in range(24):
            a, b = values[-1], choices.choice(values)
            values.append(choices.choice(steps)(a, b, choices.uniform(-2, 2)))
        return *choices.sample(values[2:-1], 3), values[-1]

    is_dynamic, n = seed % 2, Dim("n", min=2, max=7)
    sizes = (5, 7, 3) if is_dynamic else (3, 3)
    runs = [[torch.randn(size, 4), torch.randn(size, 4)] for size in sizes]
    return forward(model, *runs, dynamic=({0: n}, {0: n}) if is_dynamic else None)


KINDS = [
    *(resnet, transformer, methods, arguments, specialised, in_python, views, state, shared_state),
    *(channels_last, unplanned, dynamic, dynamic_unplanned, item, cond, cond_on_size, loops),
    *(cond_results, temporary, delegated, delegated_outputs),
]
