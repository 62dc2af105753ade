"""Archives that call torchvision's ops."""

import json

import pytest
import torch
from cases import Case
from command import RUN, assert_close, opwright, refusal, run, save
from safetensors.torch import load_file
from torchvision import ops


class Calling(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x, y):
        return self.function(x, y)


def boxes(count, extent):
    corner = torch.rand(count, 2) * extent - 4
    return torch.cat([corner, corner + torch.rand(count, 2) * extent / 2], dim=1)


def test_nms_runs_and_is_reported_as_a_fallback(tmp_path):
    model = Calling(lambda boxes, scores: boxes[ops.nms(boxes, scores.sigmoid(), 0.3)] * 2)
    case = Case(model, (boxes(300, 100), torch.randn(300)))
    save(tmp_path, case, case.export())

    result = opwright(tmp_path, *RUN)
    assert result.returncode == 0, result.stderr
    assert "torchvision::nms ran on the host" in result.stdout
    assert_close(load_file(tmp_path / "out.safetensors"), case.expected(), 0)
    assert "torchvision::nms would fall back" in refusal(tmp_path, "--strict")

    report = json.loads(opwright(tmp_path, "coverage", "model.pt2", "--format", "json").stdout)
    assert {op["name"]: op["status"] for op in report["ops"]}["torchvision::nms"] == "host"


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("sampling_ratio", [-1, 2])
def test_roi_align_and_its_gradient_stay_on_xla(sampling_ratio, aligned, tmp_path):
    def there_and_back(x, rois):
        pooled = ops.roi_align(x, rois, (7, 5), 0.3, sampling_ratio, aligned)
        backward = torch.ops.torchvision._roi_align_backward
        return pooled, backward(pooled, rois, 0.3, 7, 5, *x.shape, sampling_ratio, aligned)

    rois = torch.cat([torch.randint(3, (200, 1)), boxes(200, 200).round()], dim=1)
    case = Case(Calling(there_and_back), (torch.randn(3, 8, 50, 60), rois))
    save(tmp_path, case, case.export())
    assert_close(run(tmp_path), case.expected(), case.tolerance)


def test_the_other_pools_and_a_deformable_convolution_stay_on_xla(tmp_path):
    def layers(x, rois):
        offset, mask, weight = x[:, :8, 1:, 1:], x[:, 8:, 1:, 1:].sigmoid(), x[0, :, :4, :12]
        x = ops.deform_conv2d(x, offset, weight.reshape(12, 12, 2, 2), mask=mask)
        pools = (ops.roi_pool, ops.ps_roi_pool, ops.ps_roi_align)
        return tuple(pool(x, rois, (3, 2), 0.3) for pool in pools)

    rois = torch.cat([torch.randint(3, (100, 1)), boxes(100, 100)], dim=1)
    case = Case(Calling(layers), (torch.randn(3, 12, 25, 30), rois))
    save(tmp_path, case, case.export())
    assert_close(run(tmp_path), case.expected(), case.tolerance)


@pytest.mark.parametrize(
    "region, message",
    [([2, 0, 0, 4, 4], "is in image 2"), ([0, 0, 0, 1e9, 1e9], "too many samples")],
)
def test_a_region_that_would_crash_torchvision_is_an_error(region, message, tmp_path):
    model = Calling(lambda x, rois: ops.roi_align(x, rois, 2))
    case = Case(model, (torch.randn(2, 1, 4, 4), torch.tensor([region]).float()))
    save(tmp_path, case, case.export())
    assert message in refusal(tmp_path)
