"""The generated selected_op_variants.h and DtypePruning.h keep the dtypes that kernels need.

Each test compiles all its selections into one program. A few lines stand in for ExecuTorch's
headers, and let a switch go on where it would abort. test_dtype_pruning.py uses the real headers.
"""

import re
from typing import NamedTuple

from codegen.model.dtypes import KeptDtype, ScalarType
from codegen.model.schema import OperatorName
from codegen.output.render import Renderer
from codegen.targets.executorch.dtype_labels import (
    LabelUser,
    dtype_headers,
    label_table,
)
from tests.support.commands import run, write
from tests.support.dtype_records import records, user_of
from tests.support.toolchain import link, objects

REPLACED_HEADERS = [
    *("core/exec_aten/exec_aten.h", "core/exec_aten/util/scalar_type_util.h"),
    *("platform/abort.h", "platform/log.h"),
]
STAND_IN = f"""
namespace executorch::aten {{
enum class ScalarType {{ {", ".join(dtype.name for dtype in ScalarType)} }};
}}
namespace executorch::runtime {{
enum class Error {{ InvalidArgument }};
template <aten::ScalarType> struct ScalarTypeToCppType {{ using type = int; }};
inline void runtime_abort() {{}}
}}
using executorch::aten::ScalarType;
struct {{ void fail(executorch::runtime::Error) {{}} }} context;
#define ET_LOG(...)
#include "DtypePruning.h"
"""


class Switch(NamedTuple):
    """A kernel's dtype switch, in a build that has the operators `users`."""

    users: list
    label: str
    cases: list  # The names of dtypes.


def switch_code(number, switch):
    """Returns a function that prints a dtype's name if the switch runs its case.

    It prints the name again if the function that ExecuTorch's own check calls accepts the dtype.
    """
    cases = " ".join(
        f'ET_INTERNAL_SWITCH_CASE(ScalarType::{name}, T, [] {{ printf("case:{name} "); }})'
        for name in switch.cases
    )
    return f"""void switch_{number}(ScalarType dtype, const char* name) {{
  ET_INTERNAL_SWITCH(dtype, context, "{switch.label}", {cases});
  if (should_include_kernel_dtype("{switch.label}", dtype)) printf("check:%s ", name);
}}"""


def cases_that_run(switches, folder):
    """Returns, for each switch, the dtypes whose cases the headers keep."""
    renderer, by_header, calls = Renderer(), {}, []
    for number, switch in enumerate(switches):
        files = renderer.render(dtype_headers(label_table(switch.users)))
        by_header.setdefault(files["selected_op_variants.h"], []).append(
            switch_code(number, switch)
        )
        calls += [f'switch_{number}(ScalarType::{name}, "{name}");' for name in switch.cases]
        calls.append('puts("");')
    for name, text in files.items():
        write(folder / name, text)
    for name in REPLACED_HEADERS:
        write(folder / "executorch/runtime" / name, "")
    lines = [STAND_IN]
    for number, (header, functions) in enumerate(by_header.items()):
        # Each selection's header defines the same names, so it gets its own through macros.
        lines += [f"#undef {dtype.name}_ATEN_CODEGEN_IS_DROPPED" for dtype in ScalarType]
        for name in ("aten_codegen", "should_include_kernel_dtype"):
            lines += [f"#undef {name}", f"#define {name} {name}_{number}"]
        lines += [header.replace("#pragma once", ""), *functions]
    source = write(folder / "main.cpp", "\n".join([*lines, "int main() {", *calls, "}"]))
    printed = run(link(objects([source], ["-std=c++17"], [folder]))).stdout.splitlines()
    kept = [re.findall(r"case:(\w+)", line) for line in printed]
    assert kept == [re.findall(r"check:(\w+)", line) for line in printed]
    return kept


def test_every_recorded_switch_keeps_its_dtypes_and_drops_another_operators(tmp_path):
    switches = []
    unrelated = LabelUser(OperatorName("my", "unrelated"), (KeptDtype(ScalarType.Bits8, ""),))
    for record in records():
        user = user_of(record.operator, record.slots, record.kernel)
        for label, dtypes in record.switched_on.items():
            # Selecting an operator that has the label's name must not take the dtypes away.
            name = OperatorName.split(label.partition(".")[0])
            other = LabelUser(name, (KeptDtype(ScalarType.Bits16, ""),))
            users = [user] if label == "operator()" else [user, other, unrelated]
            switches.append(Switch(users, label, [*dtypes, "Bits8"]))
    assert len(switches) > 400
    for switch, kept in zip(switches, cases_that_run(switches, tmp_path), strict=True):
        assert kept == switch.cases[:-1], switch


def test_a_label_keeps_the_dtypes_of_the_operators_that_may_use_it(tmp_path):
    relu, mm = user_of("relu.out", "Int"), user_of("mm.out", "Float")
    relu_that_calls_mm = relu._replace(literals={"mm.out"})
    relu_by_name = relu._replace(dtypes=(KeptDtype(None, ""),))
    expected = [
        ([relu, mm], "mm", ["Float"]),
        ([relu, mm], "mm.other", ["Float"]),
        ([relu, mm], "relu.out", ["Int"]),
        ([relu, mm], "mm_unknown.out", ["Int", "Float"]),
        ([relu_that_calls_mm, mm], "mm.out", ["Int", "Float"]),
        ([relu_by_name, mm], "mm.out", ["Float"]),
        ([relu_by_name, mm], "relu.out", ["Int", "Float", "Long"]),
    ]
    switches = [Switch(users, label, ["Int", "Float", "Long"]) for users, label, _ in expected]
    assert cases_that_run(switches, tmp_path) == [kept for _, _, kept in expected]
