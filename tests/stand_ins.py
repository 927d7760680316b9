"""A narrow, random DINOv2 in the hub's format, so that no test needs the network."""

import hashlib
import re

import safetensors.torch
import timm
import torch

from mmshadow.models.backbones import dinov2

HUB_NAMES = {
    "^cls_token": "embeddings.cls_token",
    "^pos_embed": "embeddings.position_embeddings",
    r"^patch_embed\.proj": "embeddings.patch_embeddings.projection",
    r"^norm\.": "layernorm.",
    "^blocks": "encoder.layer",
    r"attn\.proj": "attention.output.dense",
    r"ls(\d)\.gamma": r"layer_scale\1.lambda1",
}


def use_small_dinov2(folder, monkeypatch, width=24):
    """Returns timm's network with the same weights."""
    network = timm.create_model("vit_small_patch14_dinov2", embed_dim=width, img_size=56).eval()
    weights = {}
    for name, tensor in network.state_dict().items():
        tensor.add_(0.2 * torch.randn_like(tensor))
        for old, new in HUB_NAMES.items():
            name = re.sub(old, new, name)
        if "attn.qkv" in name:
            for part, third in zip(("query", "key", "value"), tensor.chunk(3), strict=True):
                weights[name.replace("attn.qkv", f"attention.attention.{part}")] = third.clone()
        else:
            weights[name] = tensor
    content = safetensors.torch.save(weights)
    (folder / dinov2.FILE).write_bytes(content)
    monkeypatch.setenv(dinov2.FOLDER_VARIABLE, str(folder))
    monkeypatch.setattr(dinov2, "SHA256", hashlib.sha256(content).hexdigest())
    return network
