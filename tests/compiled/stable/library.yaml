- func: >-
    lab::echo(Tensor? maybe, Tensor[] many, Tensor?[] some, int[] sizes, int[]? dims, int[][] rows,
    float[]? weights, bool[2] pair, bool[] flags, SymInt n, ScalarType? dtype, Layout layout,
    MemoryFormat format, Device device) -> (Tensor?, Tensor[], Tensor?[], int[], int[]?, int[][],
    float[]?, bool[2], bool[], SymInt, ScalarType?, Layout, MemoryFormat, Device)
  dispatch: {CompositeExplicitAutograd: lab::echo}
- func: lab::length(str text, str? more="é") -> int
  dispatch: {CPU: lab::length}
- func: lab::existing(Tensor x, int[] sizes, str word) -> str
  dispatch: {CPU: "::existing"}
- func: lab::product(Tensor a, Tensor b) -> Tensor
  dispatch: {CPU: lab::product}
  autogen: product.out
  tags: needs_contiguous_strides
- func: lab::composite(Tensor x) -> Tensor
  dispatch: {CompositeImplicitAutograd: lab::composite}
- func: lab::square_(Tensor(a!) x) -> Tensor(a!)
  dispatch: {CPU: lab::square}
- func: lab::negate_each(Tensor(a!)[] many, Tensor(b!) one) -> ()
  dispatch: {CPU: lab::negate_each}
- func: lab::sums(Tensor x) -> Tensor[]
  dispatch: {CPU: lab::sums}
- func: lab::fails(Tensor x, int how) -> (Tensor, ScalarType)
  dispatch: {CPU: lab::fails}
# For behaviour_checks.py, which runs on both targets.
- func: >-
    lab::multiply(Tensor x, Tensor? maybe, Tensor[] many, Tensor?[] some, Tensor[][] rows) -> Tensor
  dispatch: {CPU: lab::multiply}
  autogen: multiply.out
- func: >-
    lab::multiply_with_backward(Tensor x, Tensor? maybe, Tensor[] many, Tensor?[] some,
    Tensor[][] rows) -> Tensor
  dispatch: {CPU: lab::multiply}
- func: lab::squared(Tensor x) -> Tensor
  dispatch: {CPU: lab::squared}
- func: lab::squared_with_backward(Tensor x) -> Tensor
  dispatch: {CPU: lab::squared}
- func: lab::squared_by_composite(Tensor x) -> Tensor
  dispatch: {CompositeImplicitAutograd: lab::squared}
- func: lab::squared_by_autograd(Tensor x) -> Tensor
  dispatch: {CPU: lab::squared, Autograd: lab::squared}
- func: lab::squared_by_both(Tensor x) -> Tensor
  dispatch: {CPU: lab::squared, CompositeImplicitAutograd: lab::squared}
- func: lab::squared_anywhere(Tensor x) -> Tensor
  dispatch: {CompositeExplicitAutograd: lab::squared}
- func: lab::squared_elsewhere(Tensor x) -> Tensor
  dispatch: {}
- func: lab::first_squared(Tensor[]? many) -> Tensor?[]
  dispatch: {CompositeExplicitAutograd: lab::first_squared}
- func: lab::largest(Tensor x) -> Tensor
  dispatch: {CPU: lab::largest}
- func: lab::put(Tensor(a!) into, Tensor v) -> ()
  dispatch: {CPU: lab::put}
- func: lab::assign_(Tensor(a!) self, Tensor v) -> Tensor(a!)
  dispatch: {"CPU, Meta": lab::assign}
- func: lab::put_each(Tensor(a!)[] many, Tensor v) -> ()
  dispatch: {CPU: lab::put_each}
- func: lab::checked(Tensor x, Tensor y) -> Tensor
  dispatch: {"CPU, Meta": lab::ignore_second}
- func: lab::unchecked(Tensor x, Tensor y) -> Tensor
  dispatch: {"CPU, Meta": lab::ignore_second}
  device_check: NoCheck
  autogen: unchecked.out
