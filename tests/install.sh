#!/usr/bin/env bash
# Usage: install.sh [light] [full]. Builds the wheel, and uses it in new environments elsewhere.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-python3}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH

# From a copy, so that nothing stale from an earlier build gets into the wheel.
mkdir "$work/source"
(cd "$root" && cp -r mmshadow configs startup tools model-index.yml pyproject.toml setup.py MANIFEST.in \
    README.md LICENSE "$work/source")
cd "$work"

new_environment() {
    "$python" -m venv "$1"
    bin=$work/$1/bin
    [[ -d wheel ]] || "$bin/pip" wheel --quiet --no-deps --wheel-dir wheel ./source
}

starter_commands() {
    rm -rf out alarms people visible thermal
    "$bin/python" - <<'PYTHON'
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from mmshadow.io.images import write_image
from mmshadow.io.video import VideoWriter

image = cv2.resize(np.random.default_rng(0).integers(0, 256, (4, 4, 3), np.uint8), (480, 320))
for name in ("photo.jpg", "visible/a.jpg"):
    write_image(Path(name), image)
write_image(Path("thermal/a.png"), image[..., 0].copy())
with closing(VideoWriter(Path("road.mp4"), 5)) as video:
    for _ in range(10):
        video.write(image)
PYTHON
    "$bin/mmshadow" predict shadow-tiny photo.jpg --out out
    "$bin/mmshadow" watch drop-tiny road.mp4 --out alarms
    "$bin/mmshadow" predict rgbt-tiny visible/ thermal/ --out people
    "$bin/mmshadow" predict rgbt-tiny road.mp4 --camera visible --out people
    ls out/masks/photo.png alarms/events.jsonl people/detections.json people/overlays/road.mp4
}

# Usage: refuses CURE WORDS... The command must exit with 2 and one line that holds CURE.
refuses() {
    local status=0
    "$bin/mmshadow" "${@:2}" 2>error.txt || status=$?
    cat error.txt
    [[ $status == 2 && $(wc -l <error.txt) == 1 ]] && grep -q "$1" error.txt
}

light() {
    new_environment light
    "$bin/pip" install --quiet --requirement "$root/requirements/runtime.txt"
    "$bin/pip" install --quiet --no-deps wheel/*.whl
    megabytes=$(du -sm light | cut -f1)
    echo "The light install takes $megabytes MB"
    ((megabytes < 600))
    starter_commands
    "$bin/mmshadow" list >/dev/null
    refuses "full install" train apr_sbu
    refuses "full install" predict shadow-small photo.jpg --out out
    refuses "full install" predict shadow-tiny photo.jpg --out out --plain

    "$bin/pip" uninstall --quiet --yes av jinja2 onnx paho-mqtt pyyaml trackforge
    "$bin/mmshadow" predict shadow-tiny photo.jpg --out out
    refuses "pip install av" predict shadow-tiny road.mp4 --out out
}

full() {
    new_environment full
    "$bin/pip" install --quiet wheel/*.whl
    "$bin/pip" check
    starter_commands
    "$bin/mmshadow" demo --out demo --cfg-options train_cfg.max_iters=2
    "$bin/mmshadow" export demo/work/best.pth --out model.onnx --end-to-end
    "$bin/mmshadow" predict model.onnx photo.jpg --out out
}

(($#)) || set -- light full
for kind in "$@"; do
    "$kind"
    echo "The $kind install works"
done
