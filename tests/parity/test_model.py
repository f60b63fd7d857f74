"""Compares our parsed schemas with torchgen's, and with those recorded for other releases."""

import pytest
from torchgen import gen as torchgen

from codegen import parse_native_yaml
from tests.support.commands import command, wrapped
from tests.support.environment import SAMPLE, public_files
from tests.support.wheels import TORCH_SCHEMAS


def ours(folder):
    return parse_native_yaml(folder / "native" / "native_functions.yaml")


@pytest.fixture(scope="module")
def theirs():
    native = TORCH_SCHEMAS / "native"
    return torchgen.parse_native_yaml(f"{native}/native_functions.yaml", f"{native}/tags.yaml")


def facts(function, variants):
    flags = ["structured", "manual_cpp_binding", "use_const_ref_for_mutable_tensors", "root_name"]
    return str(function.func), set(function.tags), variants, [getattr(function, f) for f in flags]


def test_functions_agree_in_order(theirs):
    assert [facts(f, set(f.variants)) for f in ours(TORCH_SCHEMAS).native_functions] == [
        facts(f, {variant.name for variant in f.variants}) for f in theirs.native_functions
    ]


def test_written_kernels_agree(theirs):
    indices = {str(key): index.index for key, index in theirs.backend_indices.items()}
    for backend, kernels in ours(TORCH_SCHEMAS).backend_indices.items():
        expected = {str(name): row.kernel for name, row in indices[backend].items()}
        written = {str(name): kernel.split("::")[-1] for name, kernel in kernels.items()}
        assert written.items() <= expected.items()


def test_the_sample_is_real_and_covers_every_type():
    def types(functions):
        return {
            (role, item.type.base, item.type.shape, item.is_write)
            for f in functions
            for role, items in (("in", f.func.arguments), ("out", f.func.returns))
            for item in items
        }

    sample, real = ours(SAMPLE).native_functions, ours(TORCH_SCHEMAS).native_functions
    assert {f.func for f in sample} <= {f.func for f in real}
    assert types(sample) == types(real)


@pytest.mark.parametrize("release", ["1.13.1", "2.1.2", "2.7.1", "2.13.0", "2.16.0"])
def test_each_release_prints_as_recorded(release, tmp_path):
    folder = public_files() / "releases" / release
    expected = (folder / "schemas.txt").read_text().splitlines()
    assert [str(function) for function in ours(folder).native_functions] == expected
    assert command("generate", "-s", folder, "-d", tmp_path) == (0, "", "")


def test_an_out_of_tree_back_end_generates(tmp_path):
    assert command("generate", "-s", public_files() / "corpus/xpu", "-d", tmp_path) == (0, "", "")
    assert len(wrapped(tmp_path)) == 1802
