"""How a kernel that is named with a leading `::` is found in the user's sources."""

import pytest

from codegen.extension.generating import generate_extension
from tests.support.commands import write

ENTRY = '- func: a::f(Tensor x) -> Tensor\n  dispatch: {CPU: "::a::f"}'
IN_NATIVE = "namespace a::native {\nTensor f(const Tensor& x) { return x; } }\n"


def generated(folder, text):
    return generate_extension("a", write(folder / "k", ENTRY), [write(folder / "f.cpp", text)])


def test_a_kernel_that_is_only_in_native_is_reported(tmp_path):
    message = r"(?s)k:2:14: error: no source declares '::a::f'.*f.cpp:2: note: .* write 'a::f'"
    with pytest.raises(ValueError, match=message):
        generated(tmp_path, IN_NATIVE)


def test_a_declaration_selects_the_function_of_another_library(tmp_path):
    texts = generated(tmp_path, IN_NATIVE + "namespace a { Tensor f(const Tensor&); }").texts
    assert "(&::a::f)" in texts["RegisterCustomOps.cpp"]
    assert "a::native" not in texts["RegisterCustomOps.cpp"]
