"""Renders the C of a kernel that has a template in templates/c/int8, in place of IR.

A template gets the kernel as `k`, each operand's window by its name and without the batch
dimensions, and in `at` the C expression for each operand's first element.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import prod
from typing import NamedTuple

from codegen.graph.windows import Window, joined_dimensions
from codegen.kernels.bodies import batch_loops
from codegen.kernels.layers import Layer, TemplateKernel
from codegen.lang.c.expressions import literal
from codegen.output.render import Renderer

_RENDERER = Renderer()


class _Template(NamedTuple):
    name: str
    template: str
    context: Mapping[str, object]


def rendered(
    layer: Layer, kernel: TemplateKernel, names: Mapping[Window, str]
) -> tuple[list[str], str]:
    """Returns the lines of the layer's function, and the definition of a function that it calls."""
    loops = [
        (f"i{n}", dimensions[-1], size) for n, (dimensions, size) in enumerate(batch_loops(layer))
    ]
    context: dict[str, object] = {"k": kernel, "at": (at := {}), **_FUNCTIONS}
    for name, window in layer.operands.items():
        strides = [window.strides[dimension] for _, dimension, _ in loops]
        start = offset([each for each, _, _ in loops], strides, window.offset - window.span.start)
        at[name] = names[window] if start == "0" else f"({names[window]} + {start})"
        if name in ("x", "y", "bias", "out", "plane"):
            inner = slice(layer.batch, None)
            context[name] = window._replace(
                sizes=window.sizes[inner], strides=window.strides[inner]
            )
    file = _Template(kernel.template, f"c/int8/{kernel.template}.j2", context)
    lines = [f"for (int32_t {i} = 0; {i} < {size}; ++{i}) {{" for i, _, size in loops]
    lines += [*_RENDERER.render([file])[file.name].splitlines(), *"}" * len(loops)]
    helper = _RENDERER.call_macro(file, "helper") if kernel.has_helper else ""
    return list(_indented(lines)), helper.strip()


def _indented(lines: Sequence[str]) -> Iterator[str]:
    """Indents by the braces, which a template's macros cannot know."""
    depth = 0
    for line in filter(None, map(str.strip, lines)):
        depth -= line.startswith("}")
        yield line if line.startswith("#") else "  " * depth + line
        depth += line.endswith("{")


def offset(indices: Sequence[str], strides: Sequence[int], start: int = 0) -> str:
    """Returns the C for `start` plus each index times its stride."""
    pairs = ((i, stride) for i, stride in zip(indices, strides, strict=True) if i != "0" and stride)
    parts = [index if stride == 1 else f"{index} * {stride}" for index, stride in pairs]
    return " + ".join([*parts, *[str(start)] * bool(start or not parts)]).replace("+ -", "- ")


def indices(number: str, sizes: Sequence[int]) -> list[str]:
    """Returns the C for each index of the element with this number, in row-major order."""
    found = []
    for dimension, size in enumerate(sizes):
        inner, outer = prod(sizes[dimension + 1 :]), prod(sizes[:dimension])
        steps = f" / {inner}" * (inner > 1) + f" % {size}" * (outer > 1)
        found.append(
            "0" if size == 1 else f"(int32_t)((uint32_t){number}{steps})" if steps else number
        )
    return found


def flat_offset(number: str, sizes: Sequence[int], strides: Sequence[int]) -> str:
    """Returns the C for the offset of the element with this number."""
    runs = joined_dimensions(sizes, strides)
    return offset(indices(number, [size for size, _ in runs]), [stride for _, stride in runs])


_FUNCTIONS = {
    "offset": offset,
    "indices": indices,
    "flat_offset": flat_offset,
    "literal": lambda value: literal(value, "float").text,
}
