"""Each ABI's table has every base type, and agrees with the support headers."""

import re

import pytest

from codegen.cpp import aten, boxed, executorch, stable
from codegen.model.schema import Argument
from codegen.model.types import BaseType, Type
from codegen.targets.pytorch.python_module.module import TYPE_HINTS
from tests.support.environment import ROOT


def header(name):
    return (ROOT / "templates" / name).read_text()


@pytest.mark.parametrize("table", [aten.TYPES, executorch.TYPES, stable.TYPES, TYPE_HINTS])
def test_every_base_type_has_a_row(table):
    assert set(table) == set(BaseType)


def test_python_has_a_hint_for_all_that_aten_passes():
    passed = {b for b in BaseType if boxed.parameter_type(Argument("", Type(b)))}
    assert passed == {b for b in BaseType if TYPE_HINTS[b]}


def test_aten_types_are_those_of_the_headers():
    rows = [row for row in aten.TYPES.values() if row]
    enum = re.search(r"enum class Type .*?{(.*?)}", header("lightweight/UnboxingTables.h"), re.S)
    assert {row.enumerator for row in rows} == set(re.findall(r"\w+", enum[1]))

    def listed(name):
        text = re.search(
            rf"{name} = TypeList<(.*?)>;", header("lightweight/UnboxingAdapters.h"), re.S
        )
        text = re.sub(r"#.*", "", text[1]).replace("StringView", "std::string_view")
        text = re.sub(r"ATEN_CODEGEN_AND_OPTIONAL\((.*?)\)", r"\1, Optional<\1>", text)
        return {item.strip() for item in text.replace("Optional<", "std::optional<").split(",")}

    parameters = {cpp for row in rows for cpp in row.parameters.values()}
    special = {"at::Tensor&", "const at::Tensor&", "const at::ITensorListRef&", "Bools"}
    assert parameters ^ listed("ParameterTypes") == special
    results = {cpp for row in rows for cpp in row.results.values()}
    assert results ^ listed("ResultTypes") == {"at::Tensor&"}


def test_executorch_types_are_those_of_the_header():
    rows = [row for row in executorch.TYPES.values() if row]
    types = {cpp.replace("@", "") for row in rows for cpp in (row.value, *row.lists.values())}
    coded = r"template <> constexpr int kCodeOf<(.*)> ="
    assert types == set(re.findall(coded, header("executorch/KernelAdapters.h")))
