"""Scenes with a known illuminant, and folders that hold them."""

import json

import cv2
import numpy as np

D65 = {"D65": {"r_over_g": 0.5, "b_over_g": 0.7}}


def illuminants(count):
    """Return (count, 3) lights from daylight to tungsten."""
    warmth = np.linspace(0, 1, count)
    return np.stack([0.5 + 0.4 * warmth, np.ones(count), 0.7 - 0.33 * warmth], axis=1).round(4)


def scene(rgb, seed=0, shape=(64, 64), peak_dn=60000):
    """Return linear 16-bit RGB of random surfaces, grey on average, under a light."""
    random = np.random.default_rng(seed)
    surfaces = random.random((*shape, 1)) ** 3 * random.uniform(0.7, 1, (*shape, 3))
    return (surfaces * rgb * peak_dn).astype(np.uint16)


def write_image(path, rgb_image):
    """Write with OpenCV, which is not the library that sensorkit reads with."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), rgb_image[..., ::-1])[1].tobytes())


def write_table(folder, names, labels):
    rows = [f"{name},{r},{g},{b}\n" for name, (r, g, b) in zip(names, labels, strict=True)]
    (folder / "labels.csv").write_text("image,r,g,b\n" + "".join(rows), encoding="utf-8")


def write_folder(folder, count=6, change=lambda image: image, **described):
    """Write a dataset folder and return its images, as they were before `change`."""
    labels = illuminants(count)
    names = [f"{number:03d}.png" for number in range(count)]
    images = [scene(rgb, seed) for seed, rgb in enumerate(labels)]
    for name, image in zip(names, images, strict=True):
        write_image(folder / name, change(image))
    write_table(folder, names, labels)
    (folder / "dataset.json").write_text(json.dumps({"white_points": D65, **described}))
    return np.array(images)


def all_grids(scenes):
    return scenes.read_grids(np.arange(len(scenes)))


def to_peak(images):
    return images / images.max(axis=(-3, -2, -1), keepdims=True)
