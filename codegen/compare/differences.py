"""Finds what the new side of a comparison needs and the old side lacks, and the reverse."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypedDict

from codegen.compare.sides import Side, united
from codegen.diagnostics import quoted
from codegen.model.capabilities import Capabilities, KernelLimits
from codegen.model.dtypes import ScalarType
from codegen.model.kernels import key_text
from codegen.model.schema import FunctionSchema, OperatorName
from codegen.selection.requests import Selection
from codegen.targets.executorch.call_checks import stack_mismatches
from codegen.targets.executorch.call_needs import dtypes_needed, dtypes_without_schema

ALL_DTYPES = "all"  # Stands for every dtype that the other side does not have.
_ANY_OVERLOAD = ".*"


class Extras(TypedDict):
    """What one side has and the other does not. `compare --json` prints these keys."""

    operators: list[str]
    dtypes: dict[str, list[str]]  # For the operators that both sides have.
    prim_ops: list[str]
    delegates: list[str]


class Comparison(NamedTuple):
    adds: Extras
    drops: Extras
    problems: list[str]  # Other reasons why the old side cannot run the new one.

    @property
    def is_compatible(self) -> bool:
        return not (self.problems or any(self.adds.values()))


def compare(old: Side, new: Side, also: Sequence[Side], backends: Sequence[str]) -> Comparison:
    """Compares two sides. The old app also links the libraries `also`, and the `backends`."""
    runtime = old.runtime or new.runtime
    more = [each.capabilities(runtime, is_built=False) for each in also]
    more.append(Capabilities("", (), delegates=backends))
    has = united(old.capabilities(runtime, is_built=True), more)
    needs = new.capabilities(runtime, is_built=False)
    if not new.build:
        needs = needs._replace(limits=_needs_of_calls(needs, has, old.selection, new.selection))
    # A list that names no prim op keeps them all, but does not ask for them.
    asked = has if old.build else has._replace(prim_ops=old.capabilities(runtime, False).prim_ops)
    adds, drops = _extras(needs, has), _extras(asked, needs)
    if not new.build:  # No model uses every dtype or every overload, so that is no news.
        used = {name.partition(".")[0] + _ANY_OVERLOAD for name in needs.operators}
        drops["operators"] = [name for name in drops["operators"] if name not in used]
        drops["dtypes"] = {name: d for name, d in drops["dtypes"].items() if d != [ALL_DTYPES]}
    if "*" in has.all_overloads and runtime == "PyTorch":  # Such a build has every built-in.
        adds["prim_ops"] = []
    problems = [
        *_runtime_problems(old, new),
        *_kernel_problems(has, needs, new.selection),
        *_changed_calls(old.selection, new.selection),
    ]
    return Comparison(adds, drops, list(dict.fromkeys(problems)))


def _needs_of_calls(
    needs: Capabilities, has: Capabilities, old: Selection, new: Selection
) -> dict[str, KernelLimits]:
    """Returns the new side's limits, with the dtypes that its calls need from the old kernels."""
    limits = dict(needs.limits)
    for text in limits.keys() & has.limits.keys():
        name, built = OperatorName.split(text), has.limits[text]
        if built.schema:
            dtypes = dtypes_needed(name, new.calls_of(name), built)
        else:
            dtypes = dtypes_without_schema(name, new.calls_of(name), old.calls_of(name))
        limits[text] = limits[text]._replace(dtypes=dtypes)
    return limits


def _extras(side: Capabilities, other: Capabilities) -> Extras:
    operators = [name for name in side.operators if not _has(other, name)]
    operators += [
        name if name.endswith("*") else name + _ANY_OVERLOAD
        for name in side.patterns
        if not _has_all_overloads(other, name)
    ]
    dtypes: dict[str, list[str]] = {}
    for name in sorted({*side.operators, *other.operators}):
        if _has(side, name) and _has(other, name) and (kept := _dtypes(other, name)) is not None:
            own = _dtypes(side, name)
            extra = [ALL_DTYPES] if own is None else [each.name for each in sorted(own - kept)]
            dtypes |= {name: extra} if extra else {}
    prim_ops = set(side.prim_ops).difference(other.prim_ops)
    return Extras(
        operators=sorted(set(operators)),
        dtypes=dtypes,
        prim_ops=sorted(name for name in prim_ops if not _has(other, name)),
        delegates=sorted(set(side.delegates).difference(other.delegates)),
    )


def _has(side: Capabilities, name: str) -> bool:
    return name in side.operators or _matches_a_pattern(side, name.partition(".")[0])


def _matches_a_pattern(side: Capabilities, bare_name: str) -> bool:
    namespace = bare_name.partition("::")[0]
    return any(each in side.patterns for each in (bare_name, f"{namespace}::*", "*"))


def _has_all_overloads(side: Capabilities, bare_name: str) -> bool:
    is_whole = bare_name in side.all_overloads or "*" in side.all_overloads
    names = (name.partition(".")[0] for name in side.operators)
    return _matches_a_pattern(side, bare_name) or (is_whole and bare_name in ("*", *names))


def _dtypes(side: Capabilities, name: str) -> frozenset[ScalarType] | None:
    return side.limits.get(name, KernelLimits()).dtypes


def _runtime_problems(old: Side, new: Side) -> Iterator[str]:
    if old.runtime and new.runtime and old.runtime != new.runtime:
        yield f"it is for {new.runtime}, and the old side is for {old.runtime}"
    elif old.build and (target := old.build.target) in ("direct", "c") and not new.build:
        yield f"a build of --target {target} has its models compiled in, and loads no other"
    elif old.build and any(model.has_inline_weights for model in new.selection.inputs):
        yield "its weights are in 'constant_buffer', which ExecuTorch's CMake build does not load"


def _changed_calls(old: Selection, new: Selection) -> Iterator[str]:
    """Yields each operator whose calls in two models cannot fit the same schema."""
    for name in sorted({request.name for request in new.requests}):
        before, after = (
            {len(call.stack) for call in side.calls_of(name) or () if call.stack}
            for side in (old, new)
        )
        if before and after - before:
            slots = f"{min(after - before)} stack slots, and had {min(before)}"
            yield f"the schema of {name.qualified} has changed: its call has {slots}"


def _kernel_problems(has: Capabilities, needs: Capabilities, selection: Selection) -> Iterator[str]:
    """Yields the calls that fit neither the schema nor the kernel keys of an existing operator."""
    for name in sorted(set(needs.operators).intersection(has.limits)):
        limits, wanted = has.limits[name], needs.limits.get(name, KernelLimits())
        requests = selection.requests_for(OperatorName.split(name))
        calls = [call for request in requests for call in request.calls or () if call.stack]
        if limits.schema:
            schema = FunctionSchema.parse(limits.schema)
            for call in calls:
                for text in stack_mismatches(schema, call.stack or ()):
                    yield f"{quoted(call.method)} calls {name} against its schema: {text}"
            if needs.target and wanted.schema not in ("", limits.schema):
                yield f"the schema of {name} has changed to {wanted.schema}"
        if limits.keys is not None:
            keys = {key_text(call.key) for call in calls} or wanted.keys
            if keys is None:
                yield f"{name} has kernels for only some dtypes and dim orders"
            for key in sorted((keys or frozenset()) - limits.keys):
                yield f"{name} has no kernel for the key {key}"
