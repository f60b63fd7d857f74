from tests.support.commands import generate, run, schema_folder
from tests.support.environment import SAMPLE
from tests.support.toolchain import (
    CPP,
    STRICT,
    TORCH_FLAGS,
    TORCH_LIBRARIES,
    link,
    objects,
    sources_in,
)

# A real operator's C++ signature, under names and defaults that are hostile to C++.
AWKWARD = r"""
- func: >-
    _test_string_default(Tensor stack, str default='C:\users\x */ "é" ??/',
    str new="a, b=c\n#error \\") -> Tensor class
"""


def test_two_libraries_with_empty_shards_link_side_by_side(tmp_path):
    first = ["-s", SAMPLE, "--select", "relu.default", "--manual-registration", "register_first"]
    second = ["-s", schema_folder(tmp_path, AWKWARD), "--manual-registration", "app::ops::second"]
    sources = [
        *sources_in(generate(tmp_path / "a", *first, "--shards", 2, "--format")),
        *sources_in(generate(tmp_path / "b", *second, "--shards", 1)),
        CPP / "two_libraries.cpp",
    ]
    program = link(objects(sources, [*TORCH_FLAGS, *STRICT]), *TORCH_LIBRARIES)
    awkward = 'stack;default=C:\\users\\x */ "é" ??/;new=a, b=c\n#error \\;'
    assert run(program).stdout.split("|") == ["", "self;", "self;" + awkward, ""]
