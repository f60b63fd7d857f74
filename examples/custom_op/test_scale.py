import acme
import torch


def test_scale():
    x = torch.arange(3.0, dtype=torch.float64, requires_grad=True)
    assert acme.scale(x, k=3.0).tolist() == [0, 3, 6]
    assert torch.autograd.gradcheck(acme.scale, (x, 3.0))
    results = torch.library.opcheck(torch.ops.acme.scale.default, (x, 3.0))
    assert set(results.values()) == {"SUCCESS"}
