- func: direct::scale.out(Tensor x, float k, *, Tensor(a!) out) -> Tensor(a!)
  type_alias: {F: [Float], D: [Double]}
  dim_order_alias: {Rows: [0, 1]}
  kernels:
    - {arg_meta: {x: [F, Rows], out: [F, Rows]}, kernel_name: lab::scale_float}
    - {arg_meta: {x: [D, Rows], out: [D, Rows]}, kernel_name: lab::scale_double}
- func: direct::digest.out(Tensor x, Tensor? other, Tensor[] many, Tensor?[] holes, Scalar s, Scalar? maybe, int[] ints, int[]? no_ints, float[] floats, bool[] bools, float? f, int? i, bool b, str text, str? no_text, ScalarType? dtype, *, Tensor(a!) out) -> Tensor(a!)
  dispatch: {CPU: lab::digest}
- func: direct::reverse.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)
  dispatch: {CPU: lab::reverse_through_temp}
