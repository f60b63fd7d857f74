"""record_samples.py FILE: saves the ATen calls that PyTorch's own sample inputs lead to."""

import contextlib
import copyreg
import pkgutil
import sys
import warnings
from itertools import islice

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

CALLS_OF_EACH = 4
calls = {}


def is_plain(value):
    if isinstance(value, torch.Tensor):
        return value.layout == torch.strided and value.is_cpu and value.numel() < 5000
    return not isinstance(value, (torch.Generator, torch.UntypedStorage, complex))


def record(op, args, kwargs):
    name = f"{op._schema.name}.{op._schema.overload_name}".rstrip(".")
    pairs = zip(op._schema.arguments, args, strict=False)
    if any(str(a.type) == "Tensor" and not isinstance(v, torch.Tensor) for a, v in pairs):
        return  # Python has turned a number into a tensor.
    own = calls.setdefault(name, {})
    form = (*(type(each) for each in args), *kwargs)  # Calls that differ in what they give.
    if len(own) < CALLS_OF_EACH and all(map(is_plain, tree_leaves((args, kwargs)))):
        copies = tree_map_only(torch.Tensor, lambda t: t.detach().clone(), (args, kwargs))
        if form not in own or any(
            t.numel() < 2 for t in own[form][0] if isinstance(t, torch.Tensor)
        ):
            own[form] = copies


class Recording(TorchDispatchMode):
    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        result = op(*tree_map_only(torch.Tensor, torch.clone, args), **kwargs or {})
        record(op, args, kwargs or {})
        return result


# torch's own way to save these fails.
for kind in (torch.memory_format, torch.qscheme):
    copyreg.pickle(kind, lambda value: (pkgutil.resolve_name, (str(value),)))
warnings.simplefilter("ignore")
torch.manual_seed(0)
for info in op_db:
    dtypes = [d for d in (torch.float32, torch.int64) if d in info.supported_dtypes("cpu")]
    for sample in islice(info.sample_inputs("cpu", dtypes[0]), 8) if dtypes else ():
        # Without autograd, a composite operator arrives whole.
        with contextlib.suppress(Exception), torch.inference_mode(), Recording():
            info.op(sample.input, *sample.args, **sample.kwargs)

# The types that those samples lack.
aten, x, row = torch.ops.aten, torch.randn(2, 3), torch.randn(3)
one_element = torch.tensor([0, 1]), torch.tensor([0]), torch.ones(1)
for op, *args in [
    (
        aten.native_layer_norm_backward.default,
        x,
        x,
        [3],
        x[:, :1],
        x[:, :1],
        row,
        row,
        [True, False, True],
    ),
    (aten.upsample_nearest1d.vec, x[None], None, [2.0]),
    (aten.to.device, x, torch.device("cpu"), torch.int32),
    (aten._foreach_neg_.default, [x, row]),
    (aten.result_type.Tensor, x, row.double()),
    (aten.contiguous.default, x[None, None]),
    (aten._validate_sparse_compressed_tensor_args.default, *one_element, [1, 1], torch.sparse_csr),
    (aten.size.int, x, -1),
    (aten.q_scale.default, torch.quantize_per_tensor(x, 0.5, 0, torch.qint8)),
    (aten.max.dim_max, x, 1),
]:
    outs = (
        {"max": torch.empty(0), "max_values": torch.empty(0).long()}
        if op is aten.max.dim_max
        else {}
    )
    record(op, tuple(args), outs)
torch.save({name: list(own.values()) for name, own in calls.items() if own}, sys.argv[1])
