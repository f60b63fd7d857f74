"""compare_samples.py LIBRARY SAMPLES: prints the operators whose probes agree with eager."""

import sys
import warnings

import torch
from torch.utils._pytree import tree_map_only

warnings.simplefilter("ignore")
torch.ops.load_library(sys.argv[1])


def outcome(op, args, kwargs):
    """The result and the arguments afterwards."""
    args, kwargs = tree_map_only(torch.Tensor, torch.clone, (args, kwargs))
    torch.manual_seed(0)
    return op(*args, **kwargs), args, kwargs


def compare(found, expected, name):
    if isinstance(expected, (list, tuple)):
        for pair in zip(found, expected, strict=True):
            compare(*pair, name)
    elif isinstance(expected, dict):
        compare(list(found.values()), list(expected.values()), name)
    elif not isinstance(expected, torch.Tensor):
        assert found == expected, name
    elif "empty" in name or "resize" in name:  # These leave their elements unset.
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype), name
    else:
        torch.testing.assert_close(
            found, expected, rtol=0, atol=0, equal_nan=True, msg=lambda text: f"{name}: {text}"
        )


for name, calls in torch.load(sys.argv[2], weights_only=False).items():
    bare, _, overload = name.removeprefix("aten::").partition(".")
    probe = f"p_{bare}_{overload}_x"
    if not hasattr(torch.ops.probe, probe):
        continue
    eager, probes = (
        getattr(getattr(torch.ops.aten, bare), overload or "default"),
        getattr(torch.ops.probe, probe),
    )
    for args, kwargs in calls:
        kwargs.pop("generator", None)
        try:
            expected = outcome(eager, args, kwargs)
        except RuntimeError:  # The samples are those of a later release.
            continue
        compare(outcome(probes.default, args, kwargs), expected, name)
        if "defaults" in probes.overloads() and len(args) + len(kwargs) == len(
            probes.defaults._schema.arguments
        ):
            compare(outcome(probes.defaults, args, kwargs), expected, name)
            print(name, "with defaults")
        print(name)
