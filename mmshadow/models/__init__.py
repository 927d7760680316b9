"""Importing this registers every model part."""

from mmshadow import compat

compat.apply()

from mmshadow.models.backbones.apr import APR
from mmshadow.models.backbones.blended import BlendedBackbone
from mmshadow.models.backbones.dinov2 import DINOv2Pyramid
from mmshadow.models.backbones.plain import PlainEncoder
from mmshadow.models.backbones.two_stream import SumFusion, TwoStreamBackbone
from mmshadow.models.decode_heads.apr_head import APRHead
from mmshadow.models.decode_heads.attention_unet_head import AttentionUNetHead
from mmshadow.models.decode_heads.binary import BinaryHead
from mmshadow.models.decode_heads.pair_heads import ComparisonHead, DistanceHead, PairHead
from mmshadow.models.decode_heads.pixel_head import PixelHead
from mmshadow.models.dense_heads.anchor_head import AnchorYOLOHead
from mmshadow.models.detectors.rgbt import RGBTDetector
from mmshadow.models.losses.contrastive import PixelContrastiveLoss
from mmshadow.models.losses.masks import BalancedBCELoss, BinaryFocalLoss
from mmshadow.models.mirrored import build_mirrored
from mmshadow.models.necks.attention_mask import AttentionMaskNeck, ConvUnitNeck
from mmshadow.models.necks.decoders import HeadAsNeck, PyramidNeck, UNetNeck
from mmshadow.models.necks.pan import PathAggregationNeck
from mmshadow.models.necks.refinenet import RefineNetNeck
from mmshadow.models.normalizer import PairNormalizer
from mmshadow.models.segmentors.classical import ClassicalChange
from mmshadow.models.segmentors.shadow import ShadowSegmentor
from mmshadow.models.segmentors.siamese import SiameseSegmentor

__all__ = [
    "APR",
    "APRHead",
    "AnchorYOLOHead",
    "AttentionMaskNeck",
    "AttentionUNetHead",
    "BalancedBCELoss",
    "BinaryFocalLoss",
    "BinaryHead",
    "BlendedBackbone",
    "ClassicalChange",
    "ComparisonHead",
    "ConvUnitNeck",
    "DINOv2Pyramid",
    "DistanceHead",
    "HeadAsNeck",
    "PairHead",
    "PairNormalizer",
    "PathAggregationNeck",
    "PixelContrastiveLoss",
    "PixelHead",
    "PlainEncoder",
    "PyramidNeck",
    "RGBTDetector",
    "RefineNetNeck",
    "ShadowSegmentor",
    "SiameseSegmentor",
    "SumFusion",
    "TwoStreamBackbone",
    "UNetNeck",
]
