"""Quantizes a network for ExecuTorch's Cortex-M backend."""

from __future__ import annotations

from typing import Any

import torch
from executorch.backends.cortex_m.edge_compile_config import cortex_m_edge_compile_config
from executorch.backends.cortex_m.passes.cortex_m_pass_manager import CortexMPassManager
from executorch.backends.cortex_m.quantizer.quantizer import CortexMQuantizer
from executorch.backends.cortex_m.target_config import CortexM, CortexMTargetConfig
from executorch.exir import to_edge
from executorch.exir.passes.quantize_io_pass import QuantizeInputs, QuantizeOutputs
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e


def with_pairs(network: torch.nn.Module, x: torch.Tensor, quantizer: Any) -> Any:
    """Returns the exported program, with a quantize and a dequantize round each operator."""
    observer = prepare_pt2e(
        torch.export.export(network, (x,)).module(check_guards=False), quantizer
    )
    for _ in range(8):
        observer(torch.randn_like(x))
    return torch.export.export(convert_pt2e(observer), (x,))


def for_cortex_m(
    network: torch.nn.Module,
    x: torch.Tensor,
    core: str = "M4",
    has_int8_ports: bool = False,
    is_nhwc: bool = False,
) -> Any:
    """Returns the edge program. Unless `is_nhwc`, an image must be channels last."""
    program = with_pairs(network, x, CortexMQuantizer(use_explicit_layout=is_nhwc))
    edge = to_edge(program, compile_config=cortex_m_edge_compile_config())
    if has_int8_ports:
        edge = edge.transform([QuantizeInputs(edge, [0]), QuantizeOutputs(edge, [0])])
    target = CortexMTargetConfig(cpu=CortexM[core])
    passes = CortexMPassManager(edge.exported_program(), None, target, is_nhwc)
    edge._edge_programs["forward"] = passes.transform()
    return edge
