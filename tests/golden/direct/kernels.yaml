- func: "lab::add.out(Tensor self, Tensor other, *, Scalar alpha=1, Tensor(a!) out) -> Tensor(a!)"
  dispatch: {CPU: lab::add_out}
