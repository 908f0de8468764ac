"""A head with YOLOv3's rule: each box trains its one best anchor, in the cell of its centre.

It is written from the paper "YOLOv3: An Incremental Improvement", and is called as torchvision's
detectors are.
"""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torchvision.ops import box_convert, box_iou

import lagfast
from scoring import MAX_DETECTIONS

STRIDES = (8, 16, 32)
IGNORED_IOU = 0.5  # a prediction this close to an object is not trained as background
PRIOR = 0.01


class YoloV3(nn.Module):
    def __init__(
        self, backbone: Any, anchors: list[list[float]], classes: int, least_score: float
    ) -> None:
        super().__init__()
        self.backbone, self.least_score = backbone, least_score
        self.register_buffer("anchors", torch.tensor(anchors).view(len(STRIDES), -1, 2))
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1))
        self.register_buffer("spread", torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1))
        self.per_cell = self.anchors.shape[1]
        self.heads = nn.ModuleList(self._head(backbone.out_channels, classes) for _ in STRIDES)

    def _head(self, channels: int, classes: int) -> nn.Module:
        last = nn.Conv2d(channels, self.per_cell * (5 + classes), 1)
        last.bias.data.view(self.per_cell, -1)[:, 4] = math.log(PRIOR)
        mixing = nn.Conv2d(channels, channels, 3, padding=1, bias=False)
        return nn.Sequential(mixing, nn.BatchNorm2d(channels), nn.LeakyReLU(0.1), last)

    def forward(self, images: list[Tensor], targets: list[dict[str, Tensor]] | None = None) -> Any:
        levels = self.backbone((torch.stack(images) - self.mean) / self.spread).values()
        heads = [head(level) for head, level in zip(self.heads, levels, strict=False)]
        return self._detections(heads) if targets is None else self._losses(heads, targets)

    def _detections(self, heads: list[Tensor]) -> list[dict[str, Tensor]]:
        decoder = lagfast.Decoder(
            self.anchors,
            STRIDES,
            style="yolov3",
            conf_thres=self.least_score,
            iou_thres=0.5,
            multi_label=True,
            max_det=MAX_DETECTIONS,
        )
        return [
            {"boxes": rows[:, :4], "scores": rows[:, 4], "labels": rows[:, 5]}
            for rows in decoder(heads)
        ]

    def _losses(self, heads: list[Tensor], targets: list[dict[str, Tensor]]) -> dict[str, Tensor]:
        corners = torch.cat([own["boxes"] for own in targets])
        labels = torch.cat([own["labels"] for own in targets])
        images = torch.cat([torch.full_like(own["labels"], i) for i, own in enumerate(targets)])
        centres, sizes = box_convert(corners, "xyxy", "cxcywh").split(2, 1)
        best = lagfast.wh_iou(sizes, self.anchors.view(-1, 2)).argmax(1)

        losses = dict.fromkeys(("box", "objectness", "class"), 0.0)
        for level, (head, stride) in enumerate(zip(heads, STRIDES, strict=True)):
            # (images, anchors, rows, columns, 5 + classes)
            logits = head.unflatten(1, (self.per_cell, -1)).permute(0, 1, 3, 4, 2)
            own = best // self.per_cell == level
            anchor, cell = best[own] % self.per_cell, (centres[own] / stride).long()
            place = images[own], anchor, cell[:, 1], cell[:, 0]
            chosen = logits[place]

            offsets = centres[own] / stride - cell
            scales = (sizes[own] / self.anchors[level, anchor]).log()
            losses["box"] += cross_entropy(chosen[:, :2], offsets, reduction="sum")
            losses["box"] += (chosen[:, 2:4] - scales).square().sum()
            wanted = nn.functional.one_hot(labels[own], chosen.shape[1] - 5).float()
            losses["class"] += cross_entropy(chosen[:, 5:], wanted, reduction="sum")

            is_object = torch.zeros_like(logits[..., 4])
            is_object[place] = 1
            counts = self._misses_all(logits.detach(), level, targets) | (is_object > 0)
            losses["objectness"] += cross_entropy(
                logits[..., 4], is_object, counts.float(), reduction="sum"
            )
        return {name: loss / max(len(labels), 1) for name, loss in losses.items()}

    def _misses_all(self, logits: Tensor, level: int, targets: list[dict[str, Tensor]]) -> Tensor:
        rows, columns = (torch.arange(n, device=logits.device) for n in logits.shape[2:4])
        cells = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1)
        centres = (logits[..., :2].sigmoid() + cells) * STRIDES[level]
        sizes = logits[..., 2:4].clamp(max=6).exp() * self.anchors[level, :, None, None]
        boxes = box_convert(torch.cat([centres, sizes], -1), "cxcywh", "xyxy").flatten(1, 3)
        misses = [
            (box_iou(own, target["boxes"]) <= IGNORED_IOU).all(1)
            for own, target in zip(boxes, targets, strict=True)
        ]
        return torch.stack(misses).view(logits.shape[:4])
