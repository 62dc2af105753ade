"""Lightning."""

import lightning
import opwright
import pytest
import torch
from twins import mlp


class Module(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.net, self.seen = mlp(), set()

    def training_step(self, x):
        y = self.net(x)
        self.seen.add((y.device.type, y.dtype))
        return y.square().mean()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1, momentum=0.9)


def fitted(folder, epochs, resume_from=None, **options):
    module = Module()
    trainer = lightning.Trainer(
        default_root_dir=folder, max_epochs=epochs, gradient_clip_val=0.1, logger=False, **options
    )
    trainer.fit(module, torch.utils.data.DataLoader(torch.randn(8, 4), 4), ckpt_path=resume_from)
    return module, trainer.checkpoint_callback.best_model_path


@pytest.mark.parametrize(
    ("precision", "dtype", "tolerance"),
    [
        ("32", torch.float32, 1e-5),
        ("bf16-mixed", torch.bfloat16, 2e-3),
        ("16-mixed", torch.half, 2e-3),
    ],
)
def test_lightning_trains_clips_and_resumes(tmp_path, precision, dtype, tolerance):
    def on_device(*arguments):
        return fitted(*arguments, strategy=opwright.lightning.Strategy(), precision=precision)

    with opwright.strict():
        _, checkpoint = on_device(tmp_path / "first", 1)
        module, _ = on_device(tmp_path / "second", 2, checkpoint)
    assert module.seen == {("opwright", dtype)}
    expected, _ = fitted(tmp_path / "cpu", 2, accelerator="cpu")
    torch.testing.assert_close(module.state_dict(), expected.state_dict(), rtol=0, atol=tolerance)
