"""What an app sees of --target c: methods, state, pointers, checks and names."""

import pytest
import torch
from executorch.exir.passes import MemoryPlanningPass
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass
from executorch.exir.tensor import scalar_type_enum
from torch import nn

from codegen.targets.executorch.c import weights
from tests.support import programs
from tests.support.assembled import Assembler
from tests.support.c_models import CHECKED, SANITISERS, WARNINGS, CModel, assert_outputs
from tests.support.commands import generate, run, write
from tests.support.programs import Case, Function, forward


def assert_runs_as_eager(describe, tmp_path, *flags):
    path, case = programs.saved(describe, tmp_path)
    model = CModel(path, tmp_path / "out", *flags)
    *results, again = model.run([*case.runs, "init", case.runs[0]])
    for (name, inputs), result in zip(case.runs, results, strict=True):
        with torch.no_grad():
            assert_outputs(result, case.methods[name](*inputs))
    assert again == results[0]
    return model


def recurrent():
    class Cell(nn.Module):
        def __init__(self):
            super().__init__()
            self.cell, self.head = nn.LSTMCell(5, 11), nn.Linear(11, 3)
            self.register_buffer("hidden", torch.randn(2, 11))
            self.register_buffer("memory", torch.zeros(2, 11))

        def forward(self, x):
            hidden, memory = self.cell(x, (self.hidden, self.memory))
            self.hidden.copy_(hidden)
            self.memory.copy_(memory)
            return self.head(hidden)

    runs = [[torch.randn(2, 5)] for _ in range(5)]
    return forward(
        Cell().requires_grad_(False),
        *runs,
        config={"passes": [InitializedMutableBufferPass(["hidden"])]},
    )


def cache():
    def model(x, position, keys):
        keys[:, position] = x
        return (keys @ x.transpose(1, 2)).softmax(1)

    runs = [[torch.randn(2, 1, 16), torch.tensor([row])] for row in (0, 1, 63, -2, 1)]
    return forward(Function(model, keys=torch.zeros(2, 64, 16)), *runs)


def shifted_state():
    """The new state is read from the old at other indices, so it cannot be written in place."""

    def model(x, history, square):
        old = square * 1
        history.copy_(torch.cat([x, history[:-1]]))
        square.copy_(square.t() + history[:3])
        return history.sum(0), old, square

    runs = [[torch.randn(1, 3)] for _ in range(5)]
    return forward(Function(model, history=torch.zeros(4, 3), square=torch.zeros(3, 3)), *runs)


def named_shared_state():
    case = programs.shared_state()
    return case._replace(config={**case.config, "emit_mutable_buffer_names": True})


def own_states():
    methods = {
        name: Function(lambda x, total: total.add_(x) * 2, total=torch.zeros(3)) for name in "ab"
    }
    return Case(methods, [(name, [torch.randn(3)]) for name in "abaab"])


def own_states_planned_alike():
    return own_states()._replace(
        config={"memory_planning_pass": MemoryPlanningPass(share_mutable_buffers=True)}
    )


@pytest.mark.parametrize(
    "describe",
    [
        *(recurrent, shifted_state, named_shared_state, own_states, programs.channels_last_views),
        *(programs.state, programs.views, programs.unplanned, programs.put_in_place),
    ],
)
def test_a_program_runs_as_eager(describe, tmp_path):
    assert_runs_as_eager(describe, tmp_path)


def test_a_cache_is_updated_in_place(tmp_path):
    model = assert_runs_as_eager(cache, tmp_path)
    assert model.arena_bytes < 1.2 * 2 * 64 * 16 * 4


@pytest.mark.parametrize(
    ("describe", "word"),
    [(programs.shared_state, "shared"), (own_states_planned_alike, "separate")],
)
def test_the_flag_says_whether_state_is_shared(describe, word, tmp_path):
    assert_runs_as_eager(describe, tmp_path, "--state", word)


def changed_input():
    return forward(lambda x, y: x.mul_(y).sum() + 1, [torch.randn(4), torch.randn(4)])


def test_a_changed_input_reaches_the_caller(tmp_path):
    path, case = programs.saved(changed_input, tmp_path)
    model = CModel(path, tmp_path / "out")
    (result,), (x, y) = model.run(case.runs), case.runs[0][1]
    assert "OUTPUT_0_COUNT 4  // Float[4]; the same as input_0" in model.header
    assert result.data["input_0"] == (x * y).numpy().tobytes()


def indexed():
    table = torch.arange(10.0).view(5, 2)

    def model(rows, picks, columns, places, divisors):
        return (
            nn.functional.embedding(rows, table),
            table[picks],
            table.gather(1, columns),
            table.scatter(0, places, -1.0),
            7 // divisors,
        )

    return forward(model, [torch.tensor(each) for each in ([4], [-5], [[1]], [[4]], [2])])


def test_an_index_from_the_data_is_checked(tmp_path):
    path, case = programs.saved(indexed, tmp_path)
    model, good = CModel(path, tmp_path / "out"), case.runs[0][1]
    wrong = [
        (0, 5),
        (0, -1),
        (0, 2**32),
        (1, 5),
        (1, -6),
        (2, 2),
        (2, -1),
        (3, 5),
        (3, -(2**63)),
        (4, 0),
    ]
    runs = [
        [torch.full_like(x, value) if n == at else x for n, x in enumerate(good)]
        for at, value in wrong
    ]
    *failed, last = model.run([("forward", each) for each in (*runs, good)])
    names = ["embedding", "index", "gather", "scatter", "div"]
    for (at, _), result in zip(wrong, failed, strict=True):
        assert result.status > 0 and names[at] in model.layers[result.status - 1]
    assert_outputs(last, case.methods["forward"](*good))


def scaler(path, factor, names=("forward",)):
    p = Assembler()
    x, y = p.tensor(3), p.tensor(3)
    scaled = p.call(
        "aten::mul.out",
        x,
        p.tensor(3, data=torch.tensor([factor, 1, 0.0]).numpy().tobytes()),
        p.tensor(3),
    )
    return p.save(path, [x, y], [p.call("aten::sub.out", scaled, y, 1, p.tensor(3))], names)


def build_and_run(tmp_path, main, *folders, compiler="gcc"):
    sources = [path for folder in folders for path in sorted(folder.glob("*.c"))]
    objects = [tmp_path / f"{n}.o" for n in range(len(sources))]
    for source, built in zip(sources, objects, strict=True):
        run(*CHECKED, *WARNINGS, "-c", source, "-o", built)
    source = write(tmp_path / ("main.c" if compiler == "gcc" else "main.cpp"), main)
    run(
        compiler,
        *SANITISERS,
        *WARNINGS,
        *(f"-I{each}" for each in folders),
        source,
        *objects,
        "-lm",
        "-o",
        tmp_path / "app",
    )
    return run(tmp_path / "app").stdout


def test_models_link_together_and_take_places_in_the_arena(tmp_path):
    first = scaler(tmp_path / "a.pte", 2, ["b_c", "init", "b c", "b_c_input_0"])
    second, third = scaler(tmp_path / "a_b.pte", 3, ["c"]), scaler(tmp_path / "sin.pte", 4)
    one = generate(tmp_path / "one", "--target", "c", "--select", first, second)
    two = generate(tmp_path / "two", "--target", "c", "--select", third, "--weights-section", ".w")
    main = """
        #include <stdio.h>
        #include "a.h"
        #include "a_b.h"
        #include "sin_model.h"
        alignas(16) static unsigned char arena[A_ARENA_BYTES + A_B_ARENA_BYTES];
        int main() {
          float x[A_B_C_INPUT_0_COUNT] = {5, 5, 5}, y[3] = {1, 1, 1}, out[3];
          a_init(arena);
          for (auto method : {a_b_c, a_init_2, a_b_c_2, a_b_c_input_0_2, a_b_c_3,
                              sin_model_forward}) {
            printf("%d:", method(arena, x, y, out));
            printf("%g ", out[0]);
          }
          float *own_x = a_b_c_input_0(arena), *own_y = a_b_c_input_1(arena);
          own_x[0] = 7, own_y[0] = 3;
          printf("%d ", a_b_c(arena, own_y, own_x, out));
          printf("%d ", a_b_c(arena, x, y, a_b_c_output_0(arena) + 1));
          printf("%d:", a_b_c(arena, own_x, own_y, a_b_c_output_0(arena)));
          printf("%g %g", a_b_c_output_0(arena)[0], x[0]);
        }
    """.replace("<stdio.h>", "<stdio.h>\n        #include <initializer_list>")
    printed = build_and_run(tmp_path, main, one, two, compiler="g++")
    assert printed == "0:9 0:9 0:9 0:9 0:14 0:19 -1 -1 0:11 5"
    assert ".w" in run("objdump", "-h", tmp_path / "5.o").stdout.split()


def test_numbers_and_strings_become_macros(tmp_path):
    path, _ = programs.saved(programs.methods, tmp_path)
    main = r"""
        #include <stdio.h>
        #include "methods.h"
        int main(void) {
          static _Alignas(16) unsigned char arena[METHODS_ARENA_BYTES];
          int64_t table[METHODS_GET_TABLE_OUTPUT_0_COUNT];
          float x[6] = {2}, y[6] = {7}, product[6], difference[6], same[6];
          methods_init(arena);
          if (methods_get_table(arena, table)) return 1;
          if (methods_mix_up(arena, x, y, product, difference, same)) return 1;
          printf("%d %g %d ", METHODS_GET_SIZE, 1-METHODS_GET_SCALE, METHODS_IS_ON);
          printf("%s", METHODS_GET_NAME);
          printf("%d %d %g ", (int)table[2], METHODS_GET_TABLE_OUTPUT_1, METHODS_LIMIT);
          printf("%d %d ", METHODS_WEIGHT_BYTES_2 == INT64_MIN, METHODS_MIX_UP_INPUT_1);
          printf("%g %g %g", product[0], difference[0], same[0]);
        }
    """
    folder = generate(tmp_path / "out", "--target", "c", "--select", path)
    assert build_and_run(tmp_path, main, folder) == '7 1.5 1 a "b"\n2 4 inf 1 3 6 5 2'


@pytest.mark.parametrize("are_strings", [False, True])
def test_weights_keep_their_values(are_strings, tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "_MOST_BYTES_AS_NUMBERS", 0 if are_strings else 1 << 20)
    floats = [0.1, -0.0, 1e-45, 3.4028235e38, 1e16, 16777216.0]
    tensors = [torch.tensor(floats * 300), torch.tensor([*floats, -torch.inf, torch.nan])]
    tensors += [torch.tensor([0.1, 5e-324], dtype=torch.float64), torch.tensor([True, False])]
    for dtype in (torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64):
        tensors.append(torch.tensor([torch.iinfo(dtype).min, torch.iinfo(dtype).max], dtype=dtype))
    p, data = Assembler(), [each.numpy().tobytes() for each in tensors]
    types = [scalar_type_enum(each.dtype) for each in tensors]
    slots = [
        p.tensor(len(x), data=d, scalar_type=t)
        for x, d, t in zip(tensors, data, types, strict=True)
    ]
    model = CModel(p.save(tmp_path / "m.pte", [], slots), tmp_path / "out")
    assert ("union" in model.code) == are_strings
    for compiler in (CHECKED, ["clang++", "-x", "c++"]):
        (result,) = model.run([("forward", [])], compiler)
        assert list(result.data.values()) == data
