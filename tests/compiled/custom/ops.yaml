- func: shop::scale(Tensor x, float k=2.0) -> Tensor
  dispatch:
    CompositeExplicitAutograd: shop::scale
  autogen: scale.out
- func: shop::pick.one(Tensor x, int index) -> Tensor
  dispatch: {"CPU, Meta": shop::pick}
- func: shop::pick.some(Tensor x, SymInt[] sizes) -> Tensor[]
  dispatch: {"CPU, Meta": shop::pick_symint}
- func: shop::bump_(Tensor(a!) x, Scalar by=1) -> ()
  dispatch: {CPU: shop::bump}
- func: shop::both(Tensor x) -> (Tensor low, Tensor high)
  dispatch: {"CPU, Meta": shop::both}
  tags: pt2_compliant_tag
- func: >-
    shop::every(Tensor stack, Tensor? maybe, Tensor[] many, Tensor?[] holes, Scalar[] scalars,
    int new, SymInt n, float ratio, bool b, int[]? dims, float[]? weights, Scalar? s=None,
    int[2] pair=3, bool[2] mask=[True,False], str text='a, "b" \c é',
    *, ScalarType dtype=float64, Layout? layout=None, Device? device=None,
    MemoryFormat format=channels_last, Generator? generator=None) -> Tensor
  dispatch: {CPU: shop::every_cpu, Meta: shop::every_meta}
