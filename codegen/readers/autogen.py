"""Derives the out and functional variants that `autogen:` asks for, as torchgen does.

A family is the functional, in-place, mutable and out variants of one operator, like torchgen's
NativeFunctionsGroup. A missing out variant is derived if `autogen` names it. A missing functional
variant is derived if the family has an out variant, whether written or derived.
"""

from collections.abc import Hashable, Iterable
from itertools import count

from codegen.diagnostics import Report, quoted
from codegen.model.function import NativeFunction
from codegen.model.schema import Argument, FunctionSchema, OperatorName, SchemaKind
from codegen.model.types import TENSOR, Annotation, BaseType, Default

# A missing variant is derived from the family's member whose kind comes first here.
_SOURCE_RANK: tuple[SchemaKind, ...] = ("mutable", "inplace", "out", "functional")
_TENSOR_OPTIONS = ("ScalarType dtype", "Layout layout", "Device device", "bool pin_memory")
_INHERITED_TAGS = frozenset({"nondeterministic_seeded", "view_copy", "pt2_compliant_tag"})
_NOT_VIEWS = frozenset({"set_", "resize_", "resize_as_"})


def derive(
    siblings: list[NativeFunction], known_tags: frozenset[str], report: Report
) -> list[tuple[NativeFunction, NativeFunction]]:
    """Returns a pair for each derived function: the first entry of its family, and the function.

    `siblings` are the entries that share a plain name, such as all overloads of `add` and `add_`.
    """
    if len(siblings) == 1 and not siblings[0].autogen:
        return []
    kinds = [function.func.kind for function in siblings]
    may_lack_functional = "out" in kinds and ("inplace" in kinds or "mutable" in kinds)
    if not (may_lack_functional or any(function.autogen for function in siblings)):
        return []
    families: dict[Hashable, dict[SchemaKind, NativeFunction]] = {}
    for function, kind in zip(siblings, kinds, strict=True):
        key = _family_key(function.func) if len(siblings) > 1 else None
        families.setdefault(key, {}).setdefault(kind, function)
    return [
        (next(iter(family.values())), function)
        for family in families.values()
        for function in _missing_variants(family, known_tags, report)
    ]


def _missing_variants(
    family: dict[SchemaKind, NativeFunction], known_tags: frozenset[str], report: Report
) -> list[NativeFunction]:
    if ("out" in family and "functional" in family) or _derives_nothing(family, known_tags):
        return []
    source = next(family[kind] for kind in _SOURCE_RANK if kind in family)
    schemas = []
    if "out" not in family:
        if not any("out" in name for name in source.autogen):
            return []
        try:
            schemas.append(_out_variant(source.func))
        except _NoOutVariant as reason:
            message = f"'autogen' cannot derive an out variant of {quoted(source.name)}: {reason}"
            report.warning(message, source.position)
            return []
    if "functional" not in family:
        schemas.append(_functional_variant(source.func))
    derived = [schema.name.unqualified for schema in schemas]
    if stray := [name for name in source.autogen if name.rpartition("::")[2] not in derived]:
        message = f"'autogen' names {quoted(stray[0])}, but can derive only {' and '.join(derived)}"
        report.warning(message, source.position)
    return [_derived_function(schema, source, known_tags) for schema in schemas]


def _derives_nothing(family: dict[SchemaKind, NativeFunction], known_tags: frozenset[str]) -> bool:
    members = family.values()
    # Newer torchgen also derives variants of composite operators that are tagged `core`. A schema
    # file does not state its release, so look for a tag that PyTorch added along with that change.
    derives_core_composites = "maybe_aliasing_or_mutating" in known_tags
    return (
        list(family) == ["out"]
        or all(member.manual_cpp_binding for member in members)
        or any(_is_view(member) or member.name.name == "polygamma_" for member in members)
        or (
            all(member.is_implicit_composite for member in members)
            and not (derives_core_composites and any("core" in member.tags for member in members))
        )
    )


def _is_view(function: NativeFunction) -> bool:
    schema = function.func
    return schema.name.name not in _NOT_VIEWS and (
        "inplace_view" in function.tags
        or any(r.annotation and not r.annotation.is_write for r in schema.returns)
        or any(a.annotation and "*" in a.annotation.after for a in schema.arguments)
    )


def _family_key(schema: FunctionSchema) -> Hashable:
    """Returns a value that is equal for all variants of one operator."""
    arguments = schema.arguments
    if schema.name == ("aten", "bernoulli", "p"):
        # Give `p` the default that it has in bernoulli_.float, so that the two form one family.
        half = Default("0.5", 0.5)
        arguments = tuple(a._replace(default=half) if a.name == "p" else a for a in arguments)
    inputs = [
        (type_, name, default, keyword_only)
        for name, type_, annotation, default, keyword_only in _without_tensor_options(arguments)
        if not (keyword_only and annotation and annotation.is_write)
    ]
    results = [item.type for item in (*schema.returns, *_unreturned_writes(schema))]
    return tuple(inputs), tuple(results)


def _without_tensor_options(arguments: tuple[Argument, ...]) -> tuple[Argument, ...]:
    for start, first in enumerate(arguments):
        if first.name == "dtype" and first.keyword_only:
            block = arguments[start : start + len(_TENSOR_OPTIONS)]
            if tuple(f"{a.type.required} {a.name}" for a in block) == _TENSOR_OPTIONS:
                return arguments[:start] + arguments[start + len(_TENSOR_OPTIONS) :]
    return arguments


def _unreturned_writes(schema: FunctionSchema) -> list[Argument]:
    """Returns the mutated arguments that are not returned: `self`, then outs, then the rest."""
    writes = [a for a in schema.arguments if a.annotation and a.annotation.is_write]
    if not writes:
        return writes
    returned = [item.annotation for item in schema.returns]
    writes = [argument for argument in writes if argument.annotation not in returned]
    return sorted(writes, key=lambda a: (a.name != "self", not a.keyword_only))


class _NoOutVariant(Exception):
    """No out variant can be derived. The message gives the reason."""


def _out_variant(schema: FunctionSchema) -> FunctionSchema:
    result_types = {item.type.base for item in schema.returns}
    if schema.name.is_inplace:
        if not any(a.name == "self" and a.is_write for a in schema.arguments):
            raise _NoOutVariant("it does not write to an argument named 'self'")
    elif result_types != {BaseType.TENSOR}:
        raise _NoOutVariant("it must return tensors, and nothing else")
    variant = _with_outs(schema)
    if len({argument.name for argument in variant.arguments}) < len(variant.arguments):
        raise _NoOutVariant("the out argument's name is already used by another argument")
    return variant


def _with_outs(schema: FunctionSchema) -> FunctionSchema:
    overload = f"{schema.name.overload}_out" if schema.name.overload else "out"
    name = OperatorName(schema.name.namespace, schema.name.plain, overload)
    if schema.name.is_inplace:
        self_ = next(argument for argument in schema.arguments if argument.name == "self")
        inputs = [a._replace(annotation=None) if a is self_ else a for a in schema.arguments]
        out = Argument("out", self_.type, self_.annotation, None, True)
        return FunctionSchema(name, (*inputs, out), schema.returns)
    several = len(schema.returns) > 1
    outs = [
        Argument(f"out{i}" if several else "out", item.type, Annotation((alias,), True), None, True)
        for i, (item, alias) in enumerate(zip(schema.returns, _free_aliases(schema), strict=False))
    ]
    returned = outs if all(out.type == TENSOR for out in outs) else []
    returns = tuple(Argument("", out.type, out.annotation) for out in returned)
    return FunctionSchema(name, (*_without_tensor_options(schema.arguments), *outs), returns)


def _free_aliases(schema: FunctionSchema) -> Iterable[str]:
    """Yields names for new alias sets: a to z, then aa, bb and so on, skipping names in use."""
    used = {name for a in schema.arguments if a.annotation for name in a.annotation.before}
    for length in count(1):
        for letter in "abcdefghijklmnopqrstuvwxyz":
            if letter * length not in used:
                yield letter * length


def _functional_variant(schema: FunctionSchema) -> FunctionSchema:
    suffix = "_functional" if schema.kind == "mutable" else ""
    arguments = [a._replace(annotation=None) for a in schema.arguments if not a.is_out]
    returns = [item._replace(annotation=None) for item in schema.returns]
    returns += [Argument(f"{a.name}_out", a.type) for a in _unreturned_writes(schema)]
    name = schema.name._replace(name=schema.name.plain + suffix)
    return FunctionSchema(name, tuple(arguments), tuple(returns))


def _derived_function(
    schema: FunctionSchema, source: NativeFunction, known_tags: frozenset[str]
) -> NativeFunction:
    tags = source.tags & _INHERITED_TAGS | {"generated"}
    return NativeFunction(
        schema,
        source.position,
        derived_from=source.name,
        tags=tags | {"out"} if "out" in known_tags and schema.outs else tags,
        use_const_ref_for_mutable_tensors=source.use_const_ref_for_mutable_tensors,
    )
