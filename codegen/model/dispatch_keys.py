"""The names of PyTorch's dispatch keys."""

BACKENDS = (
    *("CPU", "CUDA", "HIP", "XLA", "MPS", "IPU", "XPU", "HPU", "VE", "Lazy", "MTIA", "MAIA"),
    *("PrivateUse1", "PrivateUse2", "PrivateUse3", "Meta"),
)
_LAYOUTS = ("", "Quantized", "Sparse", "SparseCsr", "NestedTensor")
_OTHERS = """Autograd AutogradNestedTensor AutogradOther ADInplaceOrView BackendSelect
Batched BatchedNestedTensor CompositeExplicitAutograd
CompositeExplicitAutogradNonFunctional CompositeImplicitAutograd
CompositeImplicitAutogradNestedTensor Conjugate CustomRNGKeyId Fake FPGA
FuncTorchBatched FuncTorchBatchedDecomposition FuncTorchVmapMode Functionalize Metal MkldnnCPU
Named Negative PreDispatch Python Tracer VmapMode Vulkan ZeroTensor"""
_WITH_AUTOCAST = ("CPU", "CUDA", "XLA", "MPS", "IPU", "XPU", "HPU", "MTIA", "MAIA", "PrivateUse1")

# Other names that c10::DispatchKey has for some keys.
KEY_ALIASES = {
    "Autocast": "AutocastCUDA",
    "CatchAll": "CompositeImplicitAutograd",
    "DefaultBackend": "CompositeExplicitAutograd",
}
# Maps each per-backend key to its backend, such as `SparseCUDA` to `CUDA`.
BACKEND_OF = {layout + backend: backend for layout in _LAYOUTS for backend in BACKENDS}
DISPATCH_KEYS = frozenset(
    [
        *BACKEND_OF,
        *_OTHERS.split(),
        *(f"Autograd{backend}" for backend in BACKENDS),
        *(f"Autocast{backend}" for backend in _WITH_AUTOCAST),
    ]
)
