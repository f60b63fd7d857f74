"""A model's header never overwrites a header that the direct target generates."""

from codegen.targets.executorch.model_names import model_name, source_names
from tests.support.environment import ROOT


def test_no_model_takes_the_name_of_a_support_header():
    headers = [*(ROOT / "templates" / "direct").glob("*.h"), *ROOT.glob("templates/kernels/*.h")]
    ours = {header.name for header in headers} - {"KernelSupportATen.h", "KernelSupportStable.h"}
    ours.add("KernelHeaders.h")
    assert "KernelMath.h" in ours
    assert not ours & {source_names(model_name(name))[0] for name in ours}
