"""Our own runs, from the run.json files that `test --out` writes."""

import json
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mmshadow.errors import InputError
from mmshadow.evaluation.miss_rate import KAIST_SUBSETS, Scored, Subset, only_class
from mmshadow.io.boxes import Box
from mmshadow.io.files import list_files, read_text
from mmshadow.io.images import read_pixels
from mmshadow.io.masks import read_mask
from mmshadow.io.rig import Rig
from mmshadow.workflows.compare.study import Example, Run, Study, box_run, mask_run

FILE = "run.json"


@dataclass(kw_only=True)
class Tested:
    path: Path
    name: str
    seed: int | None
    task: str
    size: object
    examples: list[Example]
    run: Run


def _test_command(checkpoint: Path) -> str:
    folder = checkpoint.parent
    # Each run leaves its whole config in a subfolder that is named after its time.
    config = max(folder.glob("[0-9]*/*.py"), default="CONFIG")
    words = [config, checkpoint, "--out", folder / "test"]
    return shlex.join(["mmshadow", "test", *map(str, words)])


def _find(folder: Path) -> list[Path]:
    """A trained run that was not tested is refused: left out, it would change its method's mean."""
    files = list_files(folder, (".json", ".pth"))
    found = [path for path in files if path.name == FILE]
    trained = [x for x in files if x.name == "best.pth" and not x.parent.match("before_*")]
    untested = [x for x in trained if not any(path.is_relative_to(x.parent) for path in found)]
    # A test's results may lie outside its run's folder.
    apart = [path for path in found if not any(path.is_relative_to(x.parent) for x in trained)]
    if len(apart) < len(untested):
        raise InputError(f"{untested[0].parent}: has no {FILE}; run: {_test_command(untested[0])}")
    if not found:
        raise InputError(f"{folder}: has no {FILE}; run: {_test_command(folder / 'best.pth')}")
    return found


def _inputs(image: dict[str, Any]) -> list[Path | None]:
    return [Path(path) if path else None for path in image["paths"]]


def _true_mask(image: dict[str, Any]) -> Callable[[], np.ndarray] | None:
    """A mask is a file, or an entry of an export's file."""
    path = Path(image["truth"] or "")
    if any(part.is_file() for part in (path, *path.parents)):
        return partial(read_mask, path, image.get("value_map"))
    return None


def _mask_results(path: Path, content: dict[str, Any]) -> tuple[list[Example], Run]:
    images = content["images"]
    examples = [Example(image["name"], _inputs(image), _true_mask(image)) for image in images]

    def read(index: int) -> np.ndarray:
        return read_pixels(path.parent / "predictions" / f"{examples[index].name}.png") > 0

    counts = np.array([image["counts"] for image in images], np.int64).reshape(len(images), 4)
    return examples, mask_run(content["task"], counts, [x["subset"] for x in images], read)


def _box_results(content: dict[str, Any]) -> tuple[list[Example], Run]:
    classes, settings = content["classes"], content.get("miss_rate") or {}
    name = settings.get("class_name", "person" if "person" in classes else classes[0])
    subsets = KAIST_SUBSETS if settings.get("protocol") == "kaist" else {"all": Subset()}
    examples, detections, scored = [], [], []
    for image in content["images"]:
        boxes = only_class([Box(*box) for box in image["boxes"]], name, classes)
        rows = np.array(image["detections"], float).reshape(-1, 5)
        detections.append(rows[np.equal(image["labels"], classes.index(name))])
        scored.append(Scored(detections[-1], boxes, image["scene"]))
        positives = list(filter(subsets["all"].holds, boxes))
        rig = Rig.from_dict(image["rig"]) if image.get("rig") else None
        examples.append(Example(image["name"], _inputs(image), boxes=positives, rig=rig))
    return examples, box_run(detections, scored, subsets)


def _read(path: Path, name: str | None) -> Tested:
    text = read_text(path)
    try:
        content = json.loads(text)
        task, seed = content["task"], content["seed"]
        examples, run = _box_results(content) if task == "rgbt" else _mask_results(path, content)
        metrics = {key: float(value) for key, value in content["metrics"].items()}
        costs = {key: content[key] and int(content[key]) for key in ("parameters", "flops")}
        return Tested(
            path=path,
            name=name or str(content["name"]),
            seed=seed and int(seed),
            task=task,
            size=content["size"],
            examples=examples,
            run=replace(run, metrics={**run.metrics, **metrics}, costs=costs),
        )
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"{path}: is not what `mmshadow test --out` writes ({error!r}); run that again"
        ) from error


def _check_comparable(one: Tested, other: Tested) -> None:
    both = f"{one.path} and {other.path}"
    if one.task != other.task:
        raise InputError(f"{both}: are {one.task} and {other.task} runs; compare one task's runs")
    if (
        [example.name for example in one.examples] != [example.name for example in other.examples]
        or one.run.headlines.keys() != other.run.headlines.keys()
        or not np.array_equal(one.run.positives, other.run.positives)
    ):
        raise InputError(f"{both}: differ in their test images or labels; test both on one set")


def _check_seeds(one: Tested, other: Tested) -> None:
    """Two settings of one config would otherwise be averaged as if they were seeds."""
    if one.seed is not None and one.seed == other.seed:
        problem = f"are both seed {one.seed} of {one.name}"
    elif (one.run.costs, one.size) != (other.run.costs, other.size):
        problem = f"are both named {one.name}, but differ in their network or its input size"
    else:
        return
    raise InputError(f"{one.path} and {other.path}: {problem}; name each method, as NAME=FOLDER")


def read_runs(folders: Sequence[tuple[str | None, Path]]) -> Study:
    """Every run at or below each folder, under its nearest named folder's name, or its config's."""
    found: dict[Path, Tested] = {}
    depths: dict[Path, int] = {}
    for name, folder in folders:
        depth = len(folder.resolve().parts) if name else 0
        for path in _find(folder):
            if depth > depths.get(real := path.resolve(), -1):
                found[real], depths[real] = _read(path, name), depth
    first, methods = next(iter(found.values())), dict[str, list[Tested]]()
    for tested in found.values():
        _check_comparable(first, tested)
        for other in methods.setdefault(tested.name, []):
            _check_seeds(other, tested)
        methods[tested.name].append(tested)
    return Study(
        task=first.task,
        examples=first.examples,
        methods={
            name: [tested.run for tested in sorted(seeds, key=lambda tested: tested.seed or 0)]
            for name, seeds in methods.items()
        },
        sources=list(found),
    )
