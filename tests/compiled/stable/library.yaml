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
