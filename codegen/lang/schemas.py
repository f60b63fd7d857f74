"""Derives operator schemas from the parameters of a Python kernel."""

from __future__ import annotations

from codegen.lang.frontend.declaration import Declaration
from codegen.lang.frontend.parameters import Leaf
from codegen.model.schema import Argument, FunctionSchema, OperatorName
from codegen.model.types import TENSOR, Annotation, BaseType, Default, Type


def schemas_of(name: OperatorName, declaration: Declaration) -> list[FunctionSchema]:
    """Returns the operator's schema and, if it has outputs, that of its out variant."""
    aliases = {  # The alias sets are a, b, ..., z, aa, bb, and so on.
        tensor: Annotation((chr(97 + i % 26) * (i // 26 + 1),), True)
        for i, tensor in enumerate(declaration.written)
    }

    def argument(leaf: Leaf, keyword_only: bool) -> Argument:
        if isinstance(leaf.type, str):
            default = None if leaf.default is None else Default(repr(leaf.default), leaf.default)
            return Argument(leaf.name, Type(BaseType(leaf.type)), None, default, keyword_only)
        type_ = Type(BaseType.TENSOR, ("?",) if leaf.type.is_optional else ())
        default = Default("None", None) if leaf.type.has_default else None
        return Argument(leaf.name, type_, aliases.get(leaf.name), default, keyword_only)

    given = (parameter for parameter in declaration.parameters if not parameter.is_output)
    inputs = tuple(argument(leaf, p.keyword_only) for p in given for leaf in p.leaves)
    outs = tuple(argument(leaf, True) for leaf in declaration.outputs)
    plain = FunctionSchema(name, inputs, (Argument("", TENSOR),) * len(outs))
    out_name = name._replace(overload=f"{name.overload}_out".removeprefix("_"))
    returns = tuple(Argument("", TENSOR, out.annotation) for out in outs)
    return [plain, FunctionSchema(out_name, inputs + outs, returns)] if outs else [plain]
