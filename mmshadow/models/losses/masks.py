"""Losses on one channel of logits. Ignored pixels count in neither the sum nor the mean."""

from mmseg.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import sigmoid_focal_loss

from mmshadow.io.masks import IGNORE


def mean_over(values: Tensor, counted: Tensor) -> Tensor:
    return (values * counted).sum() / counted.sum().clamp(min=1)


@MODELS.register_module()
class BinaryFocalLoss(nn.Module):
    """APR's equation 5. `alpha` weighs the positive class."""

    loss_name = "loss_focal"

    def __init__(
        self, *, alpha: float = 0.25, gamma: float = 2.0, loss_weight: float = 1.0
    ) -> None:
        super().__init__()
        self.alpha, self.gamma, self.loss_weight = alpha, gamma, loss_weight

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        losses = sigmoid_focal_loss(logits.float(), (labels == 1).float(), self.alpha, self.gamma)
        return self.loss_weight * mean_over(losses, labels != IGNORE)


@MODELS.register_module()
class BalancedBCELoss(nn.Module):
    """Attention Res-Unet's equation 3, with the larger weight on the rare, positive class."""

    loss_name = "loss_bce"

    def __init__(self, *, positive_weight: float = 0.85, loss_weight: float = 1.0) -> None:
        super().__init__()
        self.positive_weight, self.loss_weight = positive_weight, loss_weight

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        positive = (labels == 1).float()
        weights = positive * self.positive_weight + (1 - positive) * (1 - self.positive_weight)
        losses = F.binary_cross_entropy_with_logits(
            logits.float(), positive, weights, reduction="none"
        )
        return self.loss_weight * mean_over(losses, labels != IGNORE)
