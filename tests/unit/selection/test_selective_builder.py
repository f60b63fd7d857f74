import copy
import pickle

import pytest

from codegen import SelectiveBuilder, parse_native_yaml
from tests.support.environment import SAMPLE


def test_default_selectors_share_nothing():
    first = SelectiveBuilder()
    for table in (first.operators, first.kernel_metadata, first.et_kernel_metadata):
        table["aten::t"] = ()
    assert SelectiveBuilder() == ({}, False, False, (), {}, {}, (), ())


def test_it_stays_a_named_tuple_of_its_own_class():
    selector = SelectiveBuilder.from_yaml_str("- aten::t")
    made = [selector.merged(), selector._replace(), copy.copy(selector)]
    for other in [*made, pickle.loads(pickle.dumps(selector))]:
        assert type(other) is SelectiveBuilder and other == selector


def test_a_dict_reads_as_its_yaml_does():
    data = {
        "operators": {"aten::t": {"is_root_operator": False, "debug_info": ("a\x85\ud800",)}},
        "custom_classes": {"A"},
        "build_features": None,
    }
    selector = SelectiveBuilder.from_yaml_dict(data)
    assert selector.operators == {"aten::t": (False, True, True, ("a\x85\ud800",))}
    assert selector.custom_classes == ("A",)
    assert SelectiveBuilder.from_yaml_dict({"aten::t": 3}).is_root_operator("aten::t")
    with pytest.raises(ValueError, match="did you mean 'operators'"):
        SelectiveBuilder.from_yaml_dict({"operatos": {}})
    data["debug_info"] = data
    with pytest.raises(ValueError, match="nested deeper"):
        SelectiveBuilder.from_yaml_dict(data)


def test_torchgens_other_constructors():
    functions = parse_native_yaml(SAMPLE / "native" / "native_functions.yaml").native_functions
    assert all(map(SelectiveBuilder.get_nop_selector().is_native_function_selected, functions))
    selector = SelectiveBuilder.from_legacy_op_registration_allow_list({"aten::t"}, False, False)
    assert [str(f.name) for f in functions if selector.is_native_function_selected(f)] == ["t"]
    assert not selector.is_root_operator("aten::t")
