"""Kernel files and schema files are recognized by their keys, even if they have errors."""

import pytest

from codegen.readers.file_kinds import EntryFile, entry_file_kind

CUSTOM = "- func: my::f() -> ()\n"


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("- op: add.out\n", EntryFile.KERNELS),
        ('[{"op":"add.out"}]', EntryFile.KERNELS),
        ("PK\3\4\0\0\n- op: add.out\n", None),
        ("- op: add.out\n\t]: {", EntryFile.KERNELS),
        (CUSTOM * 9000 + "  kernels:\n  - kernel_name: f\n", EntryFile.KERNELS),
        (CUSTOM + "# - op: add.out\n", EntryFile.CUSTOM_SCHEMAS),
        ("- func: >\n    op::f() -> ()\n- {func: 'my::g() -> ()'}", EntryFile.CUSTOM_SCHEMAS),
        (CUSTOM + "- func: f() -> ()\n", EntryFile.ATEN_SCHEMAS),
        ("- func: aten::f() -> ()\n", EntryFile.ATEN_SCHEMAS),
        ("- aten::add\n- op::f\n", None),
        ("kernels:\n- aten::add\n", None),
        ("operators:\n  aten::add: {is_root_operator: true}\n", None),
        ("", None),
    ],
    ids=lambda value: str(value)[:24],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_kinds(text, kind, encoding, tmp_path):
    (tmp_path / "f").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert entry_file_kind(str(tmp_path / "f")) is kind


def test_a_missing_file_and_a_folder_have_no_kind(tmp_path):
    assert entry_file_kind(str(tmp_path / "f")) is entry_file_kind(str(tmp_path)) is None
