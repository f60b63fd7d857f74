"""Exports ExecuTorch programs, and reads them back with ExecuTorch's own code."""

import torch
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from executorch.exir._serialize._program import deserialize_pte_binary


def pte(module, inputs, path, delegate=False, **options):
    partitioners = None
    if delegate:
        from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner

        partitioners = [XnnpackPartitioner()]
    program = torch.export.export(module.eval(), tuple(inputs), **options)
    config = EdgeCompileConfig(_check_ir_validity=False)
    edge = to_edge_transform_and_lower(program, partitioner=partitioners, compile_config=config)
    path.write_bytes(edge.to_executorch().buffer)
    return path


def operators_of(path):
    plans = deserialize_pte_binary(path.read_bytes()).program.execution_plan
    return sorted({f"{op.name}.{op.overload}".rstrip(".") for p in plans for op in p.operators})
