"""Flattens structured arguments into values that an operator can take. Works without torch."""

import dataclasses
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from codegen.torch_access import private

# A spec records how arguments are nested, in tuples and strings so that an FX graph can print it.
# A leaf's spec is None. A container's is (kind, reference, children's specs). `reference` names
# its class or dict keys in `_referenced`, and is "" for a plain tuple or list.
Spec = tuple[str, str, tuple[Any, ...]] | None

_TORCH_LEAVES = """Tensor SymInt SymFloat SymBool dtype device layout memory_format Generator
    ScriptObject"""
# Classes, dict keys and functions, which a spec refers to by name because it cannot hold them.
_referenced: dict[str, Any] = {}


def _reference(value: Any) -> str:
    """Returns the key of `value` in `_referenced`, and adds the value if it is new."""
    for name, known in _referenced.items():
        if known is value or (repr(known) == repr(value) and (known == value) is True):
            return name
    name = f"{getattr(value, '__qualname__', type(value).__name__)}#{len(_referenced)}"
    _referenced[name] = value
    return name


def _registered_with_torch(type_: type) -> Any:
    """Returns the entry for a type in torch's pytree registry, or None. Never imports torch."""
    if "torch" not in sys.modules:
        return None
    return private("torch.utils._pytree", "SUPPORTED_NODES").get(type_)


def _is_leaf(value: object) -> bool:
    types: list[type] = [type(None), bool, int, float, complex, str]
    if torch := sys.modules.get("torch"):
        types += [getattr(torch, name) for name in _TORCH_LEAVES.split()]
    if fx := sys.modules.get("torch.fx"):
        types += [fx.Proxy, fx.Node]
    return isinstance(value, tuple(types))


def _container_parts(value: Any) -> tuple[str, Any, dict[str, Any]] | None:
    """Returns (kind, data needed to rebuild it, children by path), or None if not a container."""
    type_ = type(value)
    if type_ in (tuple, list):
        return type_.__name__, None, {f"[{i}]": child for i, child in enumerate(value)}
    if type_ is dict:
        return "dict", tuple(value), {f"[{key!r}]": child for key, child in value.items()}
    # Keep torch.Size away from pytree, which would rebuild it as a plain tuple.
    is_size = type_ is getattr(sys.modules.get("torch"), "Size", None)
    if not is_size and (node := _registered_with_torch(type_)):
        children, context = node.flatten_fn(value)
        paths = [f"[{index}]" for index in range(len(children))]
        if node.flatten_with_keys_fn and children:
            paths = [str(key) for key, _ in node.flatten_with_keys_fn(value)[0]]
        return "pytree", (type_, context), dict(zip(paths, children, strict=True))
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return "namedtuple", type_, {f".{name}": getattr(value, name) for name in value._fields}
    if isinstance(value, tuple):  # Such as torch.Size.
        return "subtuple", type_, {f"[{i}]": child for i, child in enumerate(value)}
    if dataclasses.is_dataclass(type_):
        fields = dataclasses.fields(type_)
        return "dataclass", type_, {f".{f.name}": getattr(value, f.name) for f in fields}
    return None


def _flatten(value: Any, path: str, leaves: list[Any], ancestors: tuple[int, ...] = ()) -> Spec:
    parts = _container_parts(value)
    if parts is None:
        if not _is_leaf(value):
            raise TypeError(
                f"{path} is a {type(value).__qualname__}, which an operator cannot take; "
                "make it a dataclass, or register it with torch's pytree"
            )
        leaves.append(value)
        return None
    if id(value) in ancestors:
        raise TypeError(f"{path} contains itself")
    kind, context, children = parts
    inside = (*ancestors, id(value))
    specs = tuple(_flatten(child, path + step, leaves, inside) for step, child in children.items())
    return kind, "" if context is None else _reference(context), specs


def flatten(
    args: Iterable[Any] = (), kwargs: Mapping[str, Any] | None = None
) -> tuple[list[Any], Spec]:
    """Returns the tensors and scalars in a call's arguments, and a spec for `flat_apply`.

    Raises TypeError for a value that no operator could take, and names it, as in `args[0].x`.
    """
    leaves: list[Any] = []
    halves = _flatten(tuple(args), "args", leaves), _flatten(dict(kwargs or {}), "kwargs", leaves)
    return leaves, ("tuple", "", halves)


def _leaf_count(spec: Spec) -> int:
    return 1 if spec is None else sum(map(_leaf_count, spec[2]))


def _rebuild(spec: Spec, leaves: Iterator[Any]) -> Any:
    if spec is None:
        return next(leaves)
    kind, reference, specs = spec
    children = [_rebuild(child, leaves) for child in specs]
    if kind in ("tuple", "list"):
        return tuple(children) if kind == "tuple" else children
    context = _referenced[reference]
    if kind == "dict":
        return dict(zip(context, children, strict=True))
    if kind == "pytree":
        return _registered_with_torch(context[0]).unflatten_fn(children, context[1])
    if kind != "dataclass":
        return context(*children) if kind == "namedtuple" else context(children)
    value = object.__new__(context)  # Skips __init__, so that __post_init__ does not run twice.
    for field, child in zip(dataclasses.fields(context), children, strict=True):
        object.__setattr__(value, field.name, child)
    return value


def flat_apply(fn: Callable[..., Any] | str, spec: Spec, *leaves: Any) -> Any:
    """Rebuilds the arguments that `flatten` took apart, and returns `fn(*args, **kwargs)`.

    Under torch.fx's symbolic tracing the call becomes one node, which refers to `fn` by a name.
    """
    if len(leaves) != _leaf_count(spec):
        raise TypeError(f"this spec takes {_leaf_count(spec)} leaves, but {len(leaves)} are given")
    fx = sys.modules.get("torch.fx")
    for proxy in (leaf for leaf in leaves if fx and isinstance(leaf, fx.Proxy)):
        arguments = fn if isinstance(fn, str) else _reference(fn), spec, *leaves
        return proxy.tracer.create_proxy("call_function", flat_apply, arguments, {})
    args, kwargs = _rebuild(spec, iter(leaves))
    return (_referenced[fn] if isinstance(fn, str) else fn)(*args, **kwargs)
