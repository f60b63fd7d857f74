# A sample of real ATen operators that covers every argument and result type, so that the
# generator runs without torch. The tests hold each schema to PyTorch's.

# Arithmetic, in its functional, in-place and out forms.
- func: add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
  variants: function, method
  structured_delegate: add.out
  tags: [core, pointwise]

- func: add_.Tensor(Tensor(a!) self, Tensor other, *, Scalar alpha=1) -> Tensor(a!)
  variants: method
  structured_delegate: add.out
  tags: pointwise

- func: add.out(Tensor self, Tensor other, *, Scalar alpha=1, Tensor(a!) out) -> Tensor(a!)
  structured: True
  tags: pointwise

- func: add.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
  variants: function, method
  tags: [core, pointwise]

- func: add_.Scalar(Tensor(a!) self, Scalar other, Scalar alpha=1) -> Tensor(a!)
  variants: method
  dispatch:
    CompositeExplicitAutograd: add_
  autogen: add.Scalar_out
  tags: pointwise

- func: mul.Tensor(Tensor self, Tensor other) -> Tensor
  variants: function, method
  tags: [core, pointwise]

- func: sub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
  variants: function, method
  tags: [core, pointwise]

- func: div.Tensor(Tensor self, Tensor other) -> Tensor
  variants: function, method
  tags: [core, pointwise]

- func: div.Tensor_mode(Tensor self, Tensor other, *, str? rounding_mode) -> Tensor
  variants: function, method
  tags: [core, pointwise]

- func: clamp(Tensor self, Scalar? min=None, Scalar? max=None) -> Tensor
  variants: function, method
  tags: [core, pointwise]

- func: __and__.Tensor(Tensor self, Tensor other) -> Tensor
  variants: function, method

- func: __iand__.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)
  variants: method

- func: where.self(Tensor condition, Tensor self, Tensor other) -> Tensor
  variants: function, method
  tags: [core, pointwise]

# Layers.
- func: relu(Tensor self) -> Tensor
  variants: function, method
  dispatch:
    CPU: relu
  tags: [core, pointwise]

- func: relu_(Tensor(a!) self) -> Tensor(a!)
  variants: function, method
  dispatch:
    CPU: relu_
  autogen: relu.out
  tags: pointwise

- func: hardtanh_(Tensor(a!) self, Scalar min_val=-1, Scalar max_val=1) -> Tensor(a!)
  tags: pointwise

- func: gelu(Tensor self, *, str approximate='none') -> Tensor
  tags: [core, pointwise]

- func: softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
  variants: function, method

- func: dropout(Tensor input, float p, bool train) -> Tensor
  tags: nondeterministic_seeded

- func: linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor

- func: addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  variants: function, method
  tags: core

- func: matmul(Tensor self, Tensor other) -> Tensor
  variants: function, method

- func: conv2d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[2] stride=1, SymInt[2] padding=0, SymInt[2] dilation=1, SymInt groups=1) -> Tensor

- func: _convolution(Tensor input, Tensor weight, Tensor? bias, SymInt[] stride, SymInt[] padding, SymInt[] dilation, bool transposed, SymInt[] output_padding, SymInt groups, bool benchmark, bool deterministic, bool cudnn_enabled, bool allow_tf32) -> Tensor

- func: max_pool2d(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, int[2] dilation=1, bool ceil_mode=False) -> Tensor

- func: avg_pool2d(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor
  tags: core

- func: adaptive_avg_pool2d(Tensor self, SymInt[2] output_size) -> Tensor

- func: batch_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, bool training, float momentum, float eps, bool cudnn_enabled) -> Tensor

- func: layer_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, Tensor? bias=None, float eps=1e-05, bool cudnn_enable=True) -> Tensor

- func: embedding(Tensor weight, Tensor indices, SymInt padding_idx=-1, bool scale_grad_by_freq=False, bool sparse=False) -> Tensor
  tags: core

- func: scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None, float dropout_p=0.0, bool is_causal=False, *, float? scale=None, bool enable_gqa=False) -> Tensor
  tags: nondeterministic_seeded

- func: upsample_nearest2d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> Tensor
  tags: core

- func: mse_loss(Tensor self, Tensor target, int reduction=Mean) -> Tensor

# Views and shapes.
- func: view(Tensor(a) self, SymInt[] size) -> Tensor(a)
  variants: method
  tags: core

- func: reshape(Tensor(a) self, SymInt[] shape) -> Tensor(a)
  variants: function, method

- func: permute(Tensor(a) self, int[] dims) -> Tensor(a)
  variants: function, method
  tags: core

- func: t(Tensor(a) self) -> Tensor(a)
  variants: function, method

- func: transpose.int(Tensor(a) self, int dim0, int dim1) -> Tensor(a)
  variants: function, method

- func: flatten.using_ints(Tensor(a) self, int start_dim=0, int end_dim=-1) -> Tensor(a)
  variants: function, method

- func: slice.Tensor(Tensor(a) self, int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1) -> Tensor(a)
  variants: function, method
  tags: core

- func: split.Tensor(Tensor(a -> *) self, SymInt split_size, int dim=0) -> Tensor(a)[]
  variants: function, method

- func: contiguous(Tensor(a) self, *, MemoryFormat memory_format=contiguous_format) -> Tensor(a)
  variants: method
  manual_cpp_binding: True

- func: size.int(Tensor self, int dim) -> int
  manual_cpp_binding: True

- func: sym_size.int(Tensor self, int dim) -> SymInt
  manual_cpp_binding: True
  tags: core

- func: sym_is_contiguous(Tensor self, MemoryFormat memory_format=contiguous_format) -> SymBool
  manual_cpp_binding: True
  tags: core

- func: resize_(Tensor(a!) self, SymInt[] size, *, MemoryFormat? memory_format=None) -> Tensor(a!)
  variants: method
  use_const_ref_for_mutable_tensors: True
  tags: [core, inplace_view]

# Reductions, some with several results.
- func: sum(Tensor self, *, ScalarType? dtype=None) -> Tensor
  variants: function, method

- func: sum.dim_IntList(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  variants: function, method
  tags: core

- func: mean.dim(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  variants: function, method
  tags: core

- func: max.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  variants: function, method
  tags: core

- func: max.dim_max(Tensor self, int dim, bool keepdim=False, *, Tensor(a!) max, Tensor(b!) max_values) -> (Tensor(a!) values, Tensor(b!) indices)

- func: argmax(Tensor self, int? dim=None, bool keepdim=False) -> Tensor
  variants: function, method
  tags: core

# Lists of tensors and of scalars.
- func: cat(Tensor[] tensors, int dim=0) -> Tensor
  structured_delegate: cat.out
  tags: core

- func: cat.out(Tensor[] tensors, int dim=0, *, Tensor(a!) out) -> Tensor(a!)
  structured: True

- func: index.Tensor(Tensor self, Tensor?[] indices) -> Tensor
  variants: function, method
  tags: core

- func: _foreach_add.ScalarList(Tensor[] self, Scalar[] scalars) -> Tensor[]

- func: _foreach_add_.ScalarList(Tensor(a!)[] self, Scalar[] scalars) -> ()
  dispatch:
    CompositeExplicitAutograd: foreach_tensor_add_scalarlist_kernel_slow_
  autogen: _foreach_add.ScalarList_out

- func: split_with_sizes_copy.out(Tensor self, SymInt[] split_sizes, int dim=0, *, Tensor(a!)[] out) -> ()

# Factories and conversions.
- func: empty.memory_format(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  tags: core

- func: zeros(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor

- func: randint(SymInt high, SymInt[] size, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  tags: nondeterministic_seeded

- func: bernoulli(Tensor self, *, Generator? generator=None) -> Tensor
  variants: function, method
  tags: nondeterministic_seeded

- func: to.device(Tensor(a) self, Device device, ScalarType dtype, bool non_blocking=False, bool copy=False, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method

- func: copy_(Tensor(a!) self, Tensor src, bool non_blocking=False) -> Tensor(a!)
  variants: method

# Results that are not tensors.
- func: item(Tensor self) -> Scalar
  variants: method

- func: equal(Tensor self, Tensor other) -> bool
  variants: function, method
  tags: pointwise

- func: q_scale(Tensor self) -> float
  variants: function, method

- func: qscheme(Tensor self) -> QScheme
  variants: method

- func: result_type.Tensor(Tensor tensor, Tensor other) -> ScalarType

- func: _choose_qparams_per_tensor(Tensor self, bool reduce_range=False) -> (float, int)

# The rarer argument types.
- func: native_layer_norm_backward(Tensor grad_out, Tensor input, SymInt[] normalized_shape, Tensor mean, Tensor rstd, Tensor? weight, Tensor? bias, bool[3] output_mask) -> (Tensor, Tensor, Tensor)
  tags: core

- func: set_.source_Storage(Tensor(a!) self, Storage source) -> Tensor(a!)
  variants: method
  tags: inplace_view

- func: record_stream(Tensor(a!) self, Stream s) -> ()
  variants: method

- func: _cufft_clear_plan_cache(DeviceIndex device_index) -> ()

- func: _validate_sparse_compressed_tensor_args(Tensor compressed_indices, Tensor plain_indices, Tensor values, int[] size, Layout layout, bool? check_pinning=None) -> ()

- func: _test_string_default(Tensor dummy, str a="\"'\\", str b='"\'\\') -> Tensor

- func: _test_optional_floatlist(Tensor values, float[]? addends) -> Tensor

- func: nan_to_num(Tensor self, float? nan=None, float? posinf=None, float? neginf=None) -> Tensor
  variants: function, method
  tags: pointwise
