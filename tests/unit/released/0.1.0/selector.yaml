build_features: []
custom_classes: []
et_kernel_metadata:
  aten::relu.out:
  - v1/6;0,1|6;0,1|6;0,1
  aten::t:
  - default
include_all_non_op_selectives: true
include_all_operators: false
kernel_metadata: {}
operators:
  aten::relu.out:
    include_all_overloads: false
    is_root_operator: true
    is_used_for_training: true
  aten::t:
    include_all_overloads: true
    is_root_operator: true
    is_used_for_training: true
