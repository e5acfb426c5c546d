"""The learned second mapping: eight colours of an image, each chosen by attention."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from sensorkit.runtime.limits import LIMITS

PIXEL_INPUTS = 13
PIXEL_WIDTH = 20
CONTEXT_WIDTH = 32
CONTEXT_FEATURES = 6
MAPS = 8
BLOCKS_PER_REGION = 4
EXCLUDED_LOGIT = -1e4
NEGLIGIBLE_LOGIT = -30.0  # Lower would change nothing, and denormal numbers are slow.


def describe_blocks(planes: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Summarise each 2×2 block of cells. Nothing here is learned.

    Returns:
        inputs: (N, 13, h, w), scaled to be of order 1, and zero in an empty block.
        chromas: (N, 4, h, w), of the block's mean and of its maxima, less the grey-world chroma.
        usable: (N, 1, h, w), 0 or 1.
        grey_world: (N, 2) chroma.
    """
    counts = _pool((planes[:, 1:2] > 0).float(), torch.add)
    sums = _pool(planes, torch.add)
    usable = counts.clamp(max=1)
    image_mean = sums.sum((2, 3), keepdim=True) / counts.sum((2, 3), keepdim=True).clamp(min=1)
    image_mean = image_mean + 1e-12
    mean = (sums / (counts.clamp(min=1) * image_mean) + LIMITS.floor).log()
    top = (_pool(planes, torch.maximum) / image_mean + LIMITS.floor).log()
    contrast = mean - _box(mean * usable) / _box(usable).clamp(min=1)
    grey_world, chroma, top_chroma, edge = map(_chroma, (image_mean.log(), mean, top, contrast))
    inputs = [
        2 * chroma,
        2 * (chroma + grey_world),
        0.7 * mean[:, 1:2],
        2 * contrast[:, 1:2],
        5 * edge,
        2 * (top[:, 1:2] - mean[:, 1:2]),
        6 * (top_chroma - chroma),
        0.4 * (edge.square().sum(1, keepdim=True) + 1e-4).log() + 2,
        usable,
    ]
    chromas = torch.cat([chroma, top_chroma], 1)
    return torch.cat(inputs, 1) * usable, chromas, usable, grey_world.flatten(1)


def _chroma(logs: Tensor) -> Tensor:
    return logs[:, ::2] - logs[:, 1:2]


def _pool(image: Tensor, combine: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    rows = combine(image[:, :, ::2], image[:, :, 1::2])
    return combine(rows[..., ::2], rows[..., 1::2])


def _box(image: Tensor) -> Tensor:
    padded = functional.pad(image, (1, 1, 1, 1))
    rows = padded[:, :, :-2] + padded[:, :, 1:-1] + padded[:, :, 2:]
    return rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]


def _separable(inputs: int, stride: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, inputs, 3, stride, padding=1, groups=inputs, bias=False),
        nn.Conv2d(inputs, CONTEXT_WIDTH, 1),
        nn.ReLU(),
    )


class LearnedExtractor(nn.Module):
    """Planes, with sides that are multiples of 8, to (N, 32) features."""

    feature_count = 2 + 3 * MAPS + CONTEXT_FEATURES

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(PIXEL_INPUTS, PIXEL_WIDTH)
        self.near = _separable(PIXEL_WIDTH, 1)
        self.middle = _separable(CONTEXT_WIDTH, 2)
        self.whole = nn.Linear(CONTEXT_WIDTH, CONTEXT_WIDTH)
        self.far = _separable(CONTEXT_WIDTH, 1)
        self.guide = nn.Linear(CONTEXT_WIDTH, MAPS + PIXEL_WIDTH)
        self.mix = nn.Linear(PIXEL_WIDTH, PIXEL_WIDTH)
        self.attend = nn.Linear(PIXEL_WIDTH, MAPS, bias=False)
        self.summary = nn.Linear(CONTEXT_WIDTH, CONTEXT_FEATURES)

    @contextmanager
    def batch_normalised(self) -> Iterator[None]:
        """Add batch norm for training, and afterwards fold it into the weights."""
        blocks = self.near, self.middle, self.far
        pairs: list[tuple[Any, nn.BatchNorm2d]] = [
            (b[1], nn.BatchNorm2d(CONTEXT_WIDTH).to(self.embed.weight.device)) for b in blocks
        ]
        for block, pair in zip(blocks, pairs, strict=True):
            block[1] = nn.Sequential(*pair)
        yield
        for block, (convolution, norm) in zip(blocks, pairs, strict=True):
            block[1] = nn.utils.fuse_conv_bn_eval(convolution.eval(), norm.eval())

    def forward(self, planes: Tensor) -> Tensor:
        inputs, chromas, usable, grey_world = describe_blocks(planes)
        rows, columns = (int(side) // BLOCKS_PER_REGION for side in inputs.shape[2:])
        hidden = self.embed(inputs.permute(0, 2, 3, 1)).relu()
        context = self.middle(self.near(functional.avg_pool2d(hidden.permute(0, 3, 1, 2), 2)))
        context = context + self.far(context + self.whole(context.mean((2, 3)))[..., None, None])
        guide = self.guide(context.permute(0, 2, 3, 1))[:, :, None, :, None]
        by_region = (-1, rows, BLOCKS_PER_REGION, columns, BLOCKS_PER_REGION, PIXEL_WIDTH)
        hidden = (self.mix(hidden).view(by_region) + guide[..., MAPS:]).relu()
        logits = (self.attend(hidden) + guide[..., :MAPS]).flatten(1, 4).transpose(1, 2)
        logits = logits + EXCLUDED_LOGIT * (1 - usable.flatten(2))
        peak = logits.detach().amax(2, keepdim=True)
        values = torch.cat([chromas, torch.ones_like(usable)], 1).flatten(2).transpose(1, 2)
        sums, mass = ((logits - peak).clamp(min=NEGLIGIBLE_LOGIT).exp() @ values).split([4, 1], 2)
        colours = torch.cat([sums[:, : MAPS // 2, :2], sums[:, MAPS // 2 :, 2:]], 1) / mass
        shares = (mass.log() + peak).softmax(1)
        blend = (colours * shares).sum(1)
        offsets = (colours - blend[:, None]).flatten(1)
        summary = self.summary(context.mean((2, 3)))
        return torch.cat([grey_world + blend, offsets, shares.flatten(1), summary], 1)
