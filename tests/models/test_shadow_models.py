import pytest
import safetensors.torch
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from mmcv.cnn import NonLocal2d
from torch.utils._python_dispatch import TorchDispatchMode

from mmshadow.inference.building import build_model
from mmshadow.models import AttentionUNetHead, BalancedBCELoss, BinaryFocalLoss
from mmshadow.models.layers.attention import NonLocalBlock

RESNET = dict(
    type="mmpretrain.TIMMBackbone",
    model_name="resnet10t",
    features_only=True,
    channels=(32, 32, 64, 64),
)


def _apr(**options):
    return build_model(dict(type="APR", resnet=RESNET) | options, "mmseg")


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("groups", [1, 4])
def test_apr_starts_as_its_resnet(frozen, groups):
    apr, image = _apr(reduction_groups=groups).train(), torch.randn(4, 3, 64, 64)
    apr.resnet.train(not frozen)
    for ours, plain in zip(apr(image), apr.resnet(image)[1:], strict=True):
        assert torch.allclose(ours, plain, atol=2e-3)


def test_every_branch_of_apr_learns_within_a_few_steps():
    apr = _apr().train()
    optimizer = torch.optim.SGD(apr.parameters(), lr=0.01)
    for _ in range(3):
        optimizer.zero_grad()
        last = apr(torch.randn(2, 3, 64, 64))[-1]
        (last - torch.randn_like(last)).square().mean().backward()
        optimizer.step()
    assert [name for name, p in apr.named_parameters() if not p.grad.any()] == []


def test_pretrained_weights_survive_initialisation():
    weights = timm.create_model("resnet10t", channels=RESNET["channels"]).state_dict()
    safetensors.torch.save_file(weights, "resnet.safetensors")
    apr = _apr(
        resnet=dict(RESNET, pretrained=True, pretrained_cfg_overlay=dict(file="resnet.safetensors"))
    )
    apr.init_weights()
    assert all(
        torch.equal(value, weights[name])
        for name, value in apr.resnet.timm_model.state_dict().items()
    )


def test_losses_follow_the_papers_and_skip_ignored_pixels():
    logits, labels, half = torch.zeros(3), torch.tensor([1, 0, 255]), torch.tensor(2.0).log()
    assert BinaryFocalLoss()(logits[::2], labels[::2]) == pytest.approx(0.25 * 0.5**2 * half)
    assert BalancedBCELoss()(logits[::2], labels[::2]) == pytest.approx(0.85 * half)
    assert BalancedBCELoss()(logits[1:], labels[1:]) == pytest.approx(0.15 * half)


def test_non_local_equals_mmcv_with_gradients():
    ours = NonLocalBlock(16).double()
    torch.nn.init.normal_(ours.output[1].weight)
    stock = NonLocal2d(16, sub_sample=True, norm_cfg=dict(type="BN")).double()
    pairs = [
        (ours.query, stock.theta.conv),
        (ours.key, stock.phi[0].conv),
        (ours.value, stock.g[0].conv),
        (ours.output[0], stock.conv_out.conv),
        (ours.output[1], stock.conv_out.bn),
    ]
    for mine, theirs in pairs:
        theirs.load_state_dict(mine.state_dict())
    x = torch.randn(2, 16, 9, 12, dtype=torch.double, requires_grad=True)

    def output_and_gradients(block, layers):
        output = block(x)
        return output, torch.autograd.grad(
            output.sin().sum(), [x, *(layer.weight for layer in layers)]
        )

    mine, theirs = zip(*pairs, strict=True)
    torch.testing.assert_close(
        output_and_gradients(ours, mine), output_and_gradients(stock, theirs)
    )


@pytest.mark.parametrize("explicit", [False, True])
@pytest.mark.parametrize("training", [False, True])
def test_non_local_never_builds_its_matrix(explicit, training):
    sizes = []

    class Sizes(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            output = function(*args, **(kwargs or {}))
            sizes.append(output.numel() if torch.is_tensor(output) else 0)
            return output

    block = NonLocalBlock(16).train(training)
    block.attend.explicit = explicit
    with Sizes(), torch.set_grad_enabled(training):
        output = block(torch.randn(1, 16, 32, 32))
        if training:
            output.sum().backward()
    assert (max(sizes) >= 1024 * 256) == explicit


@given(st.integers(0, 1000), st.integers(17, 60), st.sampled_from([0.1, 1, 1000]), st.booleans())
def test_skipping_the_generators_keeps_the_mask(seed, side, strength, half):
    torch.manual_seed(seed)
    head = AttentionUNetHead(
        in_channels=[4] * 5, widths=(4,) * 4, loss_decode=dict(type="mmseg.BalancedBCELoss")
    ).eval()
    levels = [torch.randn(1, 4, -(-side // 2**k), 32 >> k) for k in range(1, 6)]
    with torch.no_grad(), torch.autocast("cpu", enabled=half):
        head.conv_seg.bias -= head.forward_sign(levels).mean()
        for generator in head.generators:
            generator.output.weight *= strength
        full, short = head(levels), head.forward_sign(levels)
    assert 0 < (short > 0).float().mean() < 1
    assert torch.equal(full > 0, short > 0)
