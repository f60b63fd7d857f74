"""Prints the IR as the lines of a C++ function. The `py::` names are in templates/kernels.

A row here is a run of consecutive tensor elements that a loop reads or writes, one per iteration.
"""

from codegen.cpp.literals import string_literal
from codegen.lang import ir
from codegen.lang.analysis.accumulators import accumulators
from codegen.lang.analysis.rows import Access, accesses_in, rows_of
from codegen.lang.analysis.scopes import Scopes
from codegen.lang.cpp.expressions import ExpressionPrinter, literal
from codegen.lang.ir.rewriting import is_invariant, is_short

_REDUCERS = {"+": "sum_in", "*": "product_in", "min": "min_in", "max": "max_in"}


def body_lines(function: ir.KernelBody, fastmath: bool) -> list[str]:
    return _Printer(function, fastmath).lines


def array_type(element: str, tensor: ir.TensorVar) -> str:
    sizes = (str(size.value) for size in tensor.sizes if isinstance(size, ir.Const))
    return f"py::Array<{element}, {', '.join(sizes)}>"


class _Printer(ExpressionPrinter):
    def __init__(self, function: ir.KernelBody, fastmath: bool) -> None:
        super().__init__(fastmath)
        self._function = function
        # The row elements that are parameters of the lambda being printed, with their names.
        self._lambda_elements: dict[Access, str] = {}
        self._read = ir.variables_read(function.body)
        self._scopes = Scopes(function.body, {*function.parameters, function.slice})
        self.lines = []
        for tensor in function.parameters:
            if isinstance(tensor, ir.TensorVar) and tensor.given and tensor.given in self._read:
                self._scopes.undeclared.remove(tensor.given)
                self.lines.append(f"const bool {tensor.given.name} = {tensor.name}.is_given;")
        self.lines += [*self._block(function.body), "return nullptr;"]

    def element(self, element: ir.Load) -> str:
        return self._lambda_elements.get(Access(element, False)) or super().element(element)

    def _typed(self, variable: ir.Var | ir.TensorVar) -> str:
        if isinstance(variable, ir.TensorVar):
            return f"{array_type(self.types[variable.kind], variable)} "
        unused = "" if variable in self._read else "[[maybe_unused]] "
        return f"{unused}{'int32_t' if variable.is_narrow else self.types[variable.kind]} "

    def _block(self, block: ir.Block) -> list[str]:
        lines = []
        for statement in block:
            declaration = ""
            for variable in self._scopes.declared_at(statement):
                if isinstance(statement, ir.Assign) and statement.target is variable:
                    declaration = self._typed(variable)
                else:
                    lines.append(f"{self._typed(variable)}{variable.name}{{}};")
            first, *rest = self._statement(statement)
            lines += [declaration + first, *rest]
        return lines

    def _braced(self, head: str, block: ir.Block) -> list[str]:
        return [f"{head} {{".lstrip(), *_indented(self._block(block)), "}"]

    def _statement(self, statement: ir.Statement) -> list[str]:
        expression = self.expression
        match statement:
            case ir.Assign(target, value):
                return [f"{target.name} = {expression(value)};"]
            case ir.Store(element, value):
                place = self._lambda_elements.get(Access(element, True)) or super().element(element)
                return [f"{place} = {expression(value)};"]
            case ir.Fill(tensor, value) if tensor.storage == "local":
                return [f"{tensor.name}.fill({expression(value)});"]
            case ir.Fill(tensor):
                index = tensor.slice.name if tensor.slice else ""
                return [f"{tensor.name}.fill_with_zeros({index});"]
            case ir.SetLength(value):
                return [f"*part.length = {expression(value)};"]
            case ir.Check(condition, message):
                return [f"if (!{self.operand(condition)}) return {string_literal(message)};"]
            case ir.If(condition, body, otherwise):
                word = "if constexpr" if condition == ir.IS_CONTIGUOUS else "if"
                lines = self._braced(f"{word} ({expression(condition)})", body)
                return lines[:-1] + self._braced("} else", otherwise) if otherwise else lines
            case ir.Parallel():
                return self._parallel_loop(statement)
            case ir.For():
                return self._loop(statement)
            case ir.While(condition, body):
                return self._braced(f"while ({expression(condition)})", body)
            case ir.Inlined(label, body):
                return [*self._braced("", body), f"{label}:;"]
            case ir.Leave(label):
                return [f"goto {label};"]
            case ir.Jump("return"):
                return ["return nullptr;"]
        assert isinstance(statement, ir.Jump)
        return [f"{statement.word};"]

    def _loop(self, loop: ir.For) -> list[str]:
        rows = _rows_to_pass(loop)
        if loop.reductions:
            return self._reduction_loop(loop, rows)
        if rows:
            call = f"py::over_rows<Path, {_independence(loop)}>({self._span(loop)},"
            return [call, *self._row_arguments(loop, rows, [])]
        if not _is_independent(loop):
            return self._braced(self._loop_head(loop), loop.body)
        name, first, stop = loop.counter.name, self.expression(loop.start), self.operand(loop.stop)
        # g++ ignores the ivdep pragma if the loop's condition is complex.
        if not isinstance(loop.stop, (ir.Var, ir.Const)):
            stop, value = self._function.names.new(f"{name}_stop"), stop
            first += f", {stop} = {value}"
        head = f"for (int64_t {name} = {first}; {name} < {stop}; ++{name})"
        return ["ATEN_CODEGEN_INDEPENDENT", *self._braced(head, loop.body)]

    def _loop_head(self, loop: ir.For) -> str:
        name, stop, step = loop.counter.name, self.operand(loop.stop), self.operand(loop.step)
        advance = f"{name} = py::advance({name}, {stop}, {step})"
        if not isinstance(loop.step, ir.Const):
            condition = f"{step} > 0 ? {name} < {stop} : {name} > {stop}"
        else:
            condition = f"{name} {'<' if loop.step.value > 0 else '>'} {stop}"
            advance = {1: f"++{name}", -1: f"--{name}"}.get(int(loop.step.value), advance)
            # Unlike `py::advance`, a plain addition lets the compiler count the iterations.
            if abs(loop.step.value) > 1 and loop.cannot_overflow:
                advance = f"{name} += {step}"
        return f"for (int64_t {name} = {self.expression(loop.start)}; {condition}; {advance})"

    def _parallel_loop(self, loop: ir.Parallel) -> list[str]:
        """Prints a threaded loop as a lambda that takes a subrange and its own accumulators."""
        cost = ExpressionPrinter(False).expression(loop.cost)
        span = ", ".join(map(self.expression, (loop.start, loop.stop, loop.step)))
        totals = (f"[[maybe_unused]] {self.types[v.kind]}& {v.name}" for v in loop.reductions)
        head = ", ".join([f"int64_t {loop.first.name}", f"int64_t {loop.end.name}", *totals])
        reducers = [f", py::{_REDUCERS[how]}({v.name})" for v, how in loop.reductions.items()]
        return [
            f"if (const char* failure = py::in_parallel<kFastmath, Path>(part, {span}, {cost},",
            f"    [=]({head}) ATEN_CODEGEN_INLINE -> const char* {{",
            *_indented([*self._block(loop.body), "return nullptr;"]),
            f"}}{''.join(reducers)})) return failure;",
        ]

    def _reduction_loop(self, loop: ir.For, rows: dict[Access, Access]) -> list[str]:
        """Prints a loop that keeps several partial results, or lanes, for each accumulator."""
        before, inside, after = [], [], []
        # Choose a lane count that fills whole AVX-512 vectors. 32 floats fill two vectors, but a
        # loop over 8-bit elements needs 64 lanes to fill one.
        tensors = (each for each in ir.use_counts(loop.body) if isinstance(each, ir.TensorVar))
        count = f"Dense ? {64 if any(map(_has_byte_elements, tensors)) else 32} : 1"
        for variable, sign in loop.reductions.items():
            name, lanes = variable.name, self._function.names.new(f"{variable.name}_lanes")
            # Start sums at -0.0, because g++ would fill the lanes with +0.0 through a slow memset.
            first = "-Real(0)" if sign == "+" else name
            before.append(f"py::Lanes<Real, decltype(stretch)::lanes> {lanes}({first});")
            inside.append(f"Real& {name} = {lanes}[lane];")
            update = f"+= {lanes}.sum()" if sign == "+" else f"= {lanes}.{sign}()"
            after.append(f"{name} {update};")
        call = f"stretch.template over_rows<{_independence(loop)}>("
        stores = any(access.is_store for access in accesses_in(loop.body))
        only = literal(len(loop.reductions) == 1 and not stores)
        return [
            f"py::in_stretches<Path, {count}, /*OnlyReduces=*/{only}>({self._span(loop)},",
            "    [&](auto stretch) ATEN_CODEGEN_INLINE {",
            *_indented([*before, call, *self._row_arguments(loop, rows, inside), *after]),
            "});",
        ]

    def _span(self, loop: ir.For) -> str:
        return f"{self.expression(loop.start)}, {self.expression(loop.stop)}"

    def _row_arguments(
        self, loop: ir.For, rows: dict[Access, Access], first_lines: list[str]
    ) -> list[str]:
        """Prints the arguments of `over_rows`: the loop body as a lambda, then each row."""
        counter = f"int64_t {loop.counter.name}"
        # Row accesses such as `x[k]` become lambda parameters, which may leave `k` unused, so mark
        # the variables that the loop assigns [[maybe_unused]].
        self._read -= ir.written_in([loop]) - {*loop.reductions}
        names = {
            row: self._function.names.new(f"{row.element.tensor.name}_{loop.counter.name}")
            for row in dict.fromkeys(rows.values())
        }
        self._lambda_elements = {access: names[row] for access, row in rows.items()}
        body, self._lambda_elements = self._block(loop.body), {}
        parameters = [f"[[maybe_unused]] {counter}", "int lane" if loop.reductions else "int"]
        parameters += [f"auto{'&' if row.is_store else ''} {name}" for row, name in names.items()]
        addresses = [
            f"py::{_row_wrapper(row)}([&]({counter}) {{ return &{self.element(row.element)}; }})"
            for row in names
        ]
        return [
            f"    [&]({', '.join(parameters)}) ATEN_CODEGEN_INLINE {{",
            *_indented(first_lines + body),
            *(",\n    ".join(["}", *addresses]) + ");").splitlines(),
        ]


def _is_independent(loop: ir.For) -> bool:
    """Returns whether a loop's iterations share neither memory nor a variable."""
    return loop.is_independent and not accumulators(loop)


def _independence(loop: ir.For) -> str:
    return f"/*IsIndependent=*/{literal(_is_independent(loop))}"


def _rows_to_pass(loop: ir.For) -> dict[Access, Access]:
    """Returns the rows for KernelRows.h to prefetch, or to convert from float16 or 8 bits."""
    if is_short(loop):
        return {}
    rows, changing = rows_of(loop), ir.written_in([loop])
    # Converting 8-bit rows in blocks pays only in a reduction whose other accesses are to float
    # tensors or are loop-invariant.
    widens_bytes = bool(loop.reductions) and all(
        (each.element.kind == "float" and each.element.tensor.storage == "argument")
        or (each in rows and not each.is_store and _has_byte_elements(each.element.tensor))
        or is_invariant(each.element, changing)
        for each in accesses_in(loop.body)
    )

    def benefits(row: Access) -> bool:
        if row.element.kind != "float":
            return widens_bytes
        is_prefetched = bool(loop.reductions) and _row_wrapper(row) == "streaming"
        return row.element.tensor.may_be_half or is_prefetched

    chosen = {row.element.tensor for row in rows.values() if benefits(row)}
    return {access: row for access, row in rows.items() if row.element.tensor in chosen}


def _row_wrapper(row: Access) -> str:
    """Returns the name of the function in KernelRows.h that wraps a row.

    Reads use `streaming`, which prefetches, unless the tensor is 1-D and so probably in the cache.
    """
    if row.is_store:
        return "writing"
    return "streaming" if row.element.tensor.slice or row.element.indices[1:] else "reading"


def _has_byte_elements(tensor: ir.TensorVar) -> bool:
    return tensor.kind == "bool" or (tensor.limits is not None and tensor.limits[1] < 256)


def _indented(lines: list[str]) -> list[str]:
    return ["  " + line for line in lines]
