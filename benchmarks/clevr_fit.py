"""Fits the ray tracer's shading to official images: `python benchmarks/clevr_fit.py CLEVR_v1.0`.

It prints the values for `datasets/clevr/look.py`. They are fitted to the first images of the train
split; those of the validation split only measure the error.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy.optimize import least_squares

from sortofclevr.datasets.clevr import camera, renderer
from sortofclevr.datasets.clevr.look import Look
from sortofclevr.datasets.formats.clevr import scenes as scene_files
from sortofclevr.datasets.images.codec import read_image

IMAGES = 110


def locate_camera(objects):
    places, pixels = (np.array([one[k] for one in objects]) for k in ("3d_coords", "pixel_coords"))
    return least_squares(lambda at: (camera.project(places, at) - pixels).ravel(), camera.RIG[0]).x


def official(folder, split="train"):
    """Scenes, each with the camera that its `pixel_coords` imply, and their images."""
    path = folder / "scenes" / f"CLEVR_{split}_scenes.json"
    entries = json.loads(path.read_bytes())["scenes"][:IMAGES]
    names = [entry["image_filename"] for entry in entries]
    scenes = scene_files.restore(scene_files.convert(path), names, path)
    rig = renderer.rigs(scenes)
    rig[:, 0] = [locate_camera(entry["objects"]) for entry in entries]
    images = torch.stack([read_image(folder / "images" / split / name) for name in names])
    return replace(scenes, rig=torch.from_numpy(rig)), images


def errors(scenes, images, look=None):
    return renderer.render(scenes, [look or Look()] * len(scenes)).short() - images


def fit(scenes, images):
    """Robust least squares on the constants' logarithms, at a fixed sample of the pixels."""
    share = torch.where(renderer.masks(scenes) >= 0, 0.03, 0.01)
    sample = torch.rand(share.shape, generator=torch.Generator().manual_seed(0)) < share
    start = np.array([*Look().strengths, *Look()[1:]])

    def look(logs):
        values = (start * np.exp(logs - 1)).tolist()
        return Look(tuple(values[:4]), *values[4:])

    def residuals(logs):
        return errors(scenes, images, look(logs))[sample].flatten().double().numpy()

    options = {"loss": "soft_l1", "f_scale": 3, "diff_step": 0.15, "max_nfev": 12}
    return look(least_squares(residuals, np.ones(len(start)), bounds=(-2, 4), **options).x)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    print(found := fit(*official(folder)))
    for split in ("train", "val"):
        error = errors(*official(folder, split), found).abs().float().mean()
        print(f"{split}: {error:.2f} of 255")
