- op: add.out
  type_alias: {T0: [Float, Double]}
  dim_order_alias: {D0: [0, 1]}
  kernels:
    - arg_meta: {self: [T0, D0], other: [T0, D0], out: [T0, D0]}
      kernel_name: fast::add_matrices
    - arg_meta: null
      kernel_name: torch::executor::add_out
- op: copy_
  dispatch: {CPU: torch::executor::copy_}
- op: relu.out
  dispatch: {CPU: torch::executor::relu_out}
