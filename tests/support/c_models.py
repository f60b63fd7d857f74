"""Builds the output of --target c with a driver, and runs it."""

import json
import re
import struct
import subprocess
from pathlib import Path
from typing import NamedTuple

import torch

from codegen.measure.cpus import M0, M4, M55, SUPPORT
from tests.support.commands import generate, run, write
from tests.support.environment import need_program
from tests.support.toolchain import CPP, cached

WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wcast-qual", "-Wundef", "-Werror"]
SANITISERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
PLAIN = ["gcc", "-std=c99", "-O1", "-DATEN_CODEGEN_LANES=1"]
CHECKED = ["gcc", "-std=c99", "-O0", *SANITISERS]
NATIVE = ["gcc", "-std=c99", "-O3", "-march=native"]
RISC_V = ["riscv64-linux-gnu-gcc", "-std=c99", "-O2", "-static"]
# It reads a method's number and its inputs, and writes the status and each pointer's data. Every
# buffer has its exact size, and the arena starts as NaNs.
_DRIVER = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "%(name)s.h"
static void* given(size_t size, int is_input) {
  void* data = malloc(size);
  if (is_input && size && fread(data, size, 1, stdin) != 1) abort();
  return data;
}
static void taken(void* data, size_t size) {
  if (size) fwrite(data, size, 1, stdout);
  free(data);
}
void after_layer(void* arena);
void after_layer(void* arena) { fwrite(arena, %(macro)s_ARENA_BYTES, 1, stderr); }
int main(void) {
  void* arena = malloc(%(macro)s_ARENA_BYTES);
  static char buffer[4096];
  int method, status = 0;
  setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
  memset(arena, 0xff, %(macro)s_ARENA_BYTES);
  %(name)s_init(arena);
  while ((method = getchar()) != EOF) {
    if (method == 255) %(name)s_init(arena);
    %(cases)s
  }
  free(arena);
  fflush(stdout), fflush(stderr);
  return status * 0;
}
"""
_SIZES = {"float": 4, "double": 8, "bool": 1, "uint8_t": 1, "int8_t": 1, "int16_t": 2, "int32_t": 4}


def on(board, *flags):
    """Returns the compiler for one of QEMU's boards."""
    start_up = [f"-I{SUPPORT}", str(board.platform), f"{CPP}/board_files.c", *board.link_flags]
    return [*board.compiler, *flags, "--specs=nosys.specs", *start_up]


def _executed(program, compiler, given, folder):
    """Returns what the program writes to its two streams."""
    board = next((each for each in (M0, M4, M55) if compiler[:3] == each.compiler[:3]), None)
    words = [need_program("qemu-riscv64"), program] if compiler == RISC_V else [program]
    if board:
        need_program("qemu-system-arm")
        words = board.command(program)
        for name, data in (("0", given), ("1", b""), ("2", b"")):
            (folder / name).write_bytes(data)
    process = subprocess.run(words, input=given, capture_output=True, timeout=600, cwd=folder)
    assert process.returncode == 0, process.stderr[-3000:].decode(errors="replace")
    if board:
        return (folder / "1").read_bytes(), (folder / "2").read_bytes()
    return process.stdout, process.stderr


class Result(NamedTuple):
    status: int
    data: dict  # The bytes of each input and output afterwards, by its name.
    orders: dict  # The dim order of each that is not contiguous.

    def output(self, index, like):
        name = f"output_{index}"
        return from_bytes(self.data[name], like, self.orders.get(name, range(like.dim())))


def as_bytes(tensor, dim_order=None):
    """Returns a tensor's data in the given order, or else in the order of its memory."""
    order = tensor.dim_order() if dim_order is None else dim_order
    return tensor.detach().permute(*order or [()]).contiguous().numpy().tobytes()


def from_bytes(data, like, dim_order):
    order = list(dim_order)
    flat = torch.frombuffer(bytearray(data), dtype=like.dtype) if data else like.new_empty(0)
    tensor = flat.reshape([like.shape[each] for each in order])
    return tensor.permute([order.index(each) for each in range(len(order))])


class CModel:
    """The generated folder of one model."""

    def __init__(self, path, folder, *flags):
        self.folder = generate(folder, "--target", "c", "--select", path, *flags)
        (header,) = self.folder.glob("*.h")
        self.name, self.header = header.stem, header.read_text()
        self.code = (self.folder / f"{self.name}.c").read_text()
        self.methods = {}  # Each has the name, the type and the bytes of its pointers.
        for name, parameters in re.findall(r"^int (\w+)\(void\* arena(.*)\);", self.header, re.M):
            self.methods[name.removeprefix(f"{self.name}_")] = [
                (port, type_, self.macro(f"{name}_{port}_count") * _SIZES.get(type_, 8))
                for type_, port in re.findall(r"(\w+)\* (\w+)", parameters)
            ]
        self.arena_bytes = self.macro(f"{self.name}_arena_bytes")
        self.layers = re.findall(r"^  // \d+: (.*?):", self.code, re.M)

    def macro(self, name):
        return int(re.search(rf"#define {name.upper()} (\d+)", self.header)[1])

    def program(self, compiler=CHECKED, traces=False):
        """With `traces`, the program writes the whole arena to stderr after each layer."""
        cases = []
        for number, (method, ports) in enumerate(self.methods.items()):
            lines = [f"{t}* {n} = ({t}*)given({size}, {int('in' in n)});" for n, t, size in ports]
            arguments = ", ".join(["arena", *(name for name, _, _ in ports)])
            lines += [
                f"status = {self.name}_{method}({arguments});",
                "fwrite(&status, 4, 1, stdout);",
            ]
            lines += [f"taken({name}, {size});" for name, _, size in ports]
            cases.append(f"if (method == {number}) {{\n" + "\n".join(lines) + "\n}")
        fields = {"name": self.name, "macro": self.name.upper(), "cases": "\n".join(cases)}
        code = self.code
        if traces:
            code = re.sub(r"(  // \d+: .*\n.*\n)", r"\1after_layer(arena);\n", code)
            code = "void after_layer(void* arena);\n" + code
        scratch, weights = (
            self.folder.with_name(f"{self.folder.name}.build"),
            f"{self.name}.weights.c",
        )
        sources = [write(scratch / "main.c", _DRIVER % fields), write(scratch / "code.c", code)]
        sources.append(self.folder / weights)
        files = [Path(each).read_text() for each in compiler if each.endswith(".c")]
        key = compiler, files, run(need_program(compiler[0]), "--version").stdout, self.header
        words = [*compiler, *WARNINGS, f"-I{self.folder}", *sources, "-lm", "-o"]
        return cached(
            (key, [each.read_text() for each in sources]), "", lambda path: run(*words, path)
        )

    def run(self, runs, compiler=CHECKED, traces=False):
        """A run is a method's name and its inputs, or "init". Returns a Result for each call."""
        given = b""
        for each in runs:
            if each == "init":
                given += b"\xff"
                continue
            given += bytes([list(self.methods).index(each[0])])
            inputs = (as_bytes(x) if isinstance(x, torch.Tensor) else x for x in each[1])
            given += b"".join(data for data in inputs if isinstance(data, bytes))
        program = self.program(compiler, traces)
        scratch = self.folder.with_name(f"{self.folder.name}.build")
        output, self.arenas = _executed(program, compiler, given, scratch)
        results, rest = [], memoryview(output)
        for method, _ in (each for each in runs if each != "init"):
            (status,), rest, data = struct.unpack("i", rest[:4]), rest[4:], {}
            for name, _, size in self.methods[method]:
                data[name], rest = bytes(rest[:size]), rest[size:]
            pattern = rf"(?i){self.name}_{method}_(\w+put_\d+)_COUNT .* dim order (.*])"
            orders = {n.lower(): json.loads(order) for n, order in re.findall(pattern, self.header)}
            results.append(Result(status, data, orders))
        return results


def assert_outputs(result, expected, **tolerances):
    assert result.status == 0
    for index, tensor in enumerate(expected if isinstance(expected, tuple | list) else [expected]):
        if isinstance(tensor, torch.Tensor):
            if tensor.is_floating_point() and not tolerances:
                tolerances = {"rtol": 1e-4, "atol": 1e-5}
            given = tolerances if tensor.is_floating_point() else {}
            actual = result.output(index, tensor)
            torch.testing.assert_close(actual, tensor.detach(), equal_nan=True, **given)
