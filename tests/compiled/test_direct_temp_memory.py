"""A method's temporary memory is known, or the user is asked for it."""
# ruff: noqa: E501

import re
import struct

import pytest

from tests.support import direct
from tests.support.assembled import Assembler
from tests.support.commands import command, run, write
from tests.support.environment import public_files
from tests.support.toolchain import EXECUTORCH_FLAGS
from tests.support.wheels import QUANTIZED_KERNELS


@pytest.fixture
def temp_bytes(tmp_path):
    """A function that returns a model's kTempBytes, or None if --temp-bytes is required."""

    def temp_bytes(model, *flags):
        flags = ["--target", "direct", *direct.KERNEL_FLAGS, *flags, "--select", model]
        status, _, err = command("generate", *flags, "-d", tmp_path / "out")
        assert status == ("is not known" in err and "pass --temp-bytes" in err), err
        header = tmp_path / "out" / f"{model.stem}.h"
        return None if status else int(re.search(r"kTempBytes = (\d+)", header.read_text())[1])

    return temp_bytes


@pytest.fixture
def reversing(tmp_path):
    p = Assembler()
    p.call("direct::reverse.out", p.tensor(10), p.tensor(10))
    return p.save(tmp_path / "m.pte")


def test_a_kernel_without_a_source(temp_bytes, reversing):
    assert temp_bytes(reversing) is None and temp_bytes(reversing, "--no-strict") is None
    assert temp_bytes(reversing, "--temp-bytes", 7) == 7


HELPERS = """
bool check(int, Context& context) { context.fail(1); return true; }
void* grab(Context& context) { return vendor_scratch(context); }
template <class A, class... B> void each(A, Context& context, B...) { (void)context; }
void declared_only(Context&);
#define GRAB vendor_scratch(c)
#define FAIL(to) to.fail(1)
"""


@pytest.mark.parametrize(
    ("body", "size"),
    [
        ("", 0),
        ("ET_KERNEL_CHECK(c, check(f(1, 2), c), InvalidArgument, out); FAIL(c);", 0),
        ("ET_SWITCH_REAL_TYPES(t, c, name, T, [&c] { each<T, int>(Less<T>(), c, 1, 2); });", 0),
        ("c.allocate_temp(1);", None),
        ("allocate_temp_memory(c, 4);", None),
        ("grab(c);", None),
        ("GRAB;", None),
        ("declared_only(c);", None),
        ("auto& same = c; vendor_scratch(same);", None),
        ("Scratch scratch{c};", None),
        ("pool.check(1, c);", None),
        ("each(1, c, c);", None),
        ("vendor::check(1, c);", None),
        ("vendor::reverse_through_temp(c, x, out);", None),
        ("reverse_through_temp(c, x, out, 1);", None),
    ],
)
@pytest.mark.parametrize("flag", ["--kernel-sources", "--sources"])
def test_a_source_proves_that_a_kernel_needs_no_temporary_memory(
    temp_bytes, reversing, body, size, flag, tmp_path
):
    head = "Tensor& reverse_through_temp(Context& c, const Tensor& x, Tensor& out)"
    source = write(
        tmp_path / "k/k.cpp", f"{HELPERS}\nnamespace lab::native {{ {head} {{ {body} }} }}"
    )
    assert temp_bytes(reversing, flag, source if flag == "--sources" else source.parent) == size


@pytest.mark.parametrize(("argument", "size"), [("scratch", 0), ("weight", None)])
def test_a_cortex_m_kernel_with_a_scratch_tensor_needs_no_temporary_memory(
    temp_bytes, argument, size, tmp_path
):
    name = "cortex_m::quantized_conv2d"
    entry = f"- func: {name}.out(Tensor {argument}, *, Tensor(a!) out) -> Tensor(a!)\n  dispatch: {{CPU: {name}_out}}"
    p = Assembler()
    p.call(f"{name}.out", p.tensor(10), p.tensor(10))
    assert (
        temp_bytes(p.save(tmp_path / "m.pte"), "--kernels", write(tmp_path / "k.yaml", entry))
        == size
    )


def vela(**blocks):
    blocks = {"vela_bin_stream": b"", **blocks, "vela_end_stream": b""}
    return b"".join(
        struct.pack("<16sI12x", name.encode(), len(data)) + data + bytes(-len(data) % 16)
        for name, data in blocks.items()
    )


def delegated(path, backend, blob):
    p = Assembler()
    p.delegate(backend, blob, {}, p.tensor(2))
    return p.save(path)


SCRATCH = vela(cmd_data=b"COP1x", scratch_size=struct.pack("<I", 40_000))


@pytest.mark.parametrize(
    ("backend", "blob", "size"),
    [("EthosUBackend", SCRATCH, 40_000), ("EthosUBackend", vela(), None), ("Other", SCRATCH, None)],
)
def test_delegates(temp_bytes, backend, blob, size, tmp_path):
    assert temp_bytes(delegated(tmp_path / "m.pte", backend, blob)) == size


def test_a_real_vela_blob(temp_bytes):
    model = public_files() / "corpus/field/ethos_u_minimal.pte"
    assert temp_bytes(model, "--kernels", QUANTIZED_KERNELS) == 144


def test_too_few_temp_bytes_require_the_apps_own_allocator(temp_bytes, tmp_path):
    temp_bytes(delegated(tmp_path / "m.pte", "EthosUBackend", SCRATCH), "--temp-bytes", 0)
    text = '#include "m.h"\nauto f(m::Forward& m, executorch::runtime::MemoryAllocator& a) { m.execute(a); m.execute(); }'
    source = write(tmp_path / "out/app.cc", text)
    errors = run("g++", *EXECUTORCH_FLAGS, "-fsyntax-only", source, check=False).stderr
    assert errors.count("error:") == 1 and "Raise --temp-bytes" in errors
