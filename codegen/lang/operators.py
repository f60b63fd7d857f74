"""Describes the operators of a Python kernel as NativeFunctions."""

from codegen.cpp.identifiers import cpp_namespace, struct_name
from codegen.lang.kernels import PythonKernel
from codegen.model.function import Dispatch, NativeFunction


def functions_of(
    kernel: PythonKernel, known_tags: frozenset[str] = frozenset()
) -> list[NativeFunction]:
    """Returns the functional operator and the out variant, each with a CPU and a Meta kernel.

    A kernel with a bounded output gets no Meta kernel: C++ cannot create a data-dependent size.
    """
    keys = ["CPU"] if kernel.declaration.bounded else ["CPU", "Meta"]
    return [
        NativeFunction(
            schema,
            kernel.position,
            tags=known_tags & (set() if schema.outs else {"pt2_compliant_tag"}),
            dispatch=tuple(Dispatch(key, f"{stem}_{key.lower()}", kernel.position) for key in keys),
        )
        for schema in kernel.schemas
        for stem in [f"{cpp_namespace(schema.name.namespace)}::{struct_name(schema.name)}"]
    ]
