"""Train the learned extractor, then fit the built-in sources."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import torch
from torch import Tensor, nn

from sensorkit.dataset.scenes import Scenes
from sensorkit.dmcc.augment import (
    Augmenter,
    Lights,
    balanced_pixels,
    rarity,
    scene_chromas,
    scene_planes,
)
from sensorkit.dmcc.chroma import chroma_to_rgb
from sensorkit.dmcc.fast_recipe import FRESH, errors_deg, head_loss, train_fast
from sensorkit.dmcc.heads import initialise, round_to_halves
from sensorkit.dmcc.learned import CONTEXT_FEATURES
from sensorkit.dmcc.mapping import TYPICAL_WHITE
from sensorkit.dmcc.presets import HIDDEN
from sensorkit.dmcc.pretrained import Parts, source_record, to_arrays, to_tensors
from sensorkit.dmcc.samples import CHUNK, Samples, augmented_samples
from sensorkit.dmcc.soap import REFRESH_STEPS, Soap
from sensorkit.dmcc.stepping import cumulative, draw, rate_share, replayed
from sensorkit.errors import SensorkitError
from sensorkit.files import encode_json, write_atomic
from sensorkit.grid import GRID_PX
from sensorkit.progress import Progress
from sensorkit.runtime.store import decode_arrays, encode_arrays

BATCH = 64
# Most steps see thinned views, which cost half as much; the last see the full grid.
THINNED_PX = 48
THINNED_SHARE = 0.75
CHROMA_FEATURE_SCALE = 3.0
RATE = 1.5e-2
WEIGHT_DECAY = 0.04
CHECKPOINT_STEPS = 250
RESIDENT_SCENES = 20_000
VIEWS_FOR_MIXTURE = {"learned": 16_000, "edges": 100_000, "picked": 16_000}
REFERENCE_EPOCHS = 80


def pretrain_parts(
    sources: Sequence[Scenes],
    *,
    steps: int,
    seed: int,
    device: torch.device,
    checkpoint: Path,
    progress: Progress,
) -> tuple[Parts, list[float]]:
    """Return the trained parts, and the mean training error between checkpoints."""
    parts = Parts()
    initialise(parts, seed)
    parts.source_of("learned").reference.scale[:-CONTEXT_FEATURES] = CHROMA_FEATURE_SCALE
    parts.to(device)
    generator = torch.Generator(device).manual_seed(seed)
    white_rgb = torch.tensor(TYPICAL_WHITE.rgb, dtype=torch.float32, device=device)
    run = encode_json([steps, seed, device.type, [source_record(each).sha256 for each in sources]])
    network = nn.Sequential(parts.extractor, parts.source_of("learned").reference)
    with parts.extractor.batch_normalised():
        history_deg = _train(
            network, sources, white_rgb, steps, generator, _Checkpoint(checkpoint, run), progress
        )
    round_to_halves(network)

    scene_count = sum(map(len, sources))
    for kind in HIDDEN:
        extractor, source = parts.extractor_of(kind).to(device), parts.source_of(kind)
        views = min(64, math.ceil(VIEWS_FOR_MIXTURE[kind] / scene_count))
        samples = Samples.join(
            [
                augmented_samples(
                    extractor,
                    scenes,
                    np.arange(len(scenes)),
                    views=views,
                    generator=generator,
                    progress=progress,
                )
                for scenes in sources
            ]
        )
        if kind != "learned":
            source.reference.standardise_to(samples.features)
            train_fast(
                source.reference,
                samples,
                None,
                white_rgb=white_rgb,
                epochs=min(REFERENCE_EPOCHS, math.ceil(steps / 20)),
                pace=FRESH,
                generator=generator,
                progress=progress,
            )
        source.fit(samples, generator)
    return parts.cpu(), history_deg


@dataclass(frozen=True)
class _Checkpoint:
    """A file of the training state; `run` tells one run's sources and settings from another's."""

    path: Path
    run: bytes

    def save(self, state: dict[str, Tensor], generator: torch.Generator) -> None:
        arrays = to_arrays(state | {"generator": generator.get_state()})
        write_atomic(self.path, encode_arrays(arrays | {"run": np.frombuffer(self.run, np.uint8)}))

    def restore(self, state: dict[str, Tensor], generator: torch.Generator) -> None:
        if not self.path.exists():
            return
        try:
            saved = to_tensors(decode_arrays(self.path))
            if saved["run"].numpy().tobytes() != self.run:
                raise ValueError("it is of other sources or settings")
            for name, tensor in state.items():
                tensor.copy_(saved[name])
            generator.set_state(saved["generator"])
        except (ValueError, KeyError, EOFError, RuntimeError, BadZipFile) as error:
            raise SensorkitError(
                "checkpoint_mismatch",
                f"Cannot resume from {self.path}: {error}.",
                "Repeat the command that wrote it, or delete it to start again.",
            ) from error


class _Pool:
    """Scenes resident on the device. If they do not all fit, each `load` brings another part."""

    def __init__(self, sources: Sequence[Scenes], device: torch.device) -> None:
        self._sources = sources
        self.chromas = torch.cat([scene_chromas(scenes) for scenes in sources])
        self._part_count = math.ceil(len(self.chromas) / RESIDENT_SCENES)
        size = math.ceil(len(self.chromas) / self._part_count)
        self.pixels = torch.zeros(size * GRID_PX**2, 3, dtype=torch.float16, device=device)
        self.lights_rgb = torch.ones(size, 3, device=device)
        self.shares = torch.ones(size, device=device)
        self._loaded: int | None = None

    def load(self, turn: int) -> None:
        if (part := turn % self._part_count) == self._loaded:
            return
        self._loaded = part
        chosen = np.arange(part, len(self.chromas), self._part_count)
        self.lights_rgb[: len(chosen)] = chroma_to_rgb(self.chromas[chosen])
        self.shares.fill_(1)[: len(chosen)] = cumulative(rarity(self.chromas)[chosen])
        by_scene, first, filled = self.pixels.view(len(self.shares), -1, 3), 0, 0
        for scenes in self._sources:
            indices = chosen[(first <= chosen) & (chosen < first + len(scenes))] - first
            first += len(scenes)
            for start in range(0, len(indices), CHUNK):
                planes = scene_planes(scenes, indices[start : start + CHUNK], self.pixels.device)
                slots = slice(filled, filled := filled + len(planes))
                by_scene[slots] = balanced_pixels(planes, self.lights_rgb[slots]).view(
                    -1, GRID_PX**2, 3
                )


def _train(
    network: nn.Module,
    sources: Sequence[Scenes],
    white_rgb: Tensor,
    steps: int,
    generator: torch.Generator,
    checkpoint: _Checkpoint,
    progress: Progress,
) -> list[float]:
    optimiser = Soap(network.parameters(), weight_decay=WEIGHT_DECAY)
    pool = _Pool(sources, generator.device)
    augmenter = Augmenter(Lights.of(pool.chromas, generator.device), generator)
    history_deg = torch.zeros(math.ceil(steps / CHECKPOINT_STEPS))
    state = network.state_dict() | optimiser.state | {"history_deg": history_deg}
    checkpoint.restore(state, generator)
    total_deg = white_rgb.new_zeros(())

    def step(side_px: int) -> None:
        scenes = draw(pool.shares, BATCH, generator)
        planes, chromas = augmenter.views(pool.pixels, scenes, pool.lights_rgb[scenes], side_px)
        outputs = network(planes)
        error_deg = errors_deg(outputs, chromas, white_rgb)
        optimiser.step(head_loss(outputs, error_deg))
        total_deg.add_(error_deg.detach().mean())

    thinned, full = (replayed(partial(step, side), generator) for side in (THINNED_PX, GRID_PX))
    for start in range(int(state["steps"].item()), steps, CHECKPOINT_STEPS):
        stretch = range(start, min(start + CHECKPOINT_STEPS, steps))
        pool.load(start // CHECKPOINT_STEPS)
        for index in stretch:
            optimiser.rate.fill_(RATE * rate_share(index, steps))
            (thinned if index < THINNED_SHARE * steps else full)()
            if index % REFRESH_STEPS == 0:
                optimiser.refresh()
            progress("Pretraining", index + 1, steps)
        history_deg[start // CHECKPOINT_STEPS] = total_deg.item() / len(stretch)
        total_deg.zero_()
        checkpoint.save(state, generator)
    return [round(error, 4) for error in history_deg.tolist()]
