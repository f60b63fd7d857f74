# Schemas as operator libraries write them.
- func: lib::fill(Tensor! out, Tensor x, Tensor!? twice=None, int add=0x10) -> ()
  dispatch: {CPU: "::shop_floor::fill_kernel"}
- func: lib::label(Tensor x, str text, int[] sizes) -> str
  dispatch: {CPU: "::label"}
- func: lib::misfit(Tensor x, int text, int[] sizes) -> str
  dispatch: {CPU: "::label"}
- func: lib::double_it(Tensor x) -> Tensor
  dispatch: {CPU: lib::double_it}
- func: lib::with_derivative(Tensor x) -> Tensor
  dispatch: {CPU: lib::double_it, Autograd: lib::straight_through, AutocastCPU: lib::in_bfloat16}
- func: lib::in_place_(Tensor(a!) x, Tensor y) -> Tensor(a!)
  dispatch: {CPU: lib::in_place}
- func: lib::each_(Tensor[](a!) many) -> ()
  dispatch: {CPU: lib::each}
- func: lib::attend(Tensor q, Tensor(out!)? out=None) -> (Tensor(out!), Tensor)
  dispatch: {CPU: lib::attend}
- func: lib::for_torchgen(Tensor x, Tensor(a!)? state) -> (SymInt, str)
  dispatch: {CPU: lib::for_torchgen}
- func: lib::for_0_1_0(Tensor x, Tensor(a!)? state) -> (SymInt, str)
  dispatch: {CPU: lib::for_0_1_0}
- func: >-
    lib::nested(int[][] rows, Tensor[]? biases, bool[2]? keep, str[] words, Dict(str, int) table,
    complex z=2j) -> (int[][], str?[], Tensor[]?, bool[], Dict(str, int), complex)
  dispatch: {CPU: lib::nested}
- func: lib::threads(int size) -> int
  dispatch: {CPU: lib::threads}
- func: lib::make(int size, Device? device=None) -> str
  dispatch: {CPU: lib::make_cpu, Meta: lib::make_meta}
- func: lib::elsewhere(Tensor x) -> Tensor
- func: lib::composite_elsewhere(Tensor x) -> Tensor
  dispatch: {}
- func: lib::guarded(Tensor? first, Tensor[] x) -> int
  dispatch: {PrivateUse1: lib::current_device}
- func: lib::unguarded(Tensor? first, Tensor[] x) -> int
  dispatch: {PrivateUse1: lib::current_device}
  device_guard: False
- func: lib::call_on_device(str name, int index) -> int
  dispatch: {CompositeExplicitAutograd: lib::call_on_device}
# For behaviour_checks.py, which runs on both targets.
- func: >-
    lib::multiply(Tensor x, Tensor? maybe, Tensor[] many, Tensor?[] some, Tensor[][] rows) -> Tensor
  dispatch: {CPU: lib::multiply}
  autogen: multiply.out
- func: >-
    lib::multiply_with_backward(Tensor x, Tensor? maybe, Tensor[] many, Tensor?[] some,
    Tensor[][] rows) -> Tensor
  dispatch: {CPU: lib::multiply}
- func: lib::squared(Tensor x) -> Tensor
  dispatch: {CPU: lib::squared}
- func: lib::squared_with_backward(Tensor x) -> Tensor
  dispatch: {CPU: lib::squared}
- func: lib::squared_by_composite(Tensor x) -> Tensor
  dispatch: {CompositeImplicitAutograd: lib::squared}
- func: lib::squared_by_autograd(Tensor x) -> Tensor
  dispatch: {CPU: lib::squared, Autograd: lib::squared}
- func: lib::squared_by_both(Tensor x) -> Tensor
  dispatch: {CPU: lib::squared, CompositeImplicitAutograd: lib::squared}
- func: lib::squared_anywhere(Tensor x) -> Tensor
  dispatch: {CompositeExplicitAutograd: lib::squared}
- func: lib::squared_elsewhere(Tensor x) -> Tensor
  dispatch: {}
- func: lib::first_squared(Tensor[]? many) -> Tensor?[]
  dispatch: {CompositeExplicitAutograd: lib::first_squared}
- func: lib::largest(Tensor x) -> Tensor
  dispatch: {CPU: lib::largest}
- func: lib::put(Tensor(a!) into, Tensor v) -> ()
  dispatch: {CPU: lib::put}
- func: lib::assign_(Tensor(a!) self, Tensor v) -> Tensor(a!)
  dispatch: {"CPU, Meta": lib::assign}
- func: lib::put_each(Tensor(a!)[] many, Tensor v) -> ()
  dispatch: {CPU: lib::put_each}
- func: lib::checked(Tensor x, Tensor y) -> Tensor
  dispatch: {"CPU, Meta": lib::ignore_second}
- func: lib::unchecked(Tensor x, Tensor y) -> Tensor
  dispatch: {"CPU, Meta": lib::ignore_second}
  device_check: NoCheck
  autogen: unchecked.out
- func: lib::from_table(Dict(str, Tensor) table) -> Tensor
  dispatch: {CPU: lib::from_table}
