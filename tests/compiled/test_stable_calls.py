"""The functions in StableOps.h compile, and return what eager PyTorch returns."""

import json
import re
import sys
from importlib.metadata import version

import pytest
import torch

from codegen import parse_native_yaml
from codegen.cpp.identifiers import struct_name
from codegen.model.schema import OperatorName
from codegen.model.types import BaseType
from codegen.targets.pytorch.stable.kernels import kernel_signature
from tests.support.commands import generate, run, write
from tests.support.environment import need_program, python_with_torch
from tests.support.stable import (
    FLAGS,
    HERE,
    RELEASES,
    TARGET,
    assert_imports_only_shims,
    stable_library,
)
from tests.support.toolchain import STRICT, cached
from tests.support.wheels import TORCH_SCHEMAS


def callers_in(folder):
    return re.findall(r"^// (aten::[\w.]+)\(", (folder / "StableOps.h").read_text(), re.MULTILINE)


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("all"), *TARGET, "--strict")


def test_every_caller_compiles(everything, tmp_path):
    newest = generate(tmp_path / "newest", *TARGET, "--oldest-torch", "2.13")
    assert 2500 < len(callers_in(everything)) < len(callers_in(newest))
    names = (struct_name(OperatorName.split(name)) for name in callers_in(everything))
    uses = "".join(f"(const void*)&aten_codegen::stable::{name},\n" for name in names)
    source = write(tmp_path / "all.cpp", f'#include "StableOps.h"\nconst void* all[] = {{{uses}}};')
    run("g++", *FLAGS, "-fsyntax-only", f"-I{everything}", source)
    run(need_program("clang++"), *FLAGS, "-fsyntax-only", f"-I{newest}", source)


def test_callers_compile_with_the_headers_of_the_oldest_release(everything, tmp_path):
    newest = generate(tmp_path / "newest", *TARGET, "--oldest-torch", "2.13", "--select")
    source = write(tmp_path / "all.cpp", '#include "StableOps.h"\n#include "StableLibrary.h"')
    old_headers = python_with_torch("2.10").parents[1] / "include"
    flags = ["-std=c++17", *STRICT, "-isystem", old_headers, "-fsyntax-only"]
    run("g++", *flags, f"-I{everything}", source)
    assert (
        "needs the headers of torch 2.13"
        in run("g++", *flags, f"-I{newest}", source, check=False).stderr
    )


@pytest.mark.parametrize("release", RELEASES)
def test_each_release_has_every_schema(everything, release):
    run(python_with_torch(release), everything / "stable_ops.py")


def probes_of(schema):
    """Yields operators that forward to StableOps.h, with and without the default arguments."""

    def kept(argument):
        return argument.type.base is not BaseType.GENERATOR

    forms = {"": schema.arguments}
    if schema.arguments and schema.arguments[-1].default:
        forms["defaults"] = tuple(a for a in schema.arguments if not a.default)
    for overload, arguments in forms.items():
        name = OperatorName("probe", f"p_{schema.name.name}_{schema.name.overload}_x", overload)
        own = schema._replace(name=name, arguments=tuple(filter(kept, arguments)))
        signature = kernel_signature(own)
        names = iter(signature.names)
        passed = ", ".join(next(names) if kept(a) else "std::nullopt" for a in arguments)
        kernel = struct_name(name)
        entry = {
            "func": own.qualified,
            "dispatch": {"CompositeImplicitAutograd": f"probe::{kernel}"},
        }
        call = f"aten_codegen::stable::{struct_name(schema.name)}({passed})"
        yield entry, f"{signature.declaration(kernel)} {{ return {call}; }}"


def type_of(item):
    base = {"SymInt": "int", "DeviceIndex": "int"}.get(item.type.base, item.type.base)
    return f"{base}{item.type.shape}"


@pytest.fixture(scope="module")
def probed(everything, tmp_path_factory):
    script, folder = HERE / "record_samples.py", tmp_path_factory.mktemp("probes")
    key = script.read_text(), version("torch")
    samples = cached(key, ".pt", lambda path: run(sys.executable, script, path))
    functions = parse_native_yaml(TORCH_SCHEMAS / "native/native_functions.yaml").native_functions
    supported = set(callers_in(everything))
    schemas = {f.name.qualified: f.func for f in functions if f.name.qualified in supported}
    names = [name for name in torch.load(samples, weights_only=False) if name in schemas]
    entries, kernels = zip(*(p for name in names for p in probes_of(schemas[name])), strict=True)
    text = "\n".join(
        ['#include "CustomOpsNativeFunctions.h"', "namespace probe::native {", *kernels, "}"]
    )
    ops = write(folder / "ops.yaml", json.dumps(entries))
    exact = (name if "." in name else f"{name}.default" for name in names)
    out = generate(folder / "out", *TARGET, "--strict", "--custom-ops", ops, "--select", *exact)
    return stable_library([write(folder / "probes.cpp", text)], out), samples, schemas


@pytest.mark.parametrize("release", RELEASES)
def test_calls_agree_with_eager_on_pytorchs_samples(probed, release):
    library, samples, schemas = probed
    assert_imports_only_shims(library)
    printed = run(python_with_torch(release), HERE / "compare_samples.py", library, samples).stdout
    compared = [schemas[line] for line in set(printed.splitlines()) if " " not in line]
    with_defaults = {line for line in printed.splitlines() if " " in line}
    print(len(compared), len(with_defaults), printed.count("\n"))
    assert len(compared) >= 400 and len(with_defaults) >= 100
    for part in ("arguments", "returns"):
        seen, supported = (
            {type_of(item) for schema in group for item in getattr(schema, part)}
            for group in (compared, schemas.values())
        )
        assert seen == supported
