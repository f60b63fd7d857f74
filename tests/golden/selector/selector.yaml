operators:
  aten::add: {include_all_overloads: true}
  aten::add.Scalar: {is_root_operator: false}
  aten::sum: {include_all_overloads: false}
