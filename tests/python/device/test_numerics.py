"""What no recorded sample can hold: large tensors, and dtypes that the CPU refuses."""

from pathlib import Path

import pytest
import torch
from twins import assert_same

pytestmark = pytest.mark.policy("always", "never")


def test_large_ill_conditioned_systems_leave_the_residual_of_the_cpu():
    def residuals(device):
        x = torch.linspace(0, 1, 300)
        a = (torch.exp(-10 * (x[:, None] - x) ** 2) + 1e-3 * torch.eye(300)).to(device)
        b = a.sum(1, keepdim=True)
        solutions = torch.linalg.solve(a, b), torch.cholesky_solve(b, torch.linalg.cholesky(a))
        assert all(each.device.type == device for each in solutions)
        return torch.stack([(a @ each - b).norm() for each in solutions]).cpu()

    assert (residuals("opwright") < 5 * residuals("cpu")).all()


def test_cholesky_says_where_a_large_matrix_fails():
    matrices = torch.eye(200).repeat(3, 1, 1)
    matrices[0, 40, 40] = matrices[0, 150, 150] = matrices[1, 150, 150] = -1
    assert_same(lambda a: torch.linalg.cholesky_ex(a).info, matrices)


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex128])
@pytest.mark.parametrize("sizes", [(2, 70, 40), (40, 70)])
def test_factorizations_of_several_blocks_are_those_of_the_cpu(dtype, sizes):
    def factored(a):
        u, values, vh = torch.linalg.svd(a)
        gram = a @ a.mH / 200 + torch.eye(sizes[-2], device=a.device)
        spectrum, q = torch.linalg.eigh(gram.triu(), "U")
        return (
            torch.linalg.lu_factor(a).pivots,
            torch.linalg.qr(a).R / 10,
            torch.linalg.cholesky(gram, upper=True),
            u[..., :40] * values[..., None, :] @ vh[..., :40, :] / 10,
            torch.linalg.svdvals(a) / 10,
            q * spectrum[..., None, :] @ q.mH,
        )

    assert_same(factored, torch.randn(sizes, dtype=dtype))


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_eig_gives_eigenvectors_of_graded_and_defective_matrices(dtype):
    dense, eye = torch.randn(80, 80, dtype=dtype), torch.eye(80)
    q = torch.linalg.qr(dense).Q
    small = q @ torch.block_diag(dense[:4, :4], dense[4:, 4:] * 1e-9) @ q.mH
    matrices = torch.stack([dense, small, eye + eye.roll(1, 0).tril(), eye.roll(1, 0)])
    values, vectors = (each.cpu() for each in torch.linalg.eig(matrices.to("opwright")))
    errors = matrices.to(values.dtype) @ vectors - vectors * values[:, None]
    assert errors.abs().max() < 1e-12
    torch.testing.assert_close(vectors.norm(dim=1), torch.ones(4, 80, dtype=torch.float64))
    distances = (values[..., None] - torch.linalg.eigvals(matrices)[:, None]).abs()
    assert distances.amin(1).max() < 1e-12


def test_sampling_among_many_does_not_pick_the_improbable():
    weights = torch.full((100_000,), 1e-14, device="opwright")
    weights[0] = 1
    picks = [torch.multinomial(weights.expand(200, -1), 1).count_nonzero().item() for _ in range(4)]
    assert picks == [0] * 4


def test_dtypes_that_pytorch_takes_on_accelerators_alone():
    def shrunk(x):
        return torch.nn.functional.interpolate(x, size=3, mode="bicubic", antialias=True)

    experts, image = torch.randint(4, (20,)), torch.randn(1, 2, 8, 8).bfloat16()
    assert experts.to("opwright").histc(4, 0, 3).tolist() == experts.bincount().tolist()
    torch.testing.assert_close(shrunk(image.to("opwright")).cpu(), shrunk(image.float()).bfloat16())


def test_a_result_too_large_for_memory_raises():
    if Path("/proc/sys/vm/overcommit_memory").read_text().strip() == "1":
        pytest.skip("this system refuses no allocation")
    with pytest.raises(torch.OutOfMemoryError, match="no memory"):
        torch.bincount(torch.tensor([2**40]).to("opwright"))
