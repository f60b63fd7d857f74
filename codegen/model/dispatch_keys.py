"""The names of PyTorch's dispatch keys."""

from __future__ import annotations

BACKENDS = (
    *("CPU", "CUDA", "HIP", "XLA", "MPS", "IPU", "XPU", "HPU", "VE", "Lazy", "MTIA", "MAIA"),
    *("PrivateUse1", "PrivateUse2", "PrivateUse3", "Meta"),
)
_LAYOUTS = ("", "Quantized", "Sparse", "SparseCsr", "NestedTensor")
_OTHERS = """Autocast Autograd AutogradNestedTensor AutogradOther ADInplaceOrView BackendSelect
Batched BatchedNestedTensor CatchAll CompositeExplicitAutograd
CompositeExplicitAutogradNonFunctional CompositeImplicitAutograd
CompositeImplicitAutogradNestedTensor Conjugate CustomRNGKeyId DefaultBackend Fake FPGA
FuncTorchBatched FuncTorchBatchedDecomposition FuncTorchVmapMode Functionalize Metal MkldnnCPU
Named Negative PreDispatch Python Tracer VmapMode Vulkan ZeroTensor"""

BACKEND_OF = {layout + backend: backend for layout in _LAYOUTS for backend in BACKENDS}
DISPATCH_KEYS = frozenset(
    [*BACKEND_OF, *_OTHERS.split(), *(p + b for p in ("Autograd", "Autocast") for b in BACKENDS)]
)
