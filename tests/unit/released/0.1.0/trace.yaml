build_features: []
custom_classes: []
et_kernel_metadata:
  aten::relu:
  - default
  aten::t:
  - default
include_all_non_op_selectives: true
include_all_operators: false
kernel_metadata: {}
operators:
  aten::as_strided:
    debug_info:
    - traced in step, inside aten::t
    include_all_overloads: false
    is_root_operator: false
    is_used_for_training: true
  aten::clamp_min:
    debug_info:
    - traced in step, inside aten::relu
    include_all_overloads: false
    is_root_operator: false
    is_used_for_training: true
  aten::relu:
    debug_info:
    - traced in step, example 1
    include_all_overloads: false
    is_root_operator: true
    is_used_for_training: true
  aten::t:
    debug_info:
    - traced in step, example 1
    include_all_overloads: false
    is_root_operator: true
    is_used_for_training: true
  aten::transpose.int:
    debug_info:
    - traced in step, inside aten::t
    include_all_overloads: false
    is_root_operator: false
    is_used_for_training: true
