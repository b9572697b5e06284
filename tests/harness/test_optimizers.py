import pytest
import torch

from sortofclevr.harness.training.optimizers import Muon, orthogonalise


@pytest.mark.parametrize("shape", [(16, 16), (20, 39), (20, 40), (24, 300)])
def test_orthogonalising_applies_the_polynomial_to_each_singular_value(shape):
    matrices = torch.randn(3, *shape, generator=torch.Generator().manual_seed(0))
    matrices *= torch.logspace(0, -3, shape[0])[:, None]
    left, values, right = torch.linalg.svd(matrices.double(), full_matrices=False)
    values = values / values.norm(dim=1, keepdim=True)
    for _ in range(5):
        values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
    expected = left * values[:, None] @ right
    assert (orthogonalise(matrices) - expected).norm() < 0.01 * expected.norm()


def test_matrices_that_are_updated_together_move_as_they_would_alone():
    def stepped(together):
        generator = torch.Generator().manual_seed(0)
        shapes = (16, 36), (36, 16), (16, 4, 3, 3), (20, 20)
        matrices = [torch.nn.Parameter(torch.zeros(shape)) for shape in shapes]
        for weights in matrices:
            weights.grad = torch.randn(weights.shape, generator=generator)
        for group in [matrices] if together else [[weights] for weights in matrices]:
            Muon(group, 0.1).step()
        return matrices

    for ours, alone in zip(stepped(True), stepped(False), strict=True):
        assert torch.allclose(ours, alone, atol=1e-5)
        assert torch.cosine_similarity(ours.flatten(), -ours.grad.flatten(), 0) > 0.7
