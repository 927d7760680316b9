"""Draws docs/tasks.jpg: each starter's input and result on a rendered scene.

Usage: readme_picture.py OUT.jpg
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import mmshadow
from mmshadow.datasets.synthetic import scenes
from mmshadow.datasets.synthetic.objects import random_sprite
from mmshadow.datasets.synthetic.shadows import render_scene
from mmshadow.io.images import read_image, write_image
from mmshadow.visualization.overlays import contact_sheet

SIZE = (400, 300)
# Of scenes that look most like a street.
SHADOW_SEED, ROAD_SEED, NIGHT = 23, 16, 7


def main(out: str) -> None:
    photo, _ = render_scene(SIZE, np.random.default_rng(SHADOW_SEED))

    rng = np.random.default_rng(ROAD_SEED)
    road, sprite = scenes.Road(SIZE, rng), random_sprite(30, (), rng)
    before = road.frame(16)
    after = before.copy()
    window = sprite.random_window(after.shape[:2], rng)
    after[window] = sprite.over(after[window])

    with tempfile.TemporaryDirectory() as folder:
        scenes.write_pedestrians(Path(folder), train=0, test=NIGHT + 1, size=SIZE)
        paths = (Path(folder, "test", x, f"{NIGHT}N.jpg") for x in ("visible", "thermal"))
        visible, thermal = map(read_image, paths)
    pictures = {
        "a photo": photo,
        "the earlier frame": before,
        "the visible camera, by night": visible,
        "its shadow": mmshadow.load("shadow-tiny")(photo).draw(),
        "what was dropped since": mmshadow.load("drop-tiny")(before, after).draw(),
        "people, on the thermal": mmshadow.load("rgbt-tiny")(visible, thermal).draw()[:, SIZE[0] :],
    }
    write_image(Path(out), contact_sheet(pictures, columns=3, width=SIZE[0]))


if __name__ == "__main__":
    main(*sys.argv[1:])
