import acme
import torch


def test_scale():
    x = torch.arange(6.0, dtype=torch.float64, requires_grad=True)
    assert acme.scale(x[::2], k=3.0).tolist() == [0, 6, 12]
    assert torch.autograd.gradcheck(acme.scale, (x, 3.0))
    torch.library.opcheck(torch.ops.acme.scale.default, (x, 3.0))
