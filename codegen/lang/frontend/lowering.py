"""Lowers a whole kernel from Python syntax to the IR."""

from codegen.lang import ir
from codegen.lang.frontend.builder import Builder
from codegen.lang.frontend.declaration import Declaration
from codegen.lang.frontend.parameters import Leaf, Structure
from codegen.lang.frontend.statements import Statements
from codegen.lang.frontend.tensor_types import ELEMENT_TYPES
from codegen.lang.frontend.values import Aggregate, Lowered
from codegen.lang.ir.folding import converted, operation
from codegen.lang.ir.sizes import Size, SizeOp


class KernelLowering:
    """`kinds` says whether to lower each dtype list like `int32|float32` as bool, int or float."""

    def __init__(
        self, declaration: Declaration, kinds: tuple[ir.NumberKind, ...], builder: Builder
    ) -> None:
        self._declaration, self._builder, self._function = declaration, builder, builder.function
        self._kinds = dict(zip(declaration.dtype_choices, kinds, strict=True))
        self._names = {leaf.name: builder.names.new(leaf.name) for leaf in declaration.leaves}
        named = (*declaration.size_parameters, *declaration.size_sources)
        self._sizes = {name: self._size_variable(name, name) for name in named}

    def lowered(self) -> ir.KernelBody:
        declaration, function, builder = self._declaration, self._function, self._builder
        function.slice = builder.variable("slice", "int") if declaration.mapped else None
        function.parameters = [self._parameter(leaf) for leaf in declaration.leaves]
        values: dict[str, Lowered] = dict(zip(self._names, function.parameters, strict=True))
        # An int parameter that annotations use as a size becomes that size's variable.
        values |= {name: self._sizes[name] for name in declaration.size_parameters}

        def value_of(tree: Leaf | Structure) -> Lowered:
            if isinstance(tree, Leaf):
                return values[tree.name]
            return Aggregate({key: value_of(f) for key, f in tree.fields.items()}, tree.is_sequence)

        arguments = {p.name: value_of(p.tree) for p in declaration.parameters}
        statements = Statements(builder, declaration.source, arguments)
        statements.sizes = self._sizes
        tensors = (values[name] for name in declaration.bounded)
        statements.bounds = [t.sizes[0] for t in tensors if isinstance(t, ir.TensorVar)]
        if statements.block(declaration.source.definition.body) and declaration.bounded:
            message = f"this kernel must end by returning the length of '{declaration.bounded[0]}'"
            raise declaration.source.fault(message, declaration.source.definition)
        return function

    def _parameter(self, leaf: Leaf) -> ir.Var | ir.TensorVar:
        declaration, name = self._declaration, self._names[leaf.name]
        if isinstance(leaf.type, str):
            return ir.Var(name, leaf.type)
        type_ = declaration.tensors[leaf.name]
        elements = [ELEMENT_TYPES[dtype] for dtype in type_.dtypes]
        kind = self._kinds.get(type_.dtypes, elements[0].kind)
        limits = [element.limits for element in elements if element.kind == kind]
        numbers = [number for pair in limits for number in pair or ()]
        return ir.TensorVar(
            name,
            kind,
            tuple(map(self._dimension, type_.sizes)),
            is_written=leaf.name in declaration.written,
            is_output=leaf in declaration.outputs,
            limits=(min(numbers), max(numbers)) if all(limits) else None,
            may_be_half="float16" in type_.dtypes,
            slice=self._function.slice if type_.is_mapped else None,
            given=self._builder.variable(f"has_{name}", "bool") if type_.is_optional else None,
        )

    def _size_variable(self, name: str, size: Size) -> ir.Var:
        variable = self._builder.variable(name, "int", is_fixed=True)
        self._function.sizes[variable] = size
        return variable

    def _dimension(self, size: Size) -> ir.Expr:
        """Returns the IR of a tensor's size.

        A non-linear size such as `n * m` gets a variable, which also replaces `n * m` in the body.
        """
        value = self._expression(size)
        if ir.is_fixed(value) and all(map(_is_linear, ir.subexpressions(value))):
            return value
        if value not in self._builder.known_sizes:
            self._builder.known_sizes[value] = self._size_variable("size", size)
            self._function.derived_sizes[self._builder.known_sizes[value]] = value
        return self._builder.known_sizes[value]

    def _expression(self, size: Size) -> ir.Expr:
        if not isinstance(size, SizeOp):
            return self._sizes[size] if isinstance(size, str) else ir.Const(size)
        left, right = self._expression(size.left), self._expression(size.right)
        result = operation(size.sign, "int", left, right)
        # Check that each product is below 2**56, so that no sum of sizes can overflow 64 bits.
        magnitude = operation("abs", "int", result)
        if size.sign == "*" and not self._builder.is_below(magnitude, ir.Const(2**56)):
            product = operation("*", "float", converted(left, "float"), converted(right, "float"))
            fits = operation("<", "bool", operation("abs", "float", product), ir.Const(2.0**56))
            self._builder.check(fits, "a size is too large")
        if size.sign == "//" and size.right in self._declaration.size_parameters:
            message = f"a size is divided by '{size.right}', which is zero"
            self._builder.check(operation("!=", "bool", right, ir.Const(0)), message)
        return result


def _is_linear(part: ir.Expr) -> bool:
    if not isinstance(part, ir.Op) or part.name in ("+", "-"):
        return True
    return part.name == "*" and any(isinstance(each, ir.Const) for each in part.operands)
