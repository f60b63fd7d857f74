"""Runs programs on the direct target and on the interpreter, with the same kernels."""

import re
import shutil

import torch
from executorch.exir import schema
from executorch.exir._serialize._program import deserialize_pte_binary, serialize_pte_binary

from codegen.model.dtypes import ScalarType
from tests.support import exported
from tests.support.commands import generate, run, write
from tests.support.environment import ROOT
from tests.support.toolchain import (
    CPP,
    EXECUTORCH_FLAGS,
    EXECUTORCH_LIBRARIES,
    STRICT,
    in_one_file,
    link,
    objects,
    sources_in,
)
from tests.support.wheels import TORCH_SCHEMAS

HERE = ROOT / "tests" / "compiled" / "direct"
KERNEL_FLAGS = [
    *("-s", TORCH_SCHEMAS, "--strict", "--kernels", *exported.WHEEL_KERNELS),
    *("--custom-ops", HERE / "kernels.yaml", HERE / "in_python.py"),
]
SANITISERS = ["-fsanitize=address,undefined", "-fno-sanitize=vptr", "-fno-sanitize-recover"]
FLAGS = [*EXECUTORCH_FLAGS, *STRICT, *SANITISERS, "-Wno-deprecated-declarations"]
LIBRARIES = [
    *("-Wl,--no-as-needed", "-lexecutorch_kernels_optimized", "-lexecutorch_backend_xnnpack"),
    *(*EXECUTORCH_LIBRARIES, "-ldl", *SANITISERS),
]
APP_HELPERS = """
using executorch::runtime::Error;
// Prints the first output for an input of equal elements, or the error.
template <class Method> void show(Method& method, float value) {
  const auto input = method.input(0);
  std::fill_n(input.template mutable_data_ptr<float>(), input.numel(), value);
  const Error error = method.execute();
  error == Error::Ok ? std::printf("%g ", *method.output(0).template const_data_ptr<float>())
                     : std::printf("error%d ", int(error));
}
"""
DTYPES = {
    torch.float: ScalarType.Float,
    torch.double: ScalarType.Double,
    torch.long: ScalarType.Long,
}


def compiled(folder, *flags):
    """Generates the direct target. 800 temporary bytes suffice for the wheel's kernels here."""
    return generate(folder, "--target", "direct", *KERNEL_FLAGS, "--temp-bytes", 800, *flags)


def own_kernels(scratch):
    folder = generate(scratch / "own", *KERNEL_FLAGS, "--select", *own_operators())
    return objects([HERE / "kernels.cpp", CPP / "specialised_kernels.cpp"], FLAGS, [folder])


def own_operators():
    return re.findall(r"func: ([\w:.]+)", (HERE / "kernels.yaml").read_text())


def _for_the_interpreter(model):
    """Returns a copy of a model in which each move of a tensor copies the data.

    The exporter's memory plan assumes that it does. The interpreter only passes a pointer on, so it
    may read the result of a `cond` after other calls have reused that memory.
    """
    file, is_changed = deserialize_pte_binary(model.read_bytes()), False
    for plan in file.program.execution_plan:
        for instruction in plan.chains[0].instructions:
            move = instruction.instr_args
            if isinstance(move, schema.MoveCall) and isinstance(
                plan.values[move.move_to].val, schema.Tensor
            ):
                plan.operators.append(schema.Operator("aten::alias_copy", "out"))
                stack = [move.move_from, move.move_to, move.move_to]
                instruction.instr_args = schema.KernelCall(len(plan.operators) - 1, stack)
                is_changed = True
    data = bytes(serialize_pte_binary(file)) if is_changed else model.read_bytes()
    (copy := model.parent / "interpreter" / model.name).parent.mkdir(exist_ok=True)
    copy.write_bytes(data)
    return copy


def comparers(scratch, models):
    """Builds compare.cpp for the models, with ATEN_CODEGEN_KEEP_ALL_TENSORS as 0 and as 1.

    A model with "reusing" in its name is generated with --reuse-inputs.
    """
    folder = compiled(scratch / "direct", "--select", *models)
    if reusing := [model for model in models if "reusing" in model.stem]:
        other = compiled(scratch / "reusing", "--reuse-inputs", "--select", *reusing)
        for path in other.glob("*reusing*"):
            shutil.copy(path, folder)
    originals = map(_for_the_interpreter, models)
    wrappers = generate(scratch / "wrappers", *KERNEL_FLAGS, "--select", *originals)
    lines = []
    for model in models:
        header = (folder / f"{model.stem}.h").read_text()
        methods = re.findall(r"// The method '(\w+)'\n(?://.*\n)*class (\w+)", header)
        constants = re.findall(r" (k\w+) = .*; // '(\w+)'", header)
        lines.append(f'#include "{model.stem}.h"')
        lines += [f'METHOD({model.stem}, "{n}", {c}, {methods[0][1]})' for n, c in methods]
        lines += [f'CONSTANT({model.stem}, "{n}", {c})' for c, n in constants]
    write(folder / "compiled_methods.h", "\n".join(lines))
    whole = in_one_file(folder)
    filtering = ROOT / "examples" / "executorch" / "only_our_wrappers.cpp"
    built = [
        *objects([whole, filtering, *sources_in(wrappers)], FLAGS, [folder]),
        *own_kernels(scratch),
    ]

    def program(keeps_all):
        flags = [*FLAGS, f"-DATEN_CODEGEN_KEEP_ALL_TENSORS={keeps_all}"]
        return link([*built, *objects([HERE / "compare.cpp"], flags, [folder])], *LIBRARIES)

    return [program(0), program(1)]


def _words(value):
    if not isinstance(value, torch.Tensor):
        return ["none"] if value is None else ["string" if isinstance(value, str) else "int", value]
    order = value.dim_order()
    data = value.permute(order).contiguous().numpy().tobytes()
    return ["tensor", int(DTYPES[value.dtype]), value.dim(), *value.shape, *order, data.hex()]


def outputs(program, way, model, runs):
    """Returns a line of outputs for each run. `way` is "direct" or "interpreter"."""
    lines = [
        [model.stem, name, *(w for each in inputs for w in _words(each))] for name, inputs in runs
    ]
    script = write(model.with_suffix(".txt"), "\n".join(" ".join(map(str, line)) for line in lines))
    process = run(program, way, script, cwd=model.parent / "interpreter")
    return process.stdout.splitlines()


def printed_by(app, folder, *libraries, flags=()):
    """Builds an app with the models of a folder and the wheel's kernels, and runs it."""
    text = f"#include <cstdio>\n{in_one_file(folder).read_text()}{APP_HELPERS}{app}"
    built = objects([write(folder / "app.cc", text)], [*FLAGS, *flags], [folder])
    return run(link([*built, *libraries], *LIBRARIES)).stdout


def assert_float_output(folder, name, input_file, expected_file, *libraries, **tolerances):
    """Runs `forward` of the model `name` on a raw input, and compares its first output."""
    app = f"""
        #include <cstdio>
        static {name}::Forward model;
        int main(int, char** argv) {{
          const auto input = model.input(0), output = model.output(0);
          FILE *from = std::fopen(argv[1], "rb"), *to = std::fopen(argv[2], "wb");
          return !std::fread(input.mutable_data_ptr(), input.nbytes(), 1, from) ||
              model.execute() != executorch::runtime::Error::Ok ||
              !std::fwrite(output.const_data_ptr(), output.nbytes(), 1, to);
        }}"""
    source = write(folder / "app.cc", in_one_file(folder).read_text() + app)
    program = link(objects([source], FLAGS, [folder]), *libraries, *LIBRARIES)
    run(program, input_file, folder / "result")
    result, expected = (
        torch.frombuffer(bytearray(path.read_bytes()), dtype=torch.float)
        for path in (folder / "result", expected_file)
    )
    torch.testing.assert_close(result, expected, **tolerances)
