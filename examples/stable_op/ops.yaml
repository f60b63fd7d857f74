- func: acme::scale(Tensor x, float k=2.0) -> Tensor
  dispatch:
    CPU: acme::scale_cpu
