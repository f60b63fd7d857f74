import re

from tests.support.examples import follow_readme


def test_lite_app(tmp_path):
    printed = follow_readme("lite", tmp_path)
    assert re.search("result: (.*)", printed)[1] == re.search("eager: (.*)", printed)[1]
    assert "generated wrapper: aten::conv2d" in printed


def test_executorch_app(tmp_path):
    printed = follow_readme("executorch", tmp_path)
    assert re.search("result: (.*)", printed)[1] == re.search("eager: (.*)", printed)[1]
    assert "registered: aten::gelu.out" in printed and "aten::relu.out" not in printed
