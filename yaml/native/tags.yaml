# The tags that the sample uses, and those that the generator adds.
- tag: core
  desc: Stays whole when a model is lowered to the core operator set.
- tag: pointwise
  desc: Computes each result element from the input elements at the same place.
- tag: nondeterministic_seeded
  desc: Draws random numbers.
- tag: inplace_view
  desc: Changes a tensor's sizes or strides in place.
- tag: pt2_compliant_tag
  desc: Works under torch.compile and torch.export.
- tag: generated
  desc: Derived from another entry.
- tag: inplace
  desc: Writes its result into its first argument.
- tag: out
  desc: Writes its results into keyword-only arguments.
