"""Records the calls that PyTorch's own sample inputs (OpInfo) make of the C target's operators."""

import math
import random
from collections import defaultdict
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from codegen.model.schema import FunctionSchema
from codegen.runtimes import data_rows

SCHEMAS = {
    s.name.qualified: s
    for s in (FunctionSchema.parse(" ".join(r)) for r in data_rows("c_operators"))
}
INTS = [torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8]
DTYPES = [torch.float32, *INTS, torch.bool, torch.float64]
_MOST_ELEMENTS = 8000
# The result's dtype says all that these do.
_IGNORED = {"dtype", "layout", "device", "pin_memory", "memory_format"}
# OpInfos whose names are not those of the operators that they call.
_COMPOSITES = """conv1d conv2d conv_transpose1d conv_transpose2d max_pool2d adaptive_avg_pool2d pad
interpolate softmax log_softmax group_norm batch_norm native_batch_norm __getitem__ to float long
int bool byte char short double split_with_sizes cdist hardtanh linear"""
_WITH_NUMBERS = ("Scalar", "Tensor_Scalar", "Scalar_mode")
_ALSO = {  # Operators that eager PyTorch does not call, but that take another's samples.
    "clone": ["alias_copy", "detach_copy", "lift_fresh_copy", "_conj_physical", "_clone_dim_order"],
    "_to_copy": ["_to_dim_order_copy"],
    "bitwise_left_shift": ["__lshift__"],
    "bitwise_right_shift": ["__rshift__"],
    "empty": ["_empty_dim_order"],
    "index_put": ["index_put_"],
    "native_batch_norm": ["_native_batch_norm_legit", "_native_batch_norm_legit_no_training"],
}


class Sample(NamedTuple):
    operator: str
    arguments: list  # Those of the schema, without the out arguments.
    results: list


def _copied(tree):
    return tree_map_only(
        torch.Tensor, lambda x: x.detach().clone(memory_format=torch.contiguous_format), tree
    )


def _fits(type_, value):
    if value is None:
        return type_.is_optional
    if type_.required.is_list or isinstance(value, list | tuple):
        return type_.required.is_list and isinstance(value, list | tuple)
    return ("Tensor" in str(type_)) == isinstance(value, torch.Tensor) and not isinstance(
        value, complex
    )


def _samples(function, named, results):
    """Yields a call as a call of each operator whose schema it fits."""
    name = function._schema.name.removeprefix("aten::")
    names = [name, f"{name}_copy", *_ALSO.get(name, ())]
    for schema in (each for each in SCHEMAS.values() if each.name.name in names):
        wanted = [each for each in schema.arguments if not each.is_out]
        extra = named.keys() - {each.name for each in wanted} - _IGNORED
        if schema.name.name.endswith("no_training") and not named.get("training"):
            extra -= {"training"}
        defaults = {"non_blocking": False, "dim_order": None} | dict.fromkeys(_IGNORED)
        values = {**named, **defaults}
        if not extra and all(a.name in values and _fits(a.type, values[a.name]) for a in wanted):
            yield Sample(schema.name.qualified, [values[each.name] for each in wanted], results)


def _is_testable(sample):
    name, arguments = sample.operator, sample.arguments
    tensors = [
        each for each in tree_leaves([arguments, sample.results]) if isinstance(each, torch.Tensor)
    ]
    if any(x.dtype not in DTYPES or x.numel() > _MOST_ELEMENTS for x in tensors):
        return False
    has_mask = (
        "index" in name
        and isinstance(arguments[1], list)
        and any(
            each is not None and each.dtype in (torch.bool, torch.uint8) for each in arguments[1]
        )
    )
    # The manual lists most of these as refused.
    return not (
        has_mask
        or "-0.0" in [str(x) for x in arguments if type(x) is float]  # A .pte stores it as 0.0.
        or ("bilinear" in name and not arguments[0].is_floating_point())
        or (name == "aten::_native_batch_norm_legit.out" and arguments[5])
        or (name == "aten::convolution.out" and arguments[0].dim() == 5)
        or (name == "aten::cumsum.out" and sample.results[0].dtype is torch.bool)
    )


class _Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        keywords = keywords or {}
        named = {a.name: a.default_value for a in function._schema.arguments}
        named |= dict(zip(named, arguments, strict=False)) | keywords
        if all(
            getattr(each, "layout", torch.strided) is torch.strided for each in tree_leaves(named)
        ):
            self.calls.append((function, _copied(named)))
        with self:
            result = function.decompose(*arguments, **keywords)
        result = function(*arguments, **keywords) if result is NotImplemented else result
        # Later calls would get whatever the memory held, such as bools that are neither 0 nor 1.
        return result.zero_() if "empty" in function.name() else result


def _variations(function, named, choices):
    """Yields a call, then the same with NaN and infinities, and with a number as its operand."""
    yield function, named

    def poisoned(x):
        x = x.clone()
        for value in (math.nan, math.inf, -math.inf) if x.is_floating_point() and x.numel() else ():
            if choices.random() < 0.5:
                x.view(-1)[choices.randrange(x.numel())] = value
        return x

    first = next(iter(named), "")
    if isinstance(named.get(first), torch.Tensor) and named[first].is_floating_point():
        yield function, {**named, first: poisoned(named[first])}
    for name in ("other", "exponent", "self"):
        if isinstance(named.get(name), torch.Tensor) and named[name].numel():
            number = named[name].flatten()[choices.randrange(named[name].numel())].item()
            for overload in (each for each in _WITH_NUMBERS if each in function.overloadpacket):
                yield getattr(function.overloadpacket, overload), {**named, name: number}


def _is_small(value):
    return not isinstance(value, torch.Tensor) or value.numel() <= _MOST_ELEMENTS


def _calls_of(info, dtype, most):
    recorder = _Recorder()
    # The reference inputs add extreme values and more shapes, but take minutes to make.
    inputs = (most >= 20 and info.reference_inputs_func) or info.sample_inputs_func
    samples = [
        each for each in islice(inputs(info, "cpu", dtype, False), 400) if _is_small(each.input)
    ]
    for sample in random.Random(0).sample(samples, min(most, len(samples))):
        with (
            suppress(RuntimeError, TypeError, ValueError, IndexError),
            torch.inference_mode(),
            recorder,
        ):
            info.op(sample.input, *sample.args, **sample.kwargs)
    return recorder.calls


def recorded(most):
    """Returns samples by operator, from at most `most` inputs of each OpInfo and dtype."""
    from torch.testing._internal.common_methods_invocations import op_db

    names = {each.name.name for each in SCHEMAS.values()}
    names |= {name.removesuffix("_copy") for name in names} | {*_COMPOSITES.split(), *_ALSO}
    found, choices, aten = defaultdict(list), random.Random(0), torch.ops.aten
    for seed in (torch.manual_seed, random.seed, np.random.seed):  # The samples use all three.
        seed(0)
    for info in (each for each in op_db if each.name.removeprefix("nn.functional.") in names):
        for dtype in (each for each in DTYPES if each in info.supported_dtypes("cpu")):
            calls = _calls_of(info, dtype, most * (4 if dtype is torch.float32 else 1))
            for function, named in list(calls):  # Eager PyTorch has other ways to do these.
                if function is aten.clone.default:
                    x = named["self"]
                    calls.append(
                        (aten.native_dropout.default, {"input": x, "p": 0.5, "train": False})
                    )
                    calls.append(
                        (aten.copy_.default, {"self": x * 0, "src": x, "non_blocking": False})
                    )
                    calls.append((aten.copy.default, calls[-1][1]))
                    calls.append((aten.fill.Tensor, {"self": x, "value": x.float().sum()}))
                if function is aten.rsub.Tensor:
                    calls.append((aten.sub.Tensor, named))
            for call in (each for each in calls if each[0]._schema.name[6:] in names):
                for function, named in _variations(*call, choices):
                    with suppress(RuntimeError, TypeError, ValueError, IndexError):
                        results = _copied(tree_leaves(function(**_copied(named))))
                        for sample in filter(_is_testable, _samples(function, named, results)):
                            found[sample.operator].append(sample)
    return dict(found)
