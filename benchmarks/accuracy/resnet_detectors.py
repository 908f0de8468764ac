"""Small detectors on ImageNet's ResNet-18, each with its own rule for giving boxes to anchors."""

from __future__ import annotations

from typing import Any

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torchvision.models import resnet18
from torchvision.models.detection import FasterRCNN, RetinaNet
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.retinanet import RetinaNetHead
from torchvision.ops.feature_pyramid_network import LastLevelP6P7

from scoring import MAX_DETECTIONS
from yolov3 import YoloV3

BACKBONE = "timm/resnet18.a1_in1k"
CHANNELS = 64
HIDDEN = 256
LEAST_SCORE = 0.02


class Pyramid(BackboneWithFPN):
    """Runs in the CPU's fastest layout and precision, and gives float32."""

    def __init__(self, first_stage: int, extra: Any, pretrained: bool) -> None:
        body = resnet18()
        if pretrained:
            body.load_state_dict(load_file(hf_hub_download(BACKBONE, "model.safetensors")))
        _freeze_first_stage(body)
        stages = range(first_stage, 5)
        names = {f"layer{stage}": str(level) for level, stage in enumerate(stages)}
        super().__init__(body, names, [32 << stage for stage in stages], CHANNELS, extra)

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        with torch.autocast(images.device.type, torch.bfloat16):
            levels = super().forward(images.contiguous(memory_format=torch.channels_last))
        return {name: level.float() for name, level in levels.items()}


class StemPool(nn.Module):
    """ResNet's max pooling. PyTorch's own spends most of its time on indices for the gradient."""

    def forward(self, values: Tensor) -> Tensor:
        for axis in (2, 3):
            even, odd = values.unflatten(axis, (-1, 2)).unbind(axis + 1)
            values, count = torch.maximum(even, odd), odd.shape[axis] - 1
            values.narrow(axis, 1, count).clamp_min_(odd.narrow(axis, 0, count))
        return values


def _freeze_first_stage(body: nn.Module) -> None:
    """As torchvision's detectors do. Its batch norms can then be a part of its convolutions."""
    body.eval()
    for block, number in [(body, 1), *((block, n) for block in body.layer1 for n in (1, 2))]:
        conv, norm = f"conv{number}", f"bn{number}"
        fused = nn.utils.fuse_conv_bn_eval(getattr(block, conv), getattr(block, norm))
        setattr(block, conv, fused.requires_grad_(False))
        setattr(block, norm, nn.Identity())
    body.maxpool = StemPool()


def in_bfloat16(module: nn.Module) -> None:
    """For a head that takes a list of levels, and gives a tensor or lists of them."""
    forward = module.forward

    def faster(levels: list[Tensor]) -> Any:
        with torch.autocast(levels[0].device.type, torch.bfloat16):
            return torch.utils._pytree.tree_map(Tensor.float, forward(levels))

    module.forward = faster


def generator_of(anchors: list[list[float]]) -> AnchorGenerator:
    """As the export for torchvision makes it."""
    pairs = [torch.tensor(level).view(-1, 2) for level in anchors]
    generator = AnchorGenerator([[1] * len(level) for level in pairs], [[1.0]] * len(pairs))
    generator.cell_anchors = [torch.cat([-level, level], 1) / 2 for level in pairs]
    return generator


def faster_rcnn(anchors: list[list[float]], classes: int, pretrained: bool) -> nn.Module:
    model = FasterRCNN(
        Pyramid(1, None, pretrained),
        rpn_anchor_generator=generator_of(anchors),
        rpn_pre_nms_top_n_train=200,
        rpn_post_nms_top_n_train=200,
        rpn_pre_nms_top_n_test=500,
        rpn_post_nms_top_n_test=300,
        box_head=TwoMLPHead(CHANNELS * 7 * 7, HIDDEN),
        box_predictor=FastRCNNPredictor(HIDDEN, classes + 1),
        box_batch_size_per_image=48,
        box_score_thresh=LEAST_SCORE,
        box_detections_per_img=MAX_DETECTIONS,
    )
    in_bfloat16(model.rpn.head)
    return _at_own_scale(model)


def retinanet(anchors: list[list[float]], classes: int, pretrained: bool) -> nn.Module:
    head = RetinaNetHead(CHANNELS, len(anchors[0]) // 2, classes + 1, lambda n: nn.GroupNorm(8, n))
    model = RetinaNet(
        Pyramid(2, LastLevelP6P7(CHANNELS, CHANNELS), pretrained),
        classes + 1,
        anchor_generator=generator_of(anchors),
        head=head,
        score_thresh=LEAST_SCORE,
        detections_per_img=MAX_DETECTIONS,
    )
    in_bfloat16(model.head)
    return _at_own_scale(model)


def yolov3(anchors: list[list[float]], classes: int, pretrained: bool) -> nn.Module:
    return YoloV3(Pyramid(2, None, pretrained), anchors, classes + 1, LEAST_SCORE)


def _at_own_scale(model: nn.Module) -> nn.Module:
    model.transform.resize = lambda image, target: (image, target)
    return model


BUILDERS = {"faster-rcnn": faster_rcnn, "retinanet": retinanet, "yolov3": yolov3}
