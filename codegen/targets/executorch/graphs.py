"""Connects the graphs of a program with the operators and kernels of a build."""

from collections.abc import Mapping
from functools import cache

from codegen.graph.lifting.effects import Schemas
from codegen.graph.nodes import Graph, Kind, Node
from codegen.model.schema import FunctionSchema, OperatorName
from codegen.operators.index import OperatorIndex
from codegen.targets.executorch.binding import Callee, RegisteredOperator, kernel_for


def schemas_in(index: OperatorIndex) -> Schemas:
    """Returns a lookup of the schemas in the kernel files. It does not read ATen's for others."""

    @cache
    def schema(name: OperatorName) -> FunctionSchema | None:
        function = index.function(name) if name in index.overloads(name) else None
        return function.func if function else None

    return schema


def callees_of(
    graph: Graph, operators: Mapping[OperatorName, RegisteredOperator]
) -> dict[Node, Callee]:
    """Returns the kernel of each call that has one, chosen as ExecuTorch's registry would."""
    callees = {}
    for node in graph.nodes:
        operator = operators.get(node.operator) if node.kind is Kind.KERNEL else None
        if operator and (kernel := kernel_for(operator.kernels, node.kernel_key)):
            callees[node] = Callee(operator.function.func, kernel)
    return callees
