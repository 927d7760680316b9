"""A frozen DINOv2 (Oquab et al., 2023) that learns through low-rank updates (Hu et al., 2021).

The frozen weights are buffers outside the state dict. No optimiser or initialiser can reach them,
and a checkpoint holds only what was trained.
"""

import functools
import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import huggingface_hub
import torch
from mmengine.model import BaseModule
from mmengine.registry import MODELS
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from mmshadow.errors import InputError
from mmshadow.models.layers.basic import conv_block

REPOSITORY, FILE = "facebook/dinov2-small", "model.safetensors"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
FOLDER_VARIABLE = "MMSHADOW_DINOV2"
DEPTH, HEADS, PATCH, STRIDE = 12, 6, 14, 16
TAPPED_BLOCKS = (2, 5, 8, 11)
UNFUSED_TOKENS = 1536

Weights = Mapping[str, Tensor]


def find_weights() -> Path:
    if folder := os.environ.get(FOLDER_VARIABLE):
        path = Path(folder).expanduser() / FILE
        if not path.is_file():
            raise InputError(
                f"{path}: no such file; {FOLDER_VARIABLE} names a copy of {REPOSITORY}"
            )
        return path
    try:
        return Path(huggingface_hub.hf_hub_download(REPOSITORY, FILE, revision=REVISION))
    except OSError as error:
        raise InputError(
            f"{REPOSITORY}: could not be downloaded ({type(error).__name__}); connect once, or "
            f"set {FOLDER_VARIABLE} to a folder that holds its {FILE}"
        ) from error


@functools.lru_cache(1)
def read_weights(path: Path) -> Weights:
    """Updates fit only the weights that they were trained on, so any others are refused."""
    if hashlib.sha256(path.read_bytes()).hexdigest() != SHA256:
        raise InputError(f"{path}: is not {REPOSITORY} at {REVISION[:7]}; download it again")
    return load_file(path)


class Frozen(nn.Module):
    """Holds the `weight` and `bias` of one or more of the hub's layers, side by side."""

    weight: Tensor
    bias: Tensor

    def __init__(self, weights: Weights, *layers: str) -> None:
        super().__init__()
        for kind in ("weight", "bias"):
            joined = torch.cat([weights[f"{layer}.{kind}"] for layer in layers])
            self.register_buffer(kind, joined, persistent=False)


class FrozenNorm(Frozen):
    def forward(self, x: Tensor) -> Tensor:
        return F.layer_norm(x, [len(self.weight)], self.weight, self.bias, 1e-6)


class LowRankLinear(Frozen):
    """A frozen linear layer plus `up @ down`, which starts at zero. Rank 0 has no update."""

    def __init__(self, weights: Weights, *layers: str, rank: int) -> None:
        super().__init__(weights, *layers)
        (rows, columns), self.rank = self.weight.shape, rank
        if rank:
            self.down = nn.Parameter(torch.randn(rank, columns) / columns**0.5)
            self.up = nn.Parameter(torch.zeros(rows, rank))

    def forward(self, x: Tensor) -> Tensor:
        output = F.linear(x, self.weight, self.bias)
        # Adding the update to the weight would cost the whole weight's gradient.
        return output + F.linear(F.linear(x, self.down), self.up) if self.rank else output

    @torch.no_grad()
    def merged(self) -> nn.Linear:
        linear = nn.Linear(self.weight.shape[1], len(self.weight), device="meta")
        weight = self.weight + self.up @ self.down if self.rank else self.weight
        linear.weight, linear.bias = (nn.Parameter(x, False) for x in (weight, self.bias))
        return linear.train(self.training)


def merge_updates(model: nn.Module) -> None:
    """Give a model plain linear layers for prediction. It can no longer be saved or trained."""
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if isinstance(child, LowRankLinear):
                setattr(parent, name, child.merged())


def attend(heads: Tensor) -> Tensor:
    """Attention over stacked queries, keys and values.

    On a CPU with bf16 but no AMX, PyTorch's fused kernel multiplies in fp32, and plain products
    are up to twice as fast. Their memory grows with the square of the tokens, hence the limit.
    """
    cpu_bf16 = heads.is_cpu and heads.dtype == torch.bfloat16
    if cpu_bf16 and not torch.cpu._is_amx_tile_supported() and heads.shape[-2] <= UNFUSED_TOKENS:
        query, key, value = heads.contiguous().unbind()
        return ((query * query.shape[-1] ** -0.5) @ key.mT).softmax(-1) @ value
    query, key, value = heads.unbind()
    return F.scaled_dot_product_attention(query, key, value)


class Block(nn.Module):
    scales: Tensor

    def __init__(self, weights: Weights, index: int, rank: int) -> None:
        super().__init__()
        name, linear = (
            f"encoder.layer.{index}",
            functools.partial(LowRankLinear, weights, rank=rank),
        )
        self.norm1, self.norm2 = (FrozenNorm(weights, f"{name}.norm{k}") for k in (1, 2))
        self.qkv = linear(*(f"{name}.attention.attention.{x}" for x in ("query", "key", "value")))
        self.project = linear(f"{name}.attention.output.dense")
        self.widen, self.narrow = linear(f"{name}.mlp.fc1"), linear(f"{name}.mlp.fc2")
        scales = torch.stack([weights[f"{name}.layer_scale{k}.lambda1"] for k in (1, 2)])
        self.register_buffer("scales", scales, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        heads = self.qkv(self.norm1(x)).reshape(x.shape[0], x.shape[1], 3, HEADS, -1)
        attended = attend(heads.permute(2, 0, 3, 1, 4)).transpose(1, 2).flatten(2)
        x = x + self.scales[0] * self.project(attended)
        return x + self.scales[1] * self.narrow(F.gelu(self.widen(self.norm2(x))))


class Encoder(nn.Module):
    """An image whose sides 14 divides, to the patch tokens of `TAPPED_BLOCKS` as one map."""

    class_token: Tensor
    places: Tensor

    def __init__(self, weights: Weights, ranks: Sequence[int]) -> None:
        super().__init__()
        places = weights["embeddings.position_embeddings"]
        self.width, side = places.shape[2], round((places.shape[1] - 1) ** 0.5)
        grid = places[:, 1:].transpose(1, 2).reshape(1, -1, side, side)
        self.register_buffer("places", grid, persistent=False)
        token = weights["embeddings.cls_token"] + places[:, :1]
        self.register_buffer("class_token", token, persistent=False)
        self.patches = Frozen(weights, "embeddings.patch_embeddings.projection")
        self.blocks = nn.ModuleList(Block(weights, *numbered) for numbered in enumerate(ranks))
        self.norm = FrozenNorm(weights, "layernorm")

    def forward(self, image: Tensor) -> Tensor:
        patches = F.conv2d(image, self.patches.weight, self.patches.bias, PATCH)
        count, _, rows, columns = patches.shape
        patches = patches + F.interpolate(self.places, (rows, columns), mode="bicubic")
        x = torch.cat(
            [self.class_token.expand(count, -1, -1), patches.flatten(2).transpose(1, 2)], dim=1
        )
        tapped = []
        for index, block in enumerate(self.blocks):
            x = block(x)
            if index in TAPPED_BLOCKS:
                tapped.append(self.norm(x[:, 1:]))
        return torch.cat(tapped, dim=2).reshape(count, rows, columns, -1).permute(0, 3, 1, 2)


@MODELS.register_module()
class DINOv2Pyramid(BaseModule):
    """The levels of `detail`, then DINOv2-small's at stride 16 and, with `coarse`, at 32.

    It takes RGB with ImageNet's normalisation. The weights come from the Hugging Face hub, or from
    the folder in the environment variable MMSHADOW_DINOV2.

    Args:
        detail: A small backbone that gives the levels finer than stride 16.
        channels: The width of DINOv2's levels.
        tuned_blocks: How many of the last blocks, of 12, get updates. The others cost no backward
            pass, and 0 leaves the encoder wholly frozen.
    """

    def __init__(
        self,
        *,
        detail: dict[str, Any] | None = None,
        channels: int = 192,
        coarse: bool = False,
        rank: int = 16,
        tuned_blocks: int = DEPTH,
    ) -> None:
        super().__init__()
        if not 0 <= tuned_blocks <= DEPTH or rank < 1:
            raise InputError(f"give tuned_blocks from 0 to {DEPTH}, and a rank of 1 or more")
        ranks = [0] * (DEPTH - tuned_blocks) + [rank] * tuned_blocks
        self.encoder = Encoder(read_weights(find_weights()), ranks)
        self.detail = MODELS.build(detail) if detail else None
        self.merge = nn.Sequential(
            conv_block(len(TAPPED_BLOCKS) * self.encoder.width, channels),
            conv_block(channels, channels, 3),
        )
        self.coarse = conv_block(channels, channels, 3, stride=2) if coarse else None

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        # One patch for every 16 pixels of the input lines the tokens up with the other levels.
        shrunk = F.interpolate(image, scale_factor=PATCH / STRIDE, mode="bilinear")
        tokens = self.merge(self.encoder(shrunk))
        finer = self.detail(image) if self.detail else ()
        return (*finer, tokens, *([self.coarse(tokens)] if self.coarse else []))
