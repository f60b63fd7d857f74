"""Lists the files that are generated for one compiled model."""

from codegen.options import Options
from codegen.targets.executorch.c.compiling import CompiledModel
from codegen.targets.executorch.c.names import file_names, self_test_file
from codegen.targets.executorch.c.support import support_code
from codegen.targets.executorch.checking.self_tests import SelfTest
from codegen.targets.executorch.model_flags import LAYER_HOOKS, WEIGHTS_SECTION
from codegen.targets.source_file import SourceFile


def model_files(model: CompiledModel, options: Options, test: SelfTest | None) -> list[SourceFile]:
    """Returns the header, the code and the weights, and last any self-test."""
    header, code, weights = file_names(model.name)
    context = {
        "model": model,
        "support": support_code(row.function for row in model.functions),
        "section": options.get(WEIGHTS_SECTION),
        "has_hooks": options.get(LAYER_HOOKS),
        "test": test,
    }
    files = [
        SourceFile(header, "c/model.h.j2", context),
        SourceFile(code, "c/model.c.j2", context, {"operators": list(model.operators.values())}),
        SourceFile(weights, "c/weights.c.j2", context),
    ]
    if test:
        context = {**context, "method": model.methods[test.signature.index].interface}
        files.append(SourceFile(self_test_file(model.name), "c/self_test.c.j2", context))
    return files
