"""Methods have separate state. If the export may share it, the app must choose before a run."""
# ruff: noqa: E501

import pytest
import torch
from executorch.exir import schema
from executorch.exir._serialize._program import deserialize_pte_binary, serialize_pte_binary
from executorch.exir.passes import MemoryPlanningPass
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass

from tests.support import direct, programs
from tests.support.assembled import Assembler
from tests.support.commands import command
from tests.support.programs import Case, Function

INVALID_STATE = "error2"


def counters(is_shared, has_names):
    total = torch.full([4], 10.0)
    methods = {name: Function(lambda x, total: total.add_(x) + 0, total=total) for name in "ab"}
    config = {
        "memory_planning_pass": MemoryPlanningPass(share_mutable_buffers=is_shared),
        "passes": [InitializedMutableBufferPass(["total"])],
        "emit_mutable_buffer_names": has_names,
    }
    return Case(methods, [(name, [torch.ones(4)]) for name in "ab"], config=config)


def edited(model, name, edit):
    """Returns a copy of the model, in which `edit` has changed the second method's state."""
    file = deserialize_pte_binary(model.read_bytes())
    values = (value.val for value in file.program.execution_plan[1].values)
    tensors = [v for v in values if isinstance(v, schema.Tensor) and v.allocation_info]
    edit(next(t for t in tensors if t.allocation_info.memory_id == 2), file)
    (path := model.with_name(f"{name}.pte")).write_bytes(bytes(serialize_pte_binary(file)))
    return path


def start_at_20(tensor, file):
    file.mutable_data.append(schema.Buffer(torch.full([4], 20.0).numpy().tobytes()))
    tensor.data_buffer_idx = len(file.mutable_data) - 1


def rename(tensor, _):
    tensor.extra_tensor_info.fully_qualified_name = "other"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("state")
    unnamed, named, apart = (
        programs.saved(counters, folder, *flags)[0]
        for flags in ((True, False), (True, True), (False, True))
    )
    return {
        "unnamed": edited(unnamed, "unnamed", lambda *_: None),
        "named": edited(named, "named", lambda *_: None),
        "other_value": edited(unnamed, "other_value", start_at_20),
        "no_value": edited(unnamed, "no_value", lambda t, _: setattr(t, "data_buffer_idx", 0)),
        "other_name": edited(named, "other_name", rename),
        "apart": apart,
    }


APP = """
template <class A, class B> void both(void (*choose)(A&, B&) = [](A&, B&) {}) {
  A a;
  B b;
  choose(a, b);
  show(a, 1);
  show(b, 1);
  std::puts("");
}
int main() {
  both<other_value::A, other_value::B>();
  both<no_value::A, no_value::B>();
  both<other_name::A, other_name::B>();
  both<unnamed::A, unnamed::B>();
  both<named::A, named::B>();
  both<named::A, named::B>([](auto& a, auto& b) { (void)b.share_state_with(a); });
  both<unnamed::A, unnamed::B>([](auto& a, auto& b) { a.keep_own_state(), b.keep_own_state(); });
  both<named::A, named::B>([](auto& a, auto& b) { (void)b.share_state_with(a), b.keep_own_state(); });
}
"""


def test_state_is_shared_or_not_by_proof_or_by_choice(models, tmp_path):
    folder = direct.compiled(tmp_path, "--select", *models.values())
    assert [line.split() for line in direct.printed_by(APP, folder).splitlines()] == [
        *(["11", "21"], ["11", "1"], ["11", "11"]),
        *([INVALID_STATE] * 2, [INVALID_STATE] * 2),
        *(["11", "12"], ["11", "11"], ["11", "11"]),
    ]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("named", "note: A, B share state"),
        ("unnamed", "note: A, B may share state"),
        ("apart", "warning: each method has its own copy of the buffer 'total'"),
        ("other_value", None),
    ],
)
def test_messages_about_shared_state(models, name, message):
    flags = ["--dry-run", "--target", "direct", *direct.KERNEL_FLAGS, "--select", models[name]]
    status, _, err = command("generate", *flags)
    assert status == 0 and (message in err if message else "state" not in err)


def test_a_second_memory_without_state_needs_no_choice(tmp_path):
    p = Assembler()
    x, between = p.tensor(4), p.tensor(4, allocation_info=schema.AllocationDetails(2, 0, 0))
    y = p.call("aten::neg.out", p.call("aten::neg.out", x, between), p.tensor(4))
    file = deserialize_pte_binary(p.save(tmp_path / "m.pte", [x], [y], "ab").read_bytes())
    for plan in file.program.execution_plan:
        plan.non_const_buffer_sizes.append(16)
    (tmp_path / "m.pte").write_bytes(bytes(serialize_pte_binary(file)))
    folder = direct.compiled(tmp_path / "out", "--select", tmp_path / "m.pte")
    assert direct.printed_by("int main() { m::B b; show(b, 3); }", folder) == "3 "
